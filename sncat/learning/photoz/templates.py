"""Redshift densities from templates that are learnt from the training objects' own light curves."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator

from sncat.arrays import Floats, Ints
from sncat.curves import Curves, take
from sncat.fitting.events import keep_rows
from sncat.learning.examples import Names
from sncat.learning.photoz.densities import centres, normalised
from sncat.learning.photoz.template_likelihood import Grid, scan
from sncat.learning.photoz.template_surfaces import FLUX_POWER, log_counts, nodes_for, placed, tables_at
from sncat.learning.photoz.template_training import OCCAM_PENALTY, Group, Sample, grow, refit_without
from sncat.parallel import ordered_map

WINDOW = (-50.0, 110.0)  # observer's days from the peak
FLOORS = (0.03, 0.01)  # shares of a point's flux and of its curve's peak, which are added to its error
OBJECTS_PER_TEMPLATE, MAX_TEMPLATES = 300, 50
OBJECTS_PER_TYPED_TEMPLATE = 200  # where there are several types
FEWEST_OF_A_TYPE = 60  # rarer types share their templates with the untyped
TYPE_POWER = 0.6  # a type's templates grow as this power of its objects, since a rare type varies too
MAX_OBJECTS = 15_000  # that the templates are fitted to
FOLDS = 5
BLOCK = 256  # objects that one thread scans at a time


class Scans(NamedTuple):
    """Each object's masses in the bins, and ln(its best template's -ln(likelihood) / that of a good fit)."""

    mass: Floats
    misfit: Floats


class Templates:
    """Its curves count their days from their peaks, and have `bands` bands."""

    def __init__(self, *, bands: int, seed: int = 0) -> None:
        self.bands = bands
        self.seed = seed

    def train(self, curves: Curves, z: Floats, edges: Floats, types: Names | None = None) -> Scans:
        """Fit, and return each object's scan by templates that were last fitted without it.

        `types` are the objects' own, empty where unknown. No type is needed to apply the templates.
        """
        curves, order = prepared(curves), np.random.default_rng(self.seed).permutation(len(z))
        used, rest = np.split(order, [MAX_OBJECTS])
        luminosity = (peak_flux(curves)[used] + 1) * z[used] ** FLUX_POWER
        self.edges_, self.nodes_, self.luminosity_ = edges, nodes_for(z), float(np.median(luminosity))
        at = placed(z[used], self.nodes_, self.luminosity_)
        sample = Sample(take(curves, used), self.bands, at, luminosity / self.luminosity_)
        groups = _grown(sample, np.full(len(used), "") if types is None else types[used])
        found = np.empty((len(z), len(self.nodes_)))
        for fold in range(FOLDS):
            self._keep(sample, refit_without(sample, groups, np.arange(len(used)) % FOLDS == fold))
            found[used[fold::FOLDS]] = self._scan(curves, used[fold::FOLDS])
        self._keep(sample, groups)
        found[rest] = self._scan(curves, rest)
        return self._in_bins(found, curves)

    def scans(self, curves: Curves) -> Scans:
        if curves.band.max(initial=0) >= self.bands:
            raise ValueError("a band is not in the templates")
        curves = prepared(curves)
        return self._in_bins(self._scan(curves, np.arange(len(curves.offsets) - 1)), curves)

    def _keep(self, sample: Sample, groups: Sequence[Group]) -> None:
        self.surfaces_ = np.array([group.template.surfaces for group in groups], np.float32)
        self.scatters_ = np.array([group.template.scatter for group in groups])
        counts = np.array([log_counts(sample.at.take(group.objects), group.membership) for group in groups])
        self.log_priors_ = counts - np.log(np.exp(counts).sum())

    def _scan(self, curves: Curves, objects: Ints) -> Floats:
        at = placed(self.nodes_, self.nodes_, self.luminosity_)
        tables = np.array([tables_at(surfaces, at) for surfaces in self.surfaces_])
        grid = Grid(self.nodes_, tables, self.scatters_, self.log_priors_)
        blocks = (take(curves, block) for block in np.array_split(objects, 1 + len(objects) // BLOCK))
        return np.vstack(list(ordered_map(partial(scan, grid), blocks)))

    def _in_bins(self, found: Floats, curves: Curves) -> Scans:
        best, z = found.max(axis=1), centres(self.edges_)
        smooth = PchipInterpolator(
            self.nodes_, (found - best[:, None]).clip(min=-30), axis=1, extrapolate=False
        )
        mass = np.nan_to_num(np.exp(smooth(z))) * np.diff(np.sqrt(self.edges_))
        return Scans(
            normalised(mass),
            np.log((OCCAM_PENALTY - best) / (2 * OCCAM_PENALTY + np.diff(curves.offsets) / 2)),
        )


def _grown(sample: Sample, types: Names) -> list[Group]:
    """Return templates for each type. Grown from one mean curve, a rare type would share a common one's."""
    names, owner, counts = np.unique(types, return_inverse=True, return_counts=True)
    is_shared = (counts < FEWEST_OF_A_TYPE) | (names == "")
    # A few objects cannot make a template, and join the commonest type.
    shared = -1 if counts[is_shared].sum() >= FEWEST_OF_A_TYPE else counts.argmax()
    _, family, sizes = np.unique(
        np.where(is_shared[owner], shared, owner), return_inverse=True, return_counts=True
    )
    each = OBJECTS_PER_TEMPLATE if len(sizes) == 1 else OBJECTS_PER_TYPED_TEMPLATE
    shares = sizes**TYPE_POWER / (sizes**TYPE_POWER).sum()
    wanted = np.maximum(np.round(min(len(types) // each, MAX_TEMPLATES) * shares), 1).astype(int)

    def of_family(number: int) -> list[Group]:
        own = np.flatnonzero(family == number)
        part = Sample(take(sample.curves, own), sample.bands, sample.at.take(own), sample.brightness[own])
        return [group._replace(objects=own[group.objects]) for group in grow(part, wanted[number])]

    return [group for groups in ordered_map(of_family, range(len(sizes))) for group in groups]


def peak_flux(curves: Curves) -> Floats:
    peak = np.zeros(len(curves.offsets) - 1)
    np.maximum.at(
        peak, np.repeat(np.arange(len(peak)), np.diff(curves.offsets)), curves.flux - 2 * curves.flux_err
    )
    return peak


def prepared(curves: Curves) -> Curves:
    """Keep the window's points, and add a floor to their errors. 1e12 and 1e-3 suit single precision."""
    is_usable = (curves.mjd > WINDOW[0]) & (curves.mjd < WINDOW[1]) & (np.abs(curves.flux) < 1e12)
    curves = keep_rows(curves, is_usable)
    peak = np.repeat(peak_flux(curves), np.diff(curves.offsets))
    floor = np.hypot(FLOORS[0] * curves.flux, FLOORS[1] * peak).clip(min=1e-3)
    return curves._replace(flux_err=np.hypot(curves.flux_err, floor))
