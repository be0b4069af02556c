"""The nearest minimum, by bounded Gauss-Newton steps.

As in sncosmo and SNANA, `descend` holds the covariance fixed while it judges a step, so it cannot see that
the model's errors grow with redshift. `polish` and `settle` go on by comparing whole costs, which needs no
derivative of the rough error maps.
"""

import math

import numpy as np

from sncat.arrays import Floats
from sncat.fitting.compiling import kernel
from sncat.fitting.salt.flux import WITH_SLOPES, differentiate_z, evaluate
from sncat.fitting.salt.likelihood import (
    chi2_at,
    correlate,
    correlate_flux,
    log_det,
    penalty_at,
    reweight,
    score,
    score_evaluated,
)
from sncat.fitting.salt.state import (
    DATA,
    LOWER,
    MEAN,
    MODEL_ERRORS,
    PARAMETERS,
    PRECISION,
    T0,
    UPPER,
    X0,
    X1,
    C,
    Point,
    Solution,
    Work,
    Z,
    clipped,
    cost,
)
from sncat.fitting.salt.tables import Tables

ROUGH, EXACT = 1.5, 1e-3  # falls in chi2 too small to pursue
LONGEST_STEP = Point(z=0.05, t0=8.0, x0=math.inf, x1=2.5, c=0.4)  # the longest step
DAMPING = 0.1  # of a step of one LONGEST_STEP, in chi2; it keeps flat directions solvable
MAX_STEPS = 60
MAX_REWEIGHTS = 15  # the covariance then stays, which ends any cycle between two solutions
MAX_RETREATS = 6
PROBES = (1.0, 0.5, 1.0, 0.3, 0.7, 0.2)  # in standard deviations, for each pass over the axes
FARTHEST = 4.0  # the longest step, in probes
SMALL_GAIN = 0.15  # a pass that lowers the cost by less is the last


@kernel
def best_amplitude(work: Work, point: Point) -> Point:
    """Return the last point correlated, with the x0 that suits it best."""
    x0 = work.gram[DATA, X0] / max(work.gram[X0, X0], 1e-300)
    return clipped(work.prior, Point(point.z, point.t0, x0, point.x1, point.c))


@kernel
def linearise(work: Work, point: Point, first: int) -> None:
    """Fill the lower triangle of `work.system`, for the parameters from `first` on."""
    gram, system, prior = work.gram, work.system, work.prior
    for row in range(first, PARAMETERS):
        scale = 1.0 if row == X0 else point.x0
        for column in range(first, row + 1):
            system[row, column] = gram[row, column] * scale * (1.0 if column == X0 else point.x0)
        system[row, row] += prior[PRECISION, row]
        misfit = gram[DATA, row] - point.x0 * gram[max(row, X0), min(row, X0)]
        system[DATA, row] = scale * misfit - prior[PRECISION, row] * (point[row] - prior[MEAN, row])


@kernel
def factorise(system: Floats, factor: Floats, held: int, damping: float) -> None:
    """Take the Cholesky factor L of the system, and L^-1 times its gradient as row DATA.

    A parameter whose bit is set in `held` gets a unit row and no gradient.
    """
    for column in range(PARAMETERS):
        for row in range(column, DATA + 1):
            if (held >> column | held >> row) & 1:
                factor[row, column] = row == column
                continue
            value = system[row, column]
            for k in range(column):
                value -= factor[row, k] * factor[column, k]
            if row == column:
                floor = 1e-12 * system[row, row] + 1e-200
                factor[row, row] = math.sqrt(max(value, floor) + damping / LONGEST_STEP[row] ** 2)
            else:
                factor[row, column] = value / factor[column, column]


@kernel
def back_substitute(factor: Floats, vector: Floats) -> None:
    """Replace a vector by L^-T times it."""
    for row in range(PARAMETERS - 1, -1, -1):
        for k in range(row + 1, PARAMETERS):
            vector[row] -= factor[k, row] * vector[k]
        vector[row] /= factor[row, row]


