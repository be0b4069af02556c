"""A model's fits for one chunk of objects: read from stored runs, or made anew from curves that were cut."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sncat.arrays import Floats, Ints
from sncat.curves import Curves, joined
from sncat.errors import SncatError
from sncat.fitting.events import in_bands, time_range
from sncat.jobs.fit.repeating import SALT_BANDS, Fitter, fitter_like
from sncat.jobs.training.sources import KINDS, Sources, kind_of
from sncat.learning.ages import until
from sncat.runs.chunks import CHUNKED_TABLES, Chunk
from sncat.runs.held import HeldRun
from sncat.runs.inputs import Inputs
from sncat.runs.stored import StoredRun
from sncat.runs.stored_chunks import likely_chunks, stored_chunks
from sncat.schema.bad_points import BAD_POINTS
from sncat.schema.datasets import BANDPASSES, DATASETS, LIGHTCURVES, OBJECTS
from sncat.schema.salt import SALT_REDSHIFTS
from sncat.schema.shapes import SMOOTHED_CURVES
from sncat.storage.table import Table


def cut_chunk(chunk: Chunk, days: float | Floats) -> Chunk:
    """Return the chunk as it was `days` after each object's first detection."""
    return with_curves(chunk, until(chunk.curves, days))


def with_curves(chunk: Chunk, curves: Curves) -> Chunk:
    """Return the same objects with fewer points, which `n_obs` and `first_mjd` then describe."""
    objects = chunk.objects
    for name, values in {"n_obs": np.diff(curves.offsets), "first_mjd": time_range(curves)[0]}.items():
        column = pa.array(values, objects[name].type, from_pandas=True)
        objects = objects.set_column(objects.schema.get_field_index(name), name, column)
    return Chunk(objects, curves, chunk.bands)


def joined_chunks(pieces: Sequence[Chunk]) -> Chunk:
    objects = pa.concat_tables(piece.objects for piece in pieces)
    return Chunk(objects, joined([piece.curves for piece in pieces]), pieces[0].bands)


def objects_at(dataset: StoredRun, positions: Ints) -> Chunk:
    """Return the objects at these rising positions, of which there is at least one."""
    chunks = stored_chunks(dataset)
    starts = np.cumsum([0, *(chunk.objects.rows for chunk in chunks)])
    numbers = np.searchsorted(starts, positions, side="right") - 1
    return joined_chunks(
        [
            chunks[number].read().take(positions[numbers == number] - starts[number])
            for number in np.unique(numbers)
        ]
    )


class ChunkSources:
    """Called with a chunk of `dataset`, it returns `Sources` that hold only that chunk, in memory.

    They have the bands and settings of `like`, so their features are those of a model trained on it.
    It needs no registry, and so can go to a worker.
    """

    def __init__(self, like: Sources, dataset: StoredRun, fitters: Mapping[str, Fitter]) -> None:
        self._like, self._dataset, self._fitters = like, dataset, fitters
        self._described = {DATASETS: dataset.read(DATASETS), BANDPASSES: like.dataset.read(BANDPASSES)}
        # A band that the data set lacks keeps the curve that it had in training.
        self._files = {
            role: {SALT_BANDS: _merged(fit.load(SALT_BANDS), fitters[role].bandpasses)}
            for role, fit in like.fits.items()
            if fit.has_file(SALT_BANDS)
        }

    def __call__(self, chunk: Chunk) -> Sources:
        bands = self._described[BANDPASSES]["band"]
        objects, curves, _ = with_curves(chunk, in_bands(chunk.curves, chunk.bands, bands.to_pylist()))
        points = {"mjd": curves.mjd, "flux": curves.flux, "flux_err": curves.flux_err}
        band = pa.DictionaryArray.from_arrays(curves.band, bands.combine_chunks())
        dataset = HeldRun(
            self._dataset, {OBJECTS: objects, LIGHTCURVES: points | {"band": band}, **self._described}
        )
        fits = {
            role: HeldRun(fit, self._fitters[role].rows(chunk), self._files.get(role, {}), dataset)
            for role, fit in self._like.fits.items()
        }
        return replace(self._like, dataset=dataset, fits=fits)


def _merged(trained: bytes, own: bytes | None) -> bytes:
    return json.dumps(json.loads(trained) | json.loads(own or "{}")).encode()


def stored_fits(sources: Sources, like: Sources | None = None) -> ChunkSources:
    """Return what reads each chunk's rows of the fits of `sources`."""
    fitters = {}
    for role, fit in sources.fits.items():
        main = SMOOTHED_CURVES if sources.is_default and role == "wavelets" else KINDS[kind_of(fit)]
        aligned = json.loads(fit.load(CHUNKED_TABLES)) if fit.has_file(CHUNKED_TABLES) else []
        rows = _StoredRows(fit, sources.dataset, [main, SALT_REDSHIFTS, BAD_POINTS], aligned)
        fitters[role] = Fitter(rows, fit.load(SALT_BANDS) if fit.has_file(SALT_BANDS) else None)
    return ChunkSources(like or sources, sources.dataset, fitters)


def fresh_fits(like: Sources, dataset: StoredRun, inputs: Inputs) -> ChunkSources:
    """Return what fits each chunk as it is given, with the settings of `like`. Nothing is stored."""
    for fit in like.fits.values():
        if not can_refit(fit):
            raise SncatError(
                f"'{fit.name}' cannot be repeated on curves that are cut short, because it is imported or "
                "takes its redshifts from whole curves. Train on other --features."
            )
    fitters = {
        role: fitter_like(fit, dataset, inputs, with_basis=not like.is_default)
        for role, fit in like.fits.items()
    }
    return ChunkSources(like, dataset, fitters)


def can_refit(fit: StoredRun) -> bool:
    """Whether the fit follows from an object's own curve and columns."""
    return fit.job.startswith("fit ") and not getattr(fit.options, "photoz_run", "")


@dataclass(frozen=True)
class _StoredRows:
    """Gives a fit's rows for a chunk. Of the `aligned` tables, the fit has a part for each chunk."""

    fit: StoredRun
    dataset: StoredRun
    tables: list[Table]
    aligned: list[str]

    def __call__(self, chunk: Chunk) -> dict[Table, pa.Table]:
        ids, found = chunk.objects["object_id"].combine_chunks(), {}
        number = chunk_number(self.dataset, ids[0].as_py())
        for table in self.tables:
            if table.name in self.aligned:
                rows = self.fit.read_part(self.fit.parts(table)[number])
                found[table] = rows.filter(pc.is_in(rows["object_id"], ids))
            elif self.fit.parts(table):
                found[table] = self.fit.read(table, filters=pc.field("object_id").isin(ids))
        return found


def chunk_number(dataset: StoredRun, object_id: str) -> int:
    """Return the position of the chunk that holds the object."""
    parts = dataset.parts(OBJECTS)
    return next(
        number
        for number in likely_chunks(dataset, object_id)
        if pc.index(dataset.read_part(parts[number], ["object_id"])[0], object_id).as_py() >= 0
    )
