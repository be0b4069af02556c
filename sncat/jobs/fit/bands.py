"""Which bands a fit covers, and how they fared."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sncat.errors import SncatError
from sncat.runs.chunks import band_names
from sncat.runs.output import Output
from sncat.runs.stored import StoredRun
from sncat.schema.bad_points import BAD_POINTS
from sncat.storage.table import Table


def chosen_bands(dataset: StoredRun, asked: Sequence[str]) -> list[str]:
    """Return the bands that `--band` names, or all, in the data set's order."""
    names = band_names(dataset)
    for name in asked:
        if name not in names:
            raise SncatError(f"--band: '{dataset.name}' has no band '{name}'. It has {', '.join(names)}.")
    if not names:
        raise SncatError(f"'{dataset.name}' has no observations to fit. Its table `rejected` may say why.")
    return [name for name in names if name in asked or not asked]


def band_keys(objects: pa.Table, bands: Sequence[str]) -> dict[str, pa.Array]:
    """Return `object_id` and `band`, with every band of one object before the next object."""
    owner, band = np.divmod(np.arange(len(objects) * len(bands)), len(bands))
    return {"object_id": objects["object_id"].take(owner), "band": pa.array(bands, pa.string()).take(band)}


def report_bands(output: Output, table: Table) -> None:
    """Count the objects, and the bands with and without a result."""
    objects = fitted = bands = 0
    for part in output.parts:
        if part.kind == table.name:
            rows = output.read_part(part, ["object_id", "status"])
            objects += len(rows["object_id"].unique())
            fitted, bands = fitted + len(rows.filter(pc.field("status") == "ok")), bands + len(rows)
    output.report(objects=objects, bands_fitted=fitted, bands_not_fitted=bands - fitted)
    report_bad_points(output)


def report_bad_points(output: Output) -> None:
    """Count the observations that were left out, if any were."""
    if count := sum(part.rows for part in output.parts if part.kind == BAD_POINTS.name):
        output.report(bad_points=count)
