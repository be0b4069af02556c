"""Merging the small files of an appended data set. Objects keep their order, and so do an object's epochs."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sncat.formats.batch import OBJECTS_PER_BATCH, ROWS_PER_BATCH
from sncat.jobs.ingest.writing import ROWS_IN_A_GROUP
from sncat.runs.compaction import MANY_FILES, groups_to_merge
from sncat.runs.output import Output
from sncat.runs.stored_chunks import StoredChunk
from sncat.schema.datasets import LIGHTCURVES, OBJECTS
from sncat.storage.records import Part
from sncat.storage.store import batch_of
from sncat.storage.table import Table

LARGE_FILE = 1 << 15  # rows
LARGE_CHUNK = 0.5  # of a full one


def merged_parts(table: Table, parts: Sequence[Part], output: Output) -> Iterator[Part]:
    """Yield parts that have the same rows in the same order."""
    for group in groups_to_merge(parts, [part.rows for part in parts], LARGE_FILE):
        yield group[0] if len(group) == 1 else output.draft(table, _rows(group, output))


def merged_chunks(chunks: Sequence[StoredChunk], output: Output) -> Iterator[Part]:
    """Yield the parts of `objects` and `lightcurves` for these chunks, in the order that a data set needs."""
    is_crowded = sum(len(chunk.lightcurves) - 1 for chunk in chunks) >= MANY_FILES
    for group in groups_to_merge(chunks, list(map(_fullness, chunks)), LARGE_CHUNK):
        curves = [part for chunk in group for part in chunk.lightcurves]
        if len(group) > 1:
            objects = output.draft(OBJECTS, _rows([chunk.objects for chunk in group], output))
            yield _merged_curves(curves, objects, output)
        else:
            objects = group[0].objects
            # Supernovae fade: a chunk that gained nothing tonight may never have enough files to be merged.
            is_idle = batch_of(curves[-1].path) != output.batch
            sizes = [part.rows for part in curves]
            for some in groups_to_merge(curves, sizes, LARGE_FILE, eagerly=is_crowded and is_idle):
                yield some[0] if len(some) == 1 else _merged_curves(some, objects, output)
        yield objects


def _fullness(chunk: StoredChunk) -> float:
    epochs = sum(part.rows for part in chunk.lightcurves)
    return max(chunk.objects.rows / OBJECTS_PER_BATCH, epochs / ROWS_PER_BATCH)


def _merged_curves(parts: Sequence[Part], objects: Part, output: Output) -> Part:
    rows, ids = _rows(parts, output), output.read_part(objects, ["object_id"])[0].combine_chunks()
    order = np.lexsort((rows["mjd"], pc.index_in(rows["object_id"], ids)))
    return output.draft(LIGHTCURVES, rows.take(order), ROWS_IN_A_GROUP)


def _rows(parts: Sequence[Part], output: Output) -> pa.Table:
    return pa.concat_tables(map(output.read_part, parts))
