"""The compiled loop over objects: choose the points, find the minimum, and take its curvature."""

import math
from typing import NamedTuple

import numpy as np

from sncat.arrays import Bools, Floats, Ints
from sncat.fitting.compiling import entry_point, kernel
from sncat.fitting.salt.laplace import log_prior_volume
from sncat.fitting.salt.likelihood import chi2_at
from sncat.fitting.salt.search import no_solution, scan_redshifts, search
from sncat.fitting.salt.solver import EXACT, descend, linearise_all
from sncat.fitting.salt.state import LOWER, PARAMETERS, POINTS, UPPER, Point, Targets, Work, Z, cost, load
from sncat.fitting.salt.tables import Tables
from sncat.fitting.simd.references import by_reference

MAX_CUTS = 3  # times that the points are chosen anew from a solution


class Windows(NamedTuple):
    """Which points count: those between two rest-frame phases, in bands at a redshift that suits them."""

    first_phase: float
    last_phase: float
    band_redshifts: Floats  # (band, 2): the lowest and highest


class Minima(NamedTuple):
    """What the fit of each object leaves. An object with too few points keeps NaN parameters."""

    parameters: Floats  # (object, PARAMETERS)
    chi2: Floats
    curvature: Floats  # (object, PARAMETERS, PARAMETERS): the lower triangle of the inverse covariance
    is_used: Bools  # for each row of the curves
    scans: Floats  # (object, rows, columns), as search.py describes
    scan_rows: Ints
    log_prior_volume: Floats


@kernel
def _choose(targets: Targets, index: int, windows: Windows, point: Point, is_used: Bools) -> bool:
    """Mark the points inside the windows, and return whether a mark changed. A NaN cuts nothing."""
    curves, has_changed = targets.curves, False
    for row in range(curves.offsets[index], curves.offsets[index + 1]):
        phase, limits = (curves.mjd[row] - point.t0) / (1 + point.z), windows.band_redshifts[curves.band[row]]
        is_outside = (
            phase < windows.first_phase
            or phase > windows.last_phase
            or point.z < limits[0]
            or point.z > limits[1]
        )
        has_changed |= is_used[row] == is_outside
        is_used[row] = not is_outside
    return has_changed


@kernel
def _has_enough(work: Work, parameters: int) -> bool:
    bands = 0
    for band in range(len(work.curves)):
        bands += work.starts[band + 1] > work.starts[band]
    return bands >= 2 and work.current[POINTS] >= parameters


@kernel
def _record(tables: Tables, work: Work, point: Point, minima: Minima, index: int) -> None:
    linearise_all(tables, work, point)
    minima.chi2[index] = max(chi2_at(work.gram, point.x0), 0.0)
    minima.log_prior_volume[index] = log_prior_volume(work.prior)
    for row in range(PARAMETERS):
        minima.parameters[index, row] = point[row]
        for column in range(row + 1):
            minima.curvature[index, row, column] = work.system[row, column]


@entry_point
def fit_objects(
    tables: Tables, work: Work, targets: Targets, windows: Windows, minima: Minima, scans: Floats | None
) -> None:
    """Fill `minima`, for each object whose bounds on the redshift are not NaN.

    `scans` is `minima.scans`, or None if the redshifts are fixed. numba then leaves the scan uncompiled.
    """
    tables, work = by_reference(tables), by_reference(work)
    targets, minima = by_reference(targets), by_reference(minima)
    for index in range(len(targets.mwebv)):
        low, high = targets.priors[index, LOWER, Z], targets.priors[index, UPPER, Z]
        if not low <= high:
            continue
        free_z, best = low < high, no_solution()
        known = Point(np.nan if free_z else low, np.nan, 0.0, 0.0, 0.0)
        passes = 1 if free_z else 2  # at a fixed redshift the first pass is rough
        for cut in range(MAX_CUTS + 1):
            if not _choose(targets, index, windows, known, minima.is_used) and cut >= passes:
                break
            load(work, targets, index, minima.is_used)
            if not _has_enough(work, PARAMETERS if free_z else PARAMETERS - 1):
                best = no_solution()
                break
            if scans is not None and free_z:
                best, minima.scan_rows[index] = scan_redshifts(tables, work, scans[index])
            elif cut == 0:
                best = search(tables, work, low)
            else:
                best = descend(tables, work, best.point, free_z, EXACT)
            if not cost(best) < math.inf:
                break
            known = best.point
        if cost(best) < math.inf:
            _record(tables, work, best.point, minima, index)
