"""What the compiled SALT code passes around."""

from typing import NamedTuple

import numpy as np

from sncat.arrays import Bools, Floats, Ints, Singles
from sncat.curves import Curves
from sncat.fitting.compiling import kernel
from sncat.fitting.salt.tables import CURVES, NODES, Tables
from sncat.fitting.simd.aligned import WIDTH, padded, zeros

# The order of parameters in every vector and matrix. Some arrays add a row for the DATA.
Z, T0, X0, X1, C, DATA = range(6)
PARAMETERS = 5


class Point(NamedTuple):
    """A value for each parameter."""

    z: float
    t0: float
    x0: float
    x1: float
    c: float


class Solution(NamedTuple):
    """A point and the terms of its -2 ln(posterior)."""

    point: Point
    chi2: float
    penalty: float  # of the Gaussian priors
    log_det: float  # ln det(covariance), less that of the data's errors alone


# Rows of `Work.points`. VARIANCE is the data's. For x0 = 1, MODEL_VARIANCE comes from the error maps, and
# SCATTER is the colour dispersion's part of the flux. WEIGHT is 1 / sigma. SHARED is SCATTER x0 / sigma.
MJD, VARIANCE, MODEL_VARIANCE, SCATTER, WEIGHT, SHARED, MATCH_WEIGHT = range(7)
# Rows of `Work.light_curves`: the flux and its derivatives; the band mean of M0 + x1 M1, without colour or
# dust; and v00 + 2 x1 v01 + x1^2 v11.
FLUX, BY_X1, BY_C, PLAIN_SUM, MAP_VARIANCE = range(5)
# Rows of `Work.prior`.
LOWER, UPPER, MEAN, PRECISION = range(4)
# Cells of `Work.current`: the z, x1 and c of the curves in hand, the object's dust and number of points, and
# two settings.
CURVES_Z, CURVES_X1, CURVES_C, MWEBV, POINTS, MODEL_ERRORS, QUICK_SCAN = range(7)


class Work(NamedTuple):
    """One object's points and one thread's scratch space.

    Band b owns points `starts[b]:starts[b + 1]`, padded to whole `Lanes` with points before any explosion.
    """

    starts: Ints
    origins: Ints  # each point's row in the object's `Curves`, or -1 for padding
    points: Floats
    prior: Floats
    current: Floats
    curves: Singles  # `Tables.curves` at one redshift
    colours: Floats
    light_curves: Singles  # (band, row, cell): the same at one x1 and c too
    rows: Floats  # the flux for x0 = 1 in row X0, its derivatives, and the DATA
    gram: Floats  # the products of `rows` through the inverse covariance
    system: Floats  # the Gauss-Newton matrix, with half the downhill gradient as its row DATA
    factor: Floats


def new_work(tables: Tables, points: int, *, model_errors: bool, quick_scan: bool = False) -> Work:
    """Return room for objects with up to this many points."""
    bands, *_, cells = tables.curves.shape
    room, current = padded(points) + bands * WIDTH, np.zeros(QUICK_SCAN + 1)
    current[[MODEL_ERRORS, QUICK_SCAN]] = model_errors, quick_scan
    # Interpolation may read the empty cell that starts the next curve, so a spare curve follows the last.
    return Work(
        starts=np.zeros(bands + 1, np.int64),
        origins=np.zeros(room, np.int64),
        points=zeros(MATCH_WEIGHT + 1, room),
        prior=np.zeros((4, PARAMETERS)),
        current=current,
        curves=zeros(bands, CURVES + 1, cells, dtype=np.float32),
        colours=zeros(bands, NODES + 1),
        light_curves=zeros(bands, MAP_VARIANCE + 2, cells, dtype=np.float32),
        rows=zeros(DATA + 1, room),
        gram=np.zeros((DATA + 1, DATA + 1)),
        system=np.zeros((DATA + 1, PARAMETERS)),
        factor=np.zeros((DATA + 1, PARAMETERS)),
    )


class Targets(NamedTuple):
    """The objects to fit."""

    curves: Curves
    mwebv: Floats
    priors: Floats  # (object, 4, PARAMETERS), as `Work.prior`; equal bounds fix the redshift


@kernel
def load(work: Work, targets: Targets, index: int, is_used: Bools) -> None:
    """Make this object the current one, with the rows of `targets.curves` that `is_used` marks."""
    curves, points, count = targets.curves, work.points, 0
    work.current[POINTS] = 0
    for band in range(len(work.starts) - 1):
        for row in range(curves.offsets[index], curves.offsets[index + 1]):
            if curves.band[row] == band and is_used[row]:
                work.origins[count] = row
                work.current[POINTS] += 1
                count += 1
        while count % WIDTH:
            work.origins[count] = -1
            count += 1
        work.starts[band + 1] = count
    for i in range(count):
        row, mjd, flux, error = work.origins[i], -1e30, 0.0, 1.0
        if row >= 0:
            mjd, flux, error = curves.mjd[row], curves.flux[row], curves.flux_err[row]
        points[MJD, i], work.rows[DATA, i] = mjd, flux
        points[VARIANCE, i], points[WEIGHT, i] = error * error, 1 / error
    for row in range(len(work.prior)):
        for parameter in range(PARAMETERS):
            work.prior[row, parameter] = targets.priors[index, row, parameter]
    work.current[CURVES_Z] = np.nan
    work.current[MWEBV] = targets.mwebv[index]


@kernel
def cost(solution: Solution) -> float:
    """Return -2 ln(posterior), up to a constant."""
    return solution.chi2 + solution.penalty + solution.log_det


@kernel
def clipped(prior: Floats, point: Point) -> Point:
    """Return the nearest point within the bounds."""
    return Point(
        min(max(point.z, prior[LOWER, Z]), prior[UPPER, Z]),
        min(max(point.t0, prior[LOWER, T0]), prior[UPPER, T0]),
        min(max(point.x0, prior[LOWER, X0]), prior[UPPER, X0]),
        min(max(point.x1, prior[LOWER, X1]), prior[UPPER, X1]),
        min(max(point.c, prior[LOWER, C]), prior[UPPER, C]),
    )


@kernel
def point_from(values: Floats) -> Point:
    return Point(values[Z], values[T0], values[X0], values[X1], values[C])


@kernel
def put(values: Floats, point: Point) -> None:
    """Write a point at the start of an array."""
    for k in range(PARAMETERS):
        values[k] = point[k]
