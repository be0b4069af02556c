"""How the parts of a data set make up its chunks, and which chunk holds an object."""

import json
import zlib
from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sncat.arrays import Ints
from sncat.curves import Curves, offsets_from, take
from sncat.runs.compaction import groups_to_merge
from sncat.runs.output import Output
from sncat.runs.stored import StoredRun
from sncat.schema.datasets import BANDPASSES, LIGHTCURVES, OBJECTS
from sncat.storage.records import Part
from sncat.storage.store import Store, file_kind

OBSERVATIONS = "observations.json"  # in a large data set, the number in each chunk


class Chunk(NamedTuple):
    """`objects` has a row for each curve. `curves.band` indexes `bands`, the whole data set's list."""

    objects: pa.Table
    curves: Curves
    bands: list[str]

    def take(self, objects: Ints) -> "Chunk":
        return Chunk(self.objects.take(objects), take(self.curves, objects), self.bands)


class StoredChunk(NamedTuple):
    """Where a chunk lies. Each part of `lightcurves` after the first holds epochs that were appended."""

    store: Store
    objects: Part
    lightcurves: list[Part]
    bands: list[str]

    def read(self) -> Chunk:
        objects = self.store.read(self.objects)
        is_appended = len(self.lightcurves) > 1
        names = ["mjd", "band", "flux", "flux_err"] + ["object_id"] * is_appended
        rows = pa.concat_tables(
            self.store.read(part, names, read_dictionary=["band"]) for part in self.lightcurves
        )
        if is_appended:
            owner = pc.index_in(rows["object_id"], objects["object_id"].combine_chunks())
            rows = rows.take(np.lexsort((rows["mjd"], owner)))
        band = rows["band"].unify_dictionaries().combine_chunks()
        codes = np.array([self.bands.index(name) for name in band.dictionary.to_pylist()], np.int64)
        # Copies, because numba compiles everything again for a read-only array.
        mjd, flux, flux_err = (np.array(rows[name]) for name in ("mjd", "flux", "flux_err"))
        offsets = offsets_from(np.asarray(objects["n_obs"]))
        return Chunk(
            objects, Curves(offsets, mjd, codes[np.asarray(band.indices)], flux, flux_err), self.bands
        )


def band_names(dataset: StoredRun) -> list[str]:
    return dataset.read(BANDPASSES, ["band"])["band"].to_pylist()


def observations(store: Store, objects: Part) -> int:
    return pc.sum(store.read(objects, ["n_obs"])["n_obs"]).as_py()


def stored_chunks(dataset: StoredRun) -> list[StoredChunk]:
    bands = band_names(dataset)
    objects, curves = dataset.parts(OBJECTS), deque(dataset.parts(LIGHTCURVES))
    totals = json.loads(dataset.load(OBSERVATIONS)) if dataset.has_file(OBSERVATIONS) else None
    found = []
    for number, part in enumerate(objects):
        own = [curves.popleft()]
        if len(curves) >= len(objects) - number:  # some chunk from here on has appended epochs
            total = totals[number] if totals else observations(dataset.folder.store, part)
            while sum(piece.rows for piece in own) < total:
                own.append(curves.popleft())
        found.append(StoredChunk(dataset.folder.store, part, own, bands))
    return found


INDEX = "object_index"
FEW_CHUNKS = 16  # searching this many costs less than an index
LARGE_PIECE = 1 << 18  # bytes
CHECKSUM = np.dtype("<u4")


class ObjectIndex:
    """A checksum of each ID, in the order of the objects."""

    def __init__(self, dataset: StoredRun) -> None:
        self._ends = np.cumsum([part.rows for part in dataset.parts(OBJECTS)])
        content = b"".join(map(dataset.folder.store.load, _pieces(dataset)))
        self._checksums = pa.array(np.frombuffer(content, CHECKSUM)) if content else None

    def likely_chunks(self, ids: Iterable[str]) -> Sequence[int]:
        """Return the positions of the chunks that may hold any of these objects."""
        if self._checksums is None:
            return range(len(self._ends))
        objects = pc.indices_nonzero(pc.is_in(self._checksums, pa.array(_checksums(ids))))
        return np.unique(np.searchsorted(self._ends, np.asarray(objects, np.int64), side="right")).tolist()


def likely_chunks(dataset: StoredRun, object_id: str) -> Sequence[int]:
    return ObjectIndex(dataset).likely_chunks([object_id])


def write_index(output: Output, earlier: StoredRun | None = None) -> None:
    """Index the objects that `output` has. Those of an `earlier` version come first, and may be indexed."""
    parts = [part for part in output.parts if part.kind == OBJECTS.name]
    pieces: list[Part | bytes] = list(_pieces(earlier)) if earlier else []
    if not pieces and len(parts) <= FEW_CHUNKS:
        return
    indexed, ids = sum(map(_size, pieces)) // CHECKSUM.itemsize, []
    for part in parts:
        if indexed < part.rows:
            ids.append(_checksums(output.read_part(part, ["object_id"])[0][max(indexed, 0) :].to_pylist()))
        indexed -= part.rows
    pieces += [np.concatenate(ids).tobytes()] if ids else []
    for group in groups_to_merge(pieces, list(map(_size, pieces)), LARGE_PIECE):
        if len(group) == 1 and isinstance(group[0], Part):
            output.keep([group[0]])
        else:
            output.save(
                INDEX, b"".join(output.store.load(one) if isinstance(one, Part) else one for one in group)
            )
    known = {}
    if earlier and earlier.has_file(OBSERVATIONS):
        known = dict(zip(earlier.parts(OBJECTS), json.loads(earlier.load(OBSERVATIONS)), strict=True))
    totals = [known[part] if part in known else observations(output.store, part) for part in parts]
    output.save(OBSERVATIONS, json.dumps(totals).encode())


def _pieces(dataset: StoredRun) -> list[Part]:
    """Return the index's files in order. An append adds one for its new objects."""
    return [part for part in dataset.all_parts if part.kind == file_kind(INDEX)]


def _size(piece: Part | bytes) -> int:
    return piece.size if isinstance(piece, Part) else len(piece)


def _checksums(ids: Iterable[str]) -> np.ndarray:
    return np.fromiter((zlib.crc32(one.encode(errors="replace")) for one in ids), CHECKSUM)
