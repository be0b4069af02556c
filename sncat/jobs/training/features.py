"""Stored fits as one matrix of named features. An object with no fit has NaN."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from sncat.arrays import Bools, Floats
from sncat.errors import SncatError
from sncat.jobs.training.chunk_sources import stored_fits
from sncat.jobs.training.default_features import default_features, shape_features
from sncat.jobs.training.sample import Objects, fit_columns, fitted_bands, outside_redshift
from sncat.jobs.training.sources import KINDS, Sources, kind_of, redshift_of
from sncat.jobs.training.young_features import young_features
from sncat.learning.descriptors import Named
from sncat.parallel import ordered_map
from sncat.runs.output import Output
from sncat.runs.stored import StoredRun
from sncat.runs.stored_chunks import StoredChunk, stored_chunks
from sncat.schema.datasets import OBJECTS, TRUTH
from sncat.schema.salt import PARAMETERS, SALT_FITS
from sncat.schema.shapes import WAVELET_FEATURES

LARGEST = 1e30  # fits single precision, in which trees compare features
OUTSIDE = ("z_host", "z_host_err")


class Features(NamedTuple):
    """`values` is (objects, names), in single precision."""

    sources: Sources
    objects: Objects
    names: list[str]
    values: np.ndarray

    def in_order(self, names: list[str]) -> np.ndarray:
        """Return the columns that a stored model expects."""
        if missing := [name for name in names if name not in self.names]:
            raise SncatError(
                f"the model needs the feature '{missing[0]}', which these fits lack. Train it again."
            )
        return self.values[:, [self.names.index(name) for name in names]]

    @property
    def is_blank(self) -> Bools:
        """Which objects have no feature from their light curves."""
        return np.isnan(self.values)[:, [name not in OUTSIDE for name in self.names]].all(axis=1)

    def report_gaps(self, output: Output) -> None:
        """Report the points left out, and the objects whose every fit failed, which get the prior."""
        if rejected := max(fit.summary.get("bad_points", 0) for fit in self.sources.fits.values()):
            output.report(bad_points=rejected)
        if featureless := int(self.is_blank.sum()):
            output.report(objects_without_features=featureless)


def read_features(
    sources: Sources, *, at_true_redshift: bool = False, shapes_only: bool = False, early: bool = False
) -> Features:
    """Return the default features, or else the papers' features of each named fit.

    A model for `early` curves has more default features, which need only a few points.
    """
    if sources.is_default:
        return by_chunks(sources, partial(_default, early=early))
    objects = Objects(sources.dataset)
    if shapes_only:
        named = shape_features(*sources.fits.values(), objects=objects)
    else:
        named = papers_features(sources, objects, _true_redshift(objects) if at_true_redshift else None)
    return as_features(sources, objects, named)


def by_chunks(sources: Sources, describe: Callable[[Sources, Objects], Named]) -> Features:
    """Return what `describe` makes of each chunk, so that only the features of all are ever in memory."""
    objects, chunks = Objects(sources.dataset), stored_chunks(sources.dataset)
    if len(chunks) == 1:
        return as_features(sources, objects, describe(sources, objects))
    fits = stored_fits(sources)

    def of_chunk(stored: StoredChunk) -> Features:
        return by_chunks(fits(stored.read()), describe)

    start = 0
    for found in ordered_map(of_chunk, chunks):
        if not start:
            values = np.empty((len(objects), len(found.names)), np.float32)
        values[start : (start := start + len(found.values))] = found.values
    return Features(sources, objects, found.names, values)


def _default(sources: Sources, objects: Objects, *, early: bool) -> Named:
    return default_features(sources, objects) | (young_features(sources) if early else {})


def as_features(sources: Sources, objects: Objects, named: Named) -> Features:
    values = np.empty((len(objects), len(named)), np.float32)
    for position, column in enumerate(named.values()):
        values[:, position] = np.where(np.abs(column) < LARGEST, column, np.nan)
    return Features(sources, objects, list(named), values)


def papers_features(sources: Sources, objects: Objects, true_z: Floats | None) -> Named:
    named: Named = {}
    for role, fit in sources.fits.items():
        kind = kind_of(fit)
        if kind == "salt":
            columns = _salt(fit, objects, true_z)
        else:
            columns = _components(fit, objects) if kind == "wavelets" else _band_parameters(fit, objects)
        named |= {f"{role}_{name}": values for name, values in columns.items()}
    # A SALT fit at the host's redshift already has it as a feature.
    if sources.redshift and all(redshift_of(fit) != sources.redshift for fit in sources.fits.values()):
        named["z_host"] = outside_redshift(objects, sources.redshift)[0] if true_z is None else true_z
    return named


def _salt(fit: StoredRun, objects: Objects, true_z: Floats | None) -> Named:
    found = fit_columns(fit, SALT_FITS, objects, [*PARAMETERS, "dmb_dz", "dx1_dz", "dc_dz"])
    found["t0"] -= objects.stored(OBJECTS, "first_mjd")["first_mjd"]
    if true_z is not None:
        # Fits never read the truth, so one at a fixed redshift is moved there to first order.
        shift = np.where(np.isnan(found["dmb_dz"]), 0, true_z - found["z"])
        found["z"] += shift
        found["x0"] *= 10 ** (-0.4 * np.nan_to_num(found["dmb_dz"]) * shift)
        found["x1"] += np.nan_to_num(found["dx1_dz"]) * shift
        found["c"] += np.nan_to_num(found["dc_dz"]) * shift
    return {name: found[name] for name in PARAMETERS}


def _band_parameters(fit: StoredRun, objects: Objects) -> Named:
    table = KINDS[kind_of(fit)]
    names = [column.name for column in table.columns]
    parameters = names[names.index("status") + 1 : names.index("chi2")]
    return {
        f"{name}_{band}": values
        for band in fitted_bands(fit)
        for name, values in fit_columns(fit, table, objects, parameters, band).items()
    }


def _components(fit: StoredRun, objects: Objects) -> Named:
    rows = fit.read(WAVELET_FEATURES, ["object_id", "components"], [("status", "=", "ok")])
    components = np.full((len(objects), fit.options.components), np.nan)
    components[objects.positions(rows)] = (
        pc.list_flatten(rows["components"]).to_numpy().reshape(-1, components.shape[1])
    )
    return {str(number): values for number, values in enumerate(components.T, start=1)}


def _true_redshift(objects: Objects) -> Floats:
    true_z = objects.stored(TRUTH, "z")["z"]
    if np.isnan(true_z).all():
        raise SncatError(
            f"--train-redshift true needs a simulation, and '{objects.dataset.name}' has no truth."
        )
    return true_z
