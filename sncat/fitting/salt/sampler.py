"""An object's posterior density, and draws from it by adaptive importance sampling around its fit."""

import math
from typing import NamedTuple

import numpy as np
from numba import typeof

from sncat.arrays import Bools, Floats
from sncat.fitting.compiling import entry_point, kernel
from sncat.fitting.salt.fit import SaltFits, work_for
from sncat.fitting.salt.likelihood import score
from sncat.fitting.salt.mixture import Mixture, adapt, density, draw, new_mixture, prepare
from sncat.fitting.salt.problem import Problem
from sncat.fitting.salt.search import COST, LOG_MASS
from sncat.fitting.salt.solver import back_substitute, factorise, linearise_all, settle
from sncat.fitting.salt.state import (
    DATA,
    LOWER,
    MODEL_ERRORS,
    PARAMETERS,
    T0,
    UPPER,
    X0,
    X1,
    C,
    Point,
    Targets,
    Work,
    Z,
    clipped,
    cost,
    load,
    point_from,
    put,
)
from sncat.fitting.salt.tables import Tables
from sncat.fitting.samples import Posterior
from sncat.fitting.simd.references import by_reference

MAX_COMPONENTS, DEPTH = (
    40,
    25.0,
)  # rows of the scan that get a component, and how far in ln p(z) they may fall
POLISHED_DEPTH = 30.0  # rows further down in ln p(z) stay as the scan left them
FLATTENING = 6.0  # of ln p(z), because the widths depend on minor modes
SCAN_WEIGHT = 5.0
# Components around the best fit, for skewed posteriors: the parameter, the shift in sigma, the width.
OFFSETS = np.array([(T0, -2, 1), (T0, 2, 1), (X1, -2, 1), (X1, 2, 1), (X1, 0, 3), (X1, 0, 1)], np.float64)
OFFSET_WEIGHTS = np.array([0.15, 0.15, 0.15, 0.15, 0.25, 1.0])
ROUND = 200  # draws between changes of the mixture
MAX_ROUNDS, MAX_RESTARTS = 12, 8
ENOUGH = 500.0  # effective draws
POOR = 0.12  # below this efficiency the draws so far update the mixture, and are then dropped
LEAST_DRAWS = 30.0  # weights are tempered until this many effective draws update the mixture


@entry_point
def _load(work: Work, targets: Targets, index: int, is_used: Bools) -> None:
    load(by_reference(work), by_reference(targets), index, is_used)


@entry_point
def _cost(tables: Tables, work: Work, parameters: Floats) -> tuple[float, float]:
    solution = score(by_reference(tables), by_reference(work), point_from(parameters))
    return cost(solution), solution.chi2


class Objective:
    """Scores a point (z, t0, x0, x1, c) on the data that an object's fit used. One thread may use it."""

    def __init__(self, problem: Problem, fits: SaltFits) -> None:
        self.tables, self.fits = problem.tables, fits
        self.work = work_for(problem, fits.targets)
        # Finding the arguments' types at each call would take ten times as long as the call.
        self._cost = _cost.compile(typeof((self.tables, self.work, np.zeros(1))).types)  # type: ignore[attr-defined]

    def select(self, index: int) -> None:
        """Turn to one of the objects."""
        _load(self.work, self.fits.targets, index, self.fits.minima.is_used)

    def cost(self, parameters: Floats) -> float:
        """Return chi2 + ln det(covariance / the data's own) + the Gaussian priors' penalty."""
        return float(self._cost(self.tables, self.work, np.array(parameters, np.float64))[0])

    def chi2(self, parameters: Floats) -> float:
        return float(self._cost(self.tables, self.work, np.array(parameters, np.float64))[1])


@entry_point
def _polish_rows(tables: Tables, work: Work, scan: Floats) -> None:
    """Move each row to the least whole cost at its redshift, and raise its mass to match."""
    tables, work = by_reference(tables), by_reference(work)
    for row in scan:
        found = settle(tables, work, point_from(row))
        put(row, found.point)
        row[LOG_MASS] += (row[COST] - cost(found)) / 2


def _first_components(objective: Objective, index: int) -> tuple[Floats, Floats]:
    """Return each component's point and width in z, and its weight. Those around the best fit come first."""
    minima = objective.fits.minima
    starts, weights = np.tile([*minima.parameters[index], 0.05], (len(OFFSETS), 1)), OFFSET_WEIGHTS
    scan = minima.scans[index, : minima.scan_rows[index]]
    scan = scan[np.isfinite(scan[:, LOG_MASS]) & (scan[:, X0] > 0)]
    if len(scan) < 2:
        return starts, weights
    if objective.work.current[MODEL_ERRORS]:
        is_near = scan[:, LOG_MASS] > scan[:, LOG_MASS].max() - POLISHED_DEPTH
        near = scan[is_near]
        _polish_rows(objective.tables, objective.work, near)
        scan[is_near] = near
    widths = np.gradient(scan[:, Z]).clip(min=1e-6)
    log_mass = scan[:, LOG_MASS] + np.log(widths)
    log_mass -= log_mass.max()
    rows = np.argsort(-log_mass, kind="stable")[: min(MAX_COMPONENTS, np.count_nonzero(log_mass > -DEPTH))]
    shares = np.exp(log_mass[rows] / FLATTENING)
    further = np.column_stack([scan[rows, :PARAMETERS], widths[rows]])
    return np.vstack([starts, further]), np.concatenate([weights, SCAN_WEIGHT * shares / shares.sum()])


class Draws(NamedTuple):
    """Room for every round's draws, in the mixture's coordinates."""

    places: Floats
    log_weights: Floats
    shares: Floats  # (ROUND, components)
    weights: Floats


