"""A data set, a chunk of objects at a time. After an append, only changed objects are computed."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sncat.arrays import Ints
from sncat.runs.output import Batch, Output
from sncat.runs.stored import StoredRun
from sncat.runs.stored_chunks import Chunk, StoredChunk, band_names, stored_chunks
from sncat.schema.datasets import BANDPASSES
from sncat.storage.parquet import Rows, arrow_schema, conformed
from sncat.storage.records import DATASET, EARLIER, Part, Run
from sncat.storage.table import Table

__all__ = ["Chunk", "band_names", "chunks", "map_chunks"]

ChunkFunction = Callable[[Chunk], Mapping[Table, Rows]]
# Names the tables of which a run has a part for each chunk.
CHUNKED_TABLES = "chunked_tables.json"


class EarlierChunk(NamedTuple):
    """An earlier version of a chunk, with the parts that were computed from it."""

    chunk: StoredChunk
    parts: dict[str, Part]

    def changed(self, now: StoredChunk) -> Ints:
        """Return the positions of the objects that differ. One that gained an epoch differs in `n_obs`."""
        if now.objects.sha256 == self.chunk.objects.sha256:
            return np.empty(0, np.int64)
        old, new = (chunk.store.read(chunk.objects).drop_columns("source") for chunk in (self.chunk, now))
        return np.flatnonzero(
            [one != other for one, other in zip(old.to_pylist(), new.to_pylist(), strict=True)]
        )

    def merged(self, computed: Mapping[Table, Rows], chunk: Chunk, changed: Ints) -> dict[Table, pa.Table]:
        """Return the earlier rows, with the `computed` ones in place of those of the changed objects."""
        ids, tables = chunk.objects["object_id"].combine_chunks(), {}
        for table, rows in computed.items():
            old = self.chunk.store.read(self.parts[table.name])
            kept = old.filter(pc.invert(pc.is_in(old["object_id"], ids.take(changed))))
            both = pa.concat_tables(part.cast(arrow_schema(table)) for part in (kept, conformed(table, rows)))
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

    def work(number: int) -> tuple[int]:
        return (_write_chunk(stored[number], known.get(number), function, output),)

    first = len(output.parts)
    names = [f"{number}-{chunk.objects.sha256[:16]}" for number, chunk in enumerate(stored)]
    computed = sum(count for (count,) in output.steps(work, names, "chunks", parallel=parallel))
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
    elif count := len(changed := known.changed(stored)):
        chunk = stored.read()
        tables = known.merged(function(chunk.take(changed)), chunk, changed)
    else:
        output.keep(known.parts.values())
        return 0
    for table, rows in tables.items():
        output.write(table, rows)
    return count


def _earlier_chunks(
    dataset: StoredRun, chunks: Sequence[StoredChunk], output: Output
) -> dict[int, EarlierChunk]:
    """Return, by the chunk's position, what the same job found for the data set before its appends."""
    earlier = _same_job_before(dataset, output.pending)
    if earlier is None:
        return {}
    before = stored_chunks(earlier.dataset)
    tables = json.loads(earlier.load(CHUNKED_TABLES))
    parts = {name: [part for part in earlier.all_parts if part.kind == name] for name in tables}
    if any(len(made) != len(before) for made in parts.values()):
        return {}
    return {
        number: EarlierChunk(chunk, {name: made[number] for name, made in parts.items()})
        for number, chunk in enumerate(before)
        if chunk.lightcurves[0].sha256 == chunks[number].lightcurves[0].sha256
    }


def _same_job_before(dataset: StoredRun, pending: Run) -> StoredRun | None:
    ancestor = dataset
    while EARLIER in ancestor.record.inputs:
        ancestor = ancestor.input(EARLIER)
        for run in reversed(dataset.folder.snapshot().runs):
            is_alike = (run.result.job, run.dataset.result.key) == (
                pending.result.job,
                ancestor.record.result.key,
            )
            if is_alike and _settings(dataset, run) == _settings(dataset, pending):
                found = StoredRun(dataset.folder, run)
                is_usable = found.has_file(CHUNKED_TABLES) and not found.damage()
                # A new band or curve can change every object's rows.
                return found if is_usable and ancestor.read(BANDPASSES) == dataset.read(BANDPASSES) else None
    return None


def _settings(dataset: StoredRun, run: Run) -> tuple[object, ...]:
    """Return all that decides a job's result, but for its data set."""
    result = run.result
    given = dataset.folder.options_class(result.job).restored(run.options).items()
    options = {option.name: value for option, value in given if option.doc.keyed and option.name != DATASET}
    sources = {role: _source(dataset, run, source) for role, source in run.inputs.items() if role != DATASET}
    return result.algorithm, options, sources, dict(result.fingerprints)


def _source(dataset: StoredRun, run: Run, source: Run) -> object:
    """Return what identifies an input: its settings, if it was made object by object on the same data."""
    is_along = source.dataset.result.key == run.dataset.result.key
    if is_along and StoredRun(dataset.folder, source).has_file(CHUNKED_TABLES):
        return source.result.job, _settings(dataset, source)
    return source.result.key
