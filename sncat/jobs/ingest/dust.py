"""The Milky Way dust that is still in a data set's fluxes. Whatever models those fluxes asks here."""

import numpy as np
import pyarrow as pa

from sncat.arrays import Bools, Floats
from sncat.formats.surveys import PRESETS
from sncat.jobs.ingest.conventions import defining_versions
from sncat.runs.stored import StoredRun
from sncat.schema.datasets import DATASETS, OBJECTS, TRUTH


class DustInFluxes:
    """Called with rows of `objects`, it returns E(B-V): 0 if the fluxes are dereddened, NaN if unknown."""

    def __init__(self, dataset: StoredRun) -> None:
        # Where `is_dereddened` is NULL, as in files of release 0.1, the preset says what was ingested.
        preset = PRESETS.get(dataset.read(DATASETS, ["survey"])["survey"][0].as_py())
        is_dereddened = bool(preset and preset.is_dereddened)
        self._if_unstated = is_dereddened and defining_versions(dataset)[0].result.job == "ingest"

    def __call__(self, objects: pa.Table) -> Floats:
        return np.where(self.is_dereddened(objects), 0.0, np.array(objects["mwebv"], np.float64))

    def is_dereddened(self, objects: pa.Table) -> Bools:
        return np.array(objects["is_dereddened"].fill_null(self._if_unstated))


def fitted_without_dust(fits: StoredRun) -> pa.ChunkedArray:
    """Return the IDs of objects that a SALT fit took to have no dust only because their E(B-V) is missing.

    Imported fits have had their own correction. A simulation in which no object has an E(B-V) has no dust.
    """
    objects = fits.dataset.read(OBJECTS, ["object_id", "mwebv", "is_dereddened"])
    is_missing = np.isnan(DustInFluxes(fits.dataset)(objects))
    is_dustless = getattr(fits.options, "dust", "none") == "none"
    if is_dustless or (is_missing.all() and fits.dataset.parts(TRUTH)):
        is_missing[:] = False
    return objects["object_id"].filter(is_missing)
