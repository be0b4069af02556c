"""The Ia population: stretch, intrinsic colour and host dust, as in Brout & Scolnic (2021)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from sncat.arrays import Bools, Floats

Pair = tuple[float, float]
Stretch = tuple[float, float, float]  # the mode of x1, and its Gaussian width below and above

X1_RANGE, C_RANGE = (-3.5, 3.0), (-0.4, 1.0)
LOWEST_RV = 0.5
MASS_STEP_AT = 10.0  # log10 of solar masses


class IaDraws(NamedTuple):
    """What each supernova is like. `c` includes `host_ebv`, and `grey` is in magnitudes."""

    massive_host: Bools
    x1: Floats
    c: Floats
    host_ebv: Floats
    host_rv: Floats
    intrinsic_beta: Floats
    grey: Floats


@dataclass(frozen=True, kw_only=True)
class IaPopulation:
    """The fields are the options of `simulate`. Without `host_rv`, dust dims as beta says."""

    ia_magnitude: float
    alpha: float
    beta: float
    beta_scatter: float
    scatter: float
    mass_step: float
    x1: Stretch
    colour: Pair
    host_ebv: float
    host_rv: Pair | None
    massive_x1: Stretch
    massive_ebv: float
    massive_rv: Pair | None

    def draw(self, massive_host: Bools, random: Generator) -> IaDraws:
        count = len(massive_host)
        ebv = self._mean_ebv(massive_host) * random.standard_exponential(count)
        rank = random.random(count)
        x1 = np.where(massive_host, *(two_sided(rank, *x1, X1_RANGE) for x1 in (self.massive_x1, self.x1)))
        c = np.clip(random.normal(*self.colour, count) + ebv, *C_RANGE)
        grey = random.normal(0, self.scatter, count)
        (extra,) = random.spawn(1)
        beta = extra.normal(self.beta, self.beta_scatter, count)
        r_v = self._r_v(massive_host, extra.random(count)) if self.host_rv else beta - 1
        return IaDraws(massive_host, x1, c, ebv, r_v, beta, grey)

    def magnitude(self, draws: IaDraws) -> Floats:
        """Return the peak absolute B magnitude, host dust included."""
        colour = draws.intrinsic_beta * (draws.c - draws.host_ebv) + (draws.host_rv + 1) * draws.host_ebv
        step = self.mass_step * np.where(draws.massive_host, -0.5, 0.5)
        return self.ia_magnitude - self.alpha * draws.x1 + colour + step + draws.grey

    def usual_dust(self, c: Floats) -> tuple[Floats, float]:
        """Return the E(B-V) that a straight line predicts from c, and the usual R_V, in any host."""
        ebv, (mean, sigma) = (self.host_ebv + self.massive_ebv) / 2, self.colour
        r_v = np.mean(self._r_v(np.array([False, True]), np.full(2, 0.5)))
        return ebv + ebv**2 / (ebv**2 + sigma**2 + 1e-12) * (c - mean - ebv), float(r_v)

    def log_density(self, draws: IaDraws) -> Floats:
        """Return ln p(x1, c, E(B-V) | host mass), to within a constant."""
        (mean, sigma), mean_ebv = self.colour, self._mean_ebv(draws.massive_host)
        stretch = (_log_two_sided(draws.x1, *x1) for x1 in (self.massive_x1, self.x1))
        colour = -0.5 * ((draws.c - draws.host_ebv - mean) / sigma) ** 2 - np.log(sigma)
        return np.where(draws.massive_host, *stretch) + colour - draws.host_ebv / mean_ebv - np.log(mean_ebv)

    def moved_to(self, other: "IaPopulation", draws: IaDraws) -> IaDraws:
        """Return the draws with the R_V, beta and grey offset that have the same ranks in `other`."""
        mean, sigma, below = self._rv_law(draws.massive_host)
        rank = (ndtr((draws.host_rv - mean) / sigma) - below) / (1 - below)
        return draws._replace(
            host_rv=other._r_v(draws.massive_host, rank),
            intrinsic_beta=other.beta
            + (draws.intrinsic_beta - self.beta) * other.beta_scatter / self.beta_scatter,
            grey=draws.grey * other.scatter / self.scatter,
        )

    def _mean_ebv(self, massive_host: Bools) -> Floats:
        return np.where(massive_host, self.massive_ebv, self.host_ebv)

    def _rv_law(self, massive_host: Bools) -> tuple[Floats, Floats, Floats]:
        """Return the mean and width of each host's Gaussian, and its share below `LOWEST_RV`."""
        mean, sigma = np.array([self.host_rv, self.massive_rv], float).T
        host = massive_host.astype(int)
        return mean[host], sigma[host], ndtr((LOWEST_RV - mean) / np.maximum(sigma, 1e-9))[host]

    def _r_v(self, massive_host: Bools, rank: Floats) -> Floats:
        mean, sigma, below = self._rv_law(massive_host)
        return mean + sigma * ndtri(np.clip(below + rank * (1 - below), 1e-12, 1 - 1e-12))


def two_sided(rank: Floats, mode: float, below: float, above: float, limits: Pair) -> Floats:
    """Return quantiles of a Gaussian that has a different width on each side, and ends at the limits."""
    from scipy.integrate import cumulative_trapezoid

    grid = np.linspace(max(limits[0], mode - 6 * below), min(limits[1], mode + 6 * above), 1001)
    density = np.exp(-0.5 * ((grid - mode) / np.maximum(np.where(grid < mode, below, above), 1e-12)) ** 2)
    cumulative = cumulative_trapezoid(density, initial=0)
    return np.interp(rank * cumulative[-1], cumulative, grid)


def _log_two_sided(x1: Floats, mode: float, below: float, above: float) -> Floats:
    low, high = X1_RANGE
    area = below * (0.5 - ndtr((low - mode) / below)) + above * (ndtr((high - mode) / above) - 0.5)
    return -0.5 * ((x1 - mode) / np.where(x1 < mode, below, above)) ** 2 - np.log(area)
