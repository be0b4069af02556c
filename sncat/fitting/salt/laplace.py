"""The integral over t0, x0, x1 and c at one redshift, by Laplace's method with the bounds allowed for."""

import math
from typing import NamedTuple

from sncat.arrays import Floats
from sncat.fitting.compiling import kernel
from sncat.fitting.salt.solver import factorise, standard_error
from sncat.fitting.salt.state import (
    DATA,
    LOWER,
    MEAN,
    PARAMETERS,
    PRECISION,
    T0,
    UPPER,
    X1,
    C,
    Solution,
    Work,
    Z,
    cost,
)

ROOT_TWO, ROOT_TWO_PI = math.sqrt(2), math.sqrt(2 * math.pi)


class Marginal(NamedTuple):
    """ln of the integral of exp(-cost / 2), and the means of x1 and c under it."""

    log_mass: float
    x1: float
    c: float


@kernel
def _between(low: float, high: float) -> float:
    """Return the standard normal's mass between two points."""
    if low > 0:
        low, high = -high, -low
    return 0.5 * (math.erfc(-high / ROOT_TWO) - math.erfc(-low / ROOT_TWO))


@kernel
def _truncated(low: float, high: float) -> tuple[float, float]:
    """Return ln(mass) and the mean of a standard normal between two points, its highest point scaled to 1."""
    nearest = min(max(0.0, low), high)
    if abs(nearest) > 20:
        return -math.log(abs(nearest) * ROOT_TWO_PI), nearest + 1 / nearest
    mass = max(_between(low, high), 1e-300)
    mean = (math.exp(-0.5 * low**2) - math.exp(-0.5 * high**2)) / (ROOT_TWO_PI * mass)
    return math.log(mass) + 0.5 * nearest**2, mean


@kernel
def factorise_at_fixed_z(work: Work) -> None:
    """Factorise the last descent's system, so that no direction is much wider than its bounds."""
    for k in range(T0, PARAMETERS):
        work.system[k, k] += 1 / (work.prior[UPPER, k] - work.prior[LOWER, k]) ** 2
    factorise(work.system, work.factor, 1 << Z, 0.0)


@kernel
def marginalise(work: Work, solution: Solution) -> Marginal:
    """Integrate around the solution of the last descent."""
    factorise_at_fixed_z(work)
    log_mass, x1, c = -0.5 * cost(solution), 0.0, 0.0
    for k in range(T0, PARAMETERS):
        sigma, value = standard_error(work.factor, k), solution.point[k]
        low, high, downhill = work.prior[LOWER, k], work.prior[UPPER, k], work.system[DATA, k]
        is_pinned = (value <= low and downhill < 0) or (value >= high and downhill > 0)
        centre = value + downhill * sigma**2 if is_pinned else value
        log_share, shift = _truncated((low - centre) / sigma, (high - centre) / sigma)
        log_mass += log_share + math.log(ROOT_TWO_PI / work.factor[k, k])
        mean = min(max(centre + sigma * shift, low), high)
        x1, c = mean if k == X1 else x1, mean if k == C else c
    return Marginal(log_mass, x1, c)


@kernel
def log_prior_volume(prior: Floats) -> float:
    """Return ln of the integral of exp(-penalty / 2) within the bounds."""
    total = 0.0
    for k in range(PARAMETERS):
        low, high, scale = (
            prior[LOWER, k] - prior[MEAN, k],
            prior[UPPER, k] - prior[MEAN, k],
            math.sqrt(prior[PRECISION, k]),
        )
        if high > low and scale > 0:
            log_share, _ = _truncated(low * scale, high * scale)
            total += log_share - 0.5 * (scale * min(max(0.0, low), high)) ** 2 + math.log(ROOT_TWO_PI / scale)
        elif high > low:
            total += math.log(high - low)
    return total
