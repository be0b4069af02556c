"""A data set, a chunk of objects at a time. After an append, only changed objects are computed."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sncat.arrays import Ints
from sncat.runs.earlier import CHUNKED_TABLES, same_job_before
from sncat.runs.output import Batch, Output
from sncat.runs.stored import StoredRun
from sncat.runs.stored_chunks import Chunk, StoredChunk, band_names, stored_chunks
from sncat.schema.datasets import BANDPASSES, OBJECTS
from sncat.storage.parquet import Rows, arrow_schema, conformed
from sncat.storage.records import Part
from sncat.storage.table import Table

__all__ = ["Chunk", "band_names", "chunks", "map_chunks"]

ChunkFunction = Callable[[Chunk], Mapping[Table, Rows]]


class EarlierChunk(NamedTuple):
    """What a chunk was before: the `objects` of the chunks merged into it, and the parts made from those."""

    objects: list[Part]
    parts: dict[Table, list[Part]]

    def is_same(self, now: StoredChunk) -> bool:
        return [part.sha256 for part in self.objects] == [now.objects.sha256]

    def changed(self, now: StoredChunk) -> Ints:
        """Return the positions of new objects and those that differ. A new epoch changes `n_obs`."""
        old, new = pa.concat_tables(map(now.store.read, self.objects)), now.store.read(now.objects)
        is_same = np.arange(len(new)) < len(old)
        for name in set(old.column_names) - {"source"}:
            was, value = old[name], new[name][: len(old)]
            are_null = pc.and_(pc.is_null(was), pc.is_null(value))
            is_same[: len(old)] &= np.asarray(pc.coalesce(pc.equal(was, value), are_null))
        return np.flatnonzero(~is_same)

    def merged(
        self, now: StoredChunk, computed: Mapping[Table, Rows], changed: Ints
    ) -> dict[Table, pa.Table]:
        """Return the earlier rows, with the `computed` ones in place of those of the changed objects."""
        ids, tables = now.store.read(now.objects, ["object_id"])[0].combine_chunks(), {}
        fresh = {table.name: rows for table, rows in computed.items()}
        for table, parts in self.parts.items():
            old = pa.concat_tables(map(now.store.read, parts))
            pieces = [old.filter(pc.invert(pc.is_in(old["object_id"], ids.take(changed))))]
            pieces += [conformed(table, fresh[table.name])] if fresh else []
            both = pa.concat_tables(piece.cast(arrow_schema(table)) for piece in pieces)
            tables[table] = both.take(pc.sort_indices(pc.index_in(both["object_id"], ids)))
        return tables


def chunks(dataset: StoredRun) -> Iterator[Chunk]:
    return map(StoredChunk.read, stored_chunks(dataset))


def map_chunks(
    dataset: StoredRun, function: ChunkFunction, output: Output, *, parallel: bool = True
) -> list[Part]:
    """Write what `function` returns for each chunk, computed on threads or workers, and return the parts.

    If the same job ran before the data set was appended to, `function` sees only the objects that changed.
    """
    stored = stored_chunks(dataset)
    known = _earlier_chunks(dataset, stored, output)
    same = {number: was for number, was in known.items() if was.is_same(stored[number])}
    others = [number for number in range(len(stored)) if number not in same]

    def work(step: int) -> tuple[int]:
        return (_write_chunk(stored[others[step]], known.get(others[step]), function, output),)

    first, computed = len(output.parts), 0
    names = [f"{number}-{stored[number].objects.sha256[:16]}" for number in others]
    steps = output.steps(work, names, "chunks", parallel=parallel)
    for number in range(len(stored)):
        if number in same:
            output.keep(part for (part,) in same[number].parts.values())
        else:
            computed += next(steps)[0]
    next(steps, None)  # ends the loop
    parts = output.parts[first:]
    output.save(CHUNKED_TABLES, json.dumps(list(dict.fromkeys(part.kind for part in parts))).encode())
    if known:
        output.report(computed=computed)
    return parts


def _write_chunk(
    stored: StoredChunk, known: EarlierChunk | None, function: ChunkFunction, output: Batch
) -> int:
    """Write a chunk's parts, and return the number of objects that had to be computed."""
    if known is None:
        tables, count = function(stored.read()), stored.objects.rows
    else:
        count = len(changed := known.changed(stored))
        tables = known.merged(stored, function(stored.read().take(changed)) if count else {}, changed)
    for table, rows in tables.items():
        output.write(table, rows)
    return count


def _earlier_chunks(
    dataset: StoredRun, chunks: Sequence[StoredChunk], output: Output
) -> dict[int, EarlierChunk]:
    """Return, by the chunk's position, what the same job found for the data set before its appends."""
    earlier = same_job_before(dataset.folder, output.pending)
    if earlier is None or not earlier.has_file(CHUNKED_TABLES) or earlier.damage():
        return {}
    if earlier.dataset.read(BANDPASSES) != dataset.read(BANDPASSES):  # that can change every object's rows
        return {}
    before = earlier.dataset.parts(OBJECTS)
    tables = (dataset.folder.store.tables[name] for name in json.loads(earlier.load(CHUNKED_TABLES)))
    parts = {table: earlier.parts(table) for table in tables}
    if any(len(made) != len(before) for made in parts.values()):
        return {}
    # Objects keep their order, and chunks only merge, so each earlier chunk lies within one of today's.
    starts, now = (
        [0, *accumulate(part.rows for part in some)] for some in (before, [one.objects for one in chunks])
    )
    firsts = np.searchsorted(starts, np.minimum(now, starts[-1])).tolist()
    return {
        number: EarlierChunk(before[first:end], {table: made[first:end] for table, made in parts.items()})
        for number, (first, end) in enumerate(pairwise(firsts))
        if first < end and starts[first] == now[number] and starts[end] <= now[number + 1]
    }