@kernel
def standard_error(factor: Floats, parameter: int) -> float:
    """Return the root of a diagonal element of (L L^T)^-1.

    Row DATA of `factor` gets that column of L^-1, from the diagonal on.
    """
    column, variance = factor[DATA], 0.0
    for row in range(parameter, PARAMETERS):
        value = 1.0 if row == parameter else 0.0
        for k in range(parameter, row):
            value -= factor[row, k] * column[k]
        column[row] = value / factor[row, row]
        variance += column[row] ** 2
    return math.sqrt(variance)


@kernel
def linearise_all(tables: Tables, work: Work, point: Point) -> None:
    """Fill `work.system` for all five parameters at a point, under its own covariance."""
    evaluate(tables, work, point, WITH_SLOPES)
    differentiate_z(tables, work, point)
    reweight(work, point.x0)
    correlate(work, Z)
    linearise(work, point, Z)


@kernel
def _blocked(prior: Floats, point: Point, direction: Floats) -> int:
    """Return a bit for each parameter that lies on a bound and would cross it."""
    bits = 0
    for k in range(PARAMETERS):
        if (direction[k] < 0 and point[k] <= prior[LOWER, k]) or (
            direction[k] > 0 and point[k] >= prior[UPPER, k]
        ):
            bits |= 1 << k
    return bits


@kernel
def _plan(work: Work, point: Point, first: int) -> tuple[float, float]:
    """Put a step in row DATA of `work.factor`. Return the fall that it promises, and its safe share."""
    step, prior = work.factor[DATA], work.prior
    held = ((1 << first) - 1) | _blocked(prior, point, work.system[DATA])
    while True:
        factorise(work.system, work.factor, held, DAMPING)
        fall = 0.0
        for k in range(PARAMETERS):
            fall += step[k] ** 2
        back_substitute(work.factor, step)
        blocked = _blocked(prior, point, step)
        if not blocked & ~held:
            break
        held |= blocked
    reach = 1.0
    for k in range(PARAMETERS):
        if k != X0 and step[k] != 0:
            room = prior[UPPER, k] - point[k] if step[k] > 0 else point[k] - prior[LOWER, k]
            reach = min(reach, min(room + 1e-9, LONGEST_STEP[k]) / abs(step[k]))
    return fall, reach


@kernel
def _moved(work: Work, point: Point, x0: float, length: float) -> Point:
    """Return the point after a share of the planned step, with this x0."""
    step = work.factor[DATA]
    z, t0 = point.z + length * step[Z], point.t0 + length * step[T0]
    return clipped(work.prior, Point(z, t0, x0, point.x1 + length * step[X1], point.c + length * step[C]))


@kernel
def _last_step(work: Work, point: Point, value: float, fall: float, length: float) -> Solution:
    """Take a step that is too short to need checking. `value` is chi2 plus the penalty before it."""
    growth = min(length * work.factor[DATA, X0] / max(point.x0, 1e-300), 1.0)
    end = _moved(work, point, point.x0 * math.exp(growth), length)
    penalty = penalty_at(work.prior, end)
    return Solution(end, value - fall * length * (2 - length) - penalty, penalty, log_det(work))


@kernel
def descend(tables: Tables, work: Work, start: Point, free_z: bool, tolerance: float) -> Solution:
    """Return the minimum below `start`, whose x0 may be 0. Its chi2 is good to about `tolerance`."""
    first, prior = Z if free_z else T0, work.prior
    point, trust = clipped(prior, start), 1.0
    evaluate(tables, work, point, WITH_SLOPES)
    for steps in range(MAX_STEPS):
        if free_z:
            differentiate_z(tables, work, point)
        if steps < MAX_REWEIGHTS:
            reweight(work, point.x0)
        correlate(work, first)
        before = chi2_at(work.gram, point.x0)
        point = best_amplitude(work, point)
        chi2 = chi2_at(work.gram, point.x0)
        value, small = chi2 + penalty_at(prior, point), tolerance * (1 + 0.002 * chi2)
        linearise(work, point, first)
        fall, reach = _plan(work, point, first)
        if not fall >= small:
            if before - chi2 >= small:
                continue
            return _last_step(work, point, value, fall, min(reach, trust))

        length, fall_seen = min(reach, trust), 0.0
        for _ in range(MAX_RETREATS):
            trial = _moved(work, point, point.x0, length)
            evaluate(tables, work, trial, WITH_SLOPES)
            correlate_flux(work)
            trial = best_amplitude(work, trial)
            fall_seen = value - chi2_at(work.gram, trial.x0) - penalty_at(prior, trial)
            # Where a parabola through what was seen has its minimum, as a share of the planned step.
            trust = min(fall * length**2 / max(2 * fall * length - fall_seen, 1e-300), 1.0)
            if fall_seen > 0:
                point, trust = trial, max(trust, 0.2)
                break
            length = max(trust, 0.1 * length)
        if not (fall_seen > 0 and (fall_seen > 0.2 * small or length == reach or before - chi2 >= small)):
            evaluate(tables, work, point, WITH_SLOPES)
            correlate(work, first)
            linearise(work, point, first)
            break
    return Solution(point, chi2_at(work.gram, point.x0), penalty_at(prior, point), log_det(work))


