"""The rows of `fit wavelets`: each chunk's smoothed curves, then the principal components of all."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sncat.arrays import Columns, Floats
from sncat.curves import offsets_from, to_lists
from sncat.fitting import gaussian_process
from sncat.fitting.bands import spread
from sncat.fitting.events import around_event
from sncat.fitting.reference import george
from sncat.fitting.smoothing import GRID_POINTS, smooth
from sncat.fitting.wavelets import Basis, find_basis, project
from sncat.jobs.fit.bad_points import good_curves
from sncat.jobs.fit.bands import band_keys
from sncat.jobs.fit.wavelets.options import FitWavelets
from sncat.runs.chunks import Chunk
from sncat.runs.output import Output
from sncat.schema.shapes import SMOOTHED_CURVES, WAVELET_FEATURES
from sncat.storage.records import Part
from sncat.storage.store import Store
from sncat.storage.table import Table

_OF_OBJECT = ("start_mjd", "step", "peak_mjd", "first_mjd", "last_mjd")
# Sums run over blocks of a fixed size, so that they round alike however the data are cut.
BLOCK_OBJECTS = 4096


def smooth_chunk(options: FitWavelets, names: Sequence[str], chunk: Chunk) -> dict[Table, Columns]:
    """Return a row for each object in each of the bands `names`, smoothed or not."""
    curves, rejected = good_curves(chunk, names, options)
    smoothed = smooth(
        around_event(curves, options.window),
        len(names),
        grid=options.grid,
        shortest_scale=options.shortest_scale,
        engine=george if options.engine == "george" else gaussian_process,
    )
    is_ok = smoothed.status == "ok"
    rows = {
        **band_keys(chunk.objects, names),
        "status": smoothed.status,
        "flux": to_lists(smoothed.flux.astype(np.float32), is_ok),
        "flux_err": to_lists(smoothed.flux_err.astype(np.float32), is_ok),
        **{name: np.repeat(getattr(smoothed, name), len(names)) for name in _OF_OBJECT},
        **smoothed.kernels._asdict(),
        "n_obs": smoothed.n_obs,
    }
    return {SMOOTHED_CURVES: rows, **rejected}


def project_chunk(
    options: FitWavelets, names: Sequence[str], basis: bytes, chunk: Chunk
) -> dict[Table, Columns]:
    """Return the rows of `smooth_chunk`, and each object's components on a stored basis."""
    tables = smooth_chunk(options, names, chunk)
    block = _block(pa.table(tables[SMOOTHED_CURVES]), len(names))
    return tables | {WAVELET_FEATURES: _rows(block, Basis.from_bytes(basis), names)}


class _Block(NamedTuple):
    """`curves` is (objects, bands, 100), and NaN for a band with no curve."""

    object_id: pa.Array
    curves: Floats


def write_features(
    output: Output, parts: Sequence[Part], bands: Sequence[str], basis: Basis | None, components: int
) -> Basis:
    """Project the parts of `smoothed_curves` onto `basis`, or else onto their own. Return the one used."""

    def blocks() -> Iterator[_Block]:
        return _blocks(output.folder.store, parts, len(bands))

    used = basis or find_basis(lambda: (block.curves for block in blocks()), len(bands), components)
    for block in blocks():
        output.write(WAVELET_FEATURES, _rows(block, used, bands))
    return used


def _blocks(store: Store, parts: Sequence[Part], band_count: int) -> Iterator[_Block]:
    size, waiting = BLOCK_OBJECTS * band_count, list[pa.Table]()
    for number, part in enumerate(parts, 1):
        rows = pa.concat_tables([*waiting, store.read(part, ["object_id", "flux"])])
        while len(rows) >= (1 if number == len(parts) else size):
            yield _block(rows.slice(0, size), band_count)
            rows = rows.slice(min(size, len(rows)))
        waiting = [rows]


def _block(rows: pa.Table, band_count: int) -> _Block:
    flux = rows["flux"].combine_chunks()
    curves = spread(np.asarray(flux.flatten()).reshape(-1, GRID_POINTS), np.asarray(flux.is_valid()))
    first_rows = np.arange(0, len(rows), band_count)
    return _Block(rows["object_id"].take(first_rows), curves.reshape(-1, band_count, GRID_POINTS))


def _rows(block: _Block, basis: Basis, bands: Sequence[str]) -> Columns:
    components, is_missing = project(basis, block.curves), np.isnan(block.curves[:, :, 0])
    is_ok = ~np.isnan(components[:, 0])
    missing = pa.array(bands, pa.string()).take(np.nonzero(is_missing)[1])
    return {
        "object_id": block.object_id,
        "status": np.where(is_ok, "ok", "no band of the basis has a smoothed curve"),
        "components": to_lists(components, is_ok),
        "missing_bands": pa.ListArray.from_arrays(offsets_from(is_missing.sum(axis=1)), missing),
    }