@kernel
def _shape(tables: Tables, work: Work, point: Point, z_width: float, mixture: Mixture, one: int) -> None:
    """Give a component the place of a minimum, and the covariance there."""
    linearise_all(tables, work, point)
    system, prior = work.system, work.prior
    for k in range(DATA + 1):
        system[max(k, X0), min(k, X0)] *= point.x0**2 if k == X0 else point.x0
    for k in range(mixture.first, PARAMETERS):
        widest = z_width if k == Z else 1.0 if k == X0 else (prior[UPPER, k] - prior[LOWER, k]) / 3
        is_pinned = point[k] <= prior[LOWER, k] or point[k] >= prior[UPPER, k]
        system[k, k] += widest**-2 + (system[DATA, k] ** 2 / 2 if is_pinned else 0.0)
    factorise(system, work.factor, (1 << mixture.first) - 1, 0.0)
    vector = work.factor[DATA]
    for axis in range(PARAMETERS):
        mixture.mean[one, axis] = math.log(point.x0) if axis == X0 else point[axis]
        for k in range(PARAMETERS):
            vector[k] = k == axis >= mixture.first
        back_substitute(work.factor, vector)
        for row in range(PARAMETERS):
            for column in range(row + 1):
                mixture.scatter[one, row, column] += vector[row] * vector[column]


@kernel
def _shift(mixture: Mixture, one: int) -> None:
    axis, scatter = int(OFFSETS[one, 0]), mixture.scatter[one]
    sigmas = OFFSETS[one, 1] / math.sqrt(scatter[axis, axis])
    for row in range(PARAMETERS):
        mixture.mean[one, row] += sigmas * scatter[max(row, axis), min(row, axis)]
    for row in range(PARAMETERS):
        for column in range(row + 1):
            scatter[row, column] *= OFFSETS[one, 2] ** 2


@kernel
def _round(tables: Tables, work: Work, mixture: Mixture, draws: Draws, start: int) -> None:
    """Add ROUND draws within the bounds. Those outside cost little, and only dilute the weights."""
    done, tries = 0, 0
    while done < ROUND:
        place = draws.places[start + done]
        draw(mixture, place)
        tries += 1
        point = Point(place[Z], place[T0], math.exp(place[X0]), place[X1], place[C])
        is_inside = clipped(work.prior, point) == point
        if is_inside or tries > 100 * ROUND:
            log_density = math.log(density(mixture, place, draws.shares[done]))
            value = place[X0] - cost(score(tables, work, point)) / 2 - log_density if is_inside else -math.inf
            draws.log_weights[start + done] = value if value > -1e300 else -1e300
            done += 1
    for i in range(start, start + ROUND):
        draws.log_weights[i] += math.log(ROUND / tries)


@kernel
def _weigh(log_weights: Floats, power: float, weights: Floats) -> float:
    """Return the effective number of draws under a power of their weights, and fill `weights` to that sum."""
    peak, total, squares = -math.inf, 0.0, 0.0
    for value in log_weights:
        peak = max(peak, value)
    for i in range(len(log_weights)):
        weights[i] = math.exp(power * (log_weights[i] - peak))
        total, squares = total + weights[i], squares + weights[i] ** 2
    for i in range(len(log_weights)):
        weights[i] *= total / squares
    return total**2 / squares


@entry_point
def _sample(tables: Tables, work: Work, mixture: Mixture, starts: Floats, draws: Draws, seed: int) -> int:
    """Return the number of draws made. `starts` has a point and a width in z for each component."""
    tables, work = by_reference(tables), by_reference(work)
    np.random.seed(seed)  # noqa: NPY002 (numba's own generator, one for each thread)
    for one in range(len(starts)):
        _shape(tables, work, point_from(starts[one]), starts[one, PARAMETERS], mixture, one)
        if one < len(OFFSETS):
            _shift(mixture, one)
    prepare(mixture)
    count = 0
    for rounds in range(MAX_ROUNDS):
        _round(tables, work, mixture, draws, count)
        start, count, power = count, count + ROUND, 1.0
        effective = _weigh(draws.log_weights[:count], 1.0, draws.weights)
        if effective >= ENOUGH:
            break
        while _weigh(draws.log_weights[start:count], power, draws.weights) < LEAST_DRAWS and power > 1e-6:
            power *= 0.7
        adapt(mixture, draws.places[start:count], draws.weights[:ROUND], draws.shares)
        if effective < POOR * count and rounds < MAX_RESTARTS:
            count = 0
    return count


def sample(objective: Objective, index: int, seed: int) -> Posterior:
    """Return weighted draws of (z, t0, x0, x1, c) for an object whose fit is ok."""
    objective.select(index)
    minima, room = objective.fits.minima, ROUND * MAX_ROUNDS
    starts, weights = _first_components(objective, index)
    mixture = new_mixture(len(starts), free_z=minima.scan_rows[index] > 0)
    mixture.weight[:] = weights
    draws = Draws(
        np.empty((room, PARAMETERS)), np.empty(room), np.empty((ROUND, len(starts))), np.empty(room)
    )
    count = _sample(objective.tables, objective.work, mixture, starts, draws, seed % 2**32)
    samples, log_weights = draws.places[:count], draws.log_weights[:count]
    samples[:, X0] = np.exp(samples[:, X0])
    weights = np.exp(log_weights - log_weights.max())
    return Posterior(
        best=minima.parameters[index],
        best_log_likelihood=-objective.cost(minima.parameters[index]) / 2,
        samples=samples,
        weights=weights / weights.sum(),
        log_evidence=log_weights.max() + math.log(weights.mean()) - minima.log_prior_volume[index],
        log_evidence_err=weights.std() / weights.mean() / math.sqrt(count),
    )