@kernel
def _along(tables: Tables, work: Work, start: Point, length: float) -> Solution:
    """Score a point on the line whose direction is row DATA of `work.factor`."""
    way, (z, t0, x0, x1, c) = work.factor[DATA], start
    x0 *= np.exp(min(max(length * way[X0] / max(x0, 1e-300), -1.0), 1.0))
    point = Point(z + length * way[Z], t0 + length * way[T0], x0, x1 + length * way[X1], c + length * way[C])
    return score(tables, work, clipped(work.prior, point))


@kernel
def _line_search(tables: Tables, work: Work, centre: Solution, probe: float) -> Solution:
    back, ahead = _along(tables, work, centre.point, -probe), _along(tables, work, centre.point, probe)
    slope, bend = (cost(ahead) - cost(back)) / 2, max(cost(ahead) + cost(back) - 2 * cost(centre), 1e-9)
    best = centre
    for found in (
        back,
        ahead,
        _along(tables, work, centre.point, -probe * min(max(slope / bend, -FARTHEST), FARTHEST)),
    ):
        best = found if cost(found) < cost(best) else best
    return best


@kernel
def _aim(work: Work, axis: int, pinned: int) -> None:
    """Put in row DATA of `work.factor` a step of one standard deviation along one of five independent axes.

    Only Z's axis changes the redshift, which is slow. Only its own axis may move a `pinned` parameter.
    """
    way = work.factor[DATA]
    factorise(work.system, work.factor, (pinned | 1 << Z) & ~(1 << axis), DAMPING)
    sigma = standard_error(work.factor, Z) if axis == Z else 1.0
    for k in range(PARAMETERS):
        way[k] = way[k] / sigma if axis == Z else k == axis
    back_substitute(work.factor, way)


@kernel
def _compare_along_axes(tables: Tables, work: Work, start: Solution, first: int) -> Solution:
    """Lower a whole cost along the axes of the last descent, moving the parameters from `first` on."""
    best = start
    for probe in PROBES:
        before, pinned = cost(best), 0
        for k in range(PARAMETERS):
            pinned |= (not work.prior[LOWER, k] < best.point[k] < work.prior[UPPER, k]) << k
        for axis in range(first, PARAMETERS):
            _aim(work, axis, pinned)
            best = _line_search(tables, work, best, probe)
        if not before - cost(best) > SMALL_GAIN:
            break
    return best


@kernel
def polish(tables: Tables, work: Work, start: Point) -> Solution:
    """Return the minimum near a point, with the redshift free.

    Under a prior on z the descent's result stands, so that a narrow prior gives the fit at a fixed z.
    """
    best = descend(tables, work, start, True, EXACT)
    if not work.current[MODEL_ERRORS] or work.prior[PRECISION, Z] > 0:
        return best
    best, unmoved = score(tables, work, best.point), score(tables, work, start)
    best = unmoved if cost(unmoved) < cost(best) else best
    return _compare_along_axes(tables, work, best, Z)


@kernel
def settle(tables: Tables, work: Work, point: Point) -> Solution:
    """Lower the whole cost from a point, at its redshift. A descent would ignore ln det(covariance)."""
    evaluate(tables, work, point, WITH_SLOPES)
    start = score_evaluated(work, point)
    correlate(work, T0)
    linearise(work, point, T0)
    return _compare_along_axes(tables, work, start, T0)
