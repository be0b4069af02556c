"""How well a young curve fits the population of Ia, summed over every redshift, stretch, colour and phase.

A SALT fit needs five points in two bands, and its best fit of a few says little. This sum needs one point.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sncat.arrays import Floats, Singles
from sncat.cosmology.distances import Cosmology, distance_modulus
from sncat.curves import Curves
from sncat.fitting.compiling import cached_njit
from sncat.fitting.events import keep_rows
from sncat.learning.ages import OLDEST, first_detection, owners
from sncat.learning.descriptors import IA_MAGNITUDE, STANDARDISING, Named
from sncat.learning.young import SCATTER, SEEN

DRAWS, REDSHIFTS = 2400, (0.005, 1.2)
STEP = 0.5
DAYS = np.arange(-22, 76, STEP)  # observer's days from the peak
PHASES = 42  # a curve's first point is tried on each of this many days from DAYS[0]
EARLIEST = 10.0  # days before the first detection; an earlier sighting is probably noise
BRIGHTER, FAINTER = 3.5, 0.7  # mag; a model counts if its peak is this near the curve's brightest point
GREY, BY_BAND = 0.15, 0.03  # mag; how far a Ia lies from its model, in all bands and in each
# SALT's error on the early rise grows by this many mag a day, before this day.
RISE_ERROR, RISE_END = 0.035, -8.0
NEGLIGIBLE = 10.0  # in log likelihood
COLUMNS = ("log_z", "x1", "c", "phase", "phase_squared", "offset", "chi2", "log_evidence")


class Population(NamedTuple):
    """Model Ia, brightest first. `magnitudes` is (bands, DAYS, models); `parameters` has log z, x1 and c."""

    magnitudes: Singles
    peaks: Floats
    parameters: Floats


def ia_population(fluxes: Callable[[Curves, Floats], Floats], bands: int, mb_of_unit_x0: float) -> Population:
    """`fluxes` gives SALT's flux at each point, for rows of (z, t0, x0, x1, c)."""
    random = np.random.default_rng(0)
    z, x1 = np.geomspace(*REDSHIFTS, DRAWS), random.normal(0, 1.05, DRAWS)
    c = random.normal(-0.06, 0.05, DRAWS) + random.exponential(0.1, DRAWS)  # intrinsic, and the host's dust
    mb = IA_MAGNITUDE + distance_modulus(z, Cosmology()) - STANDARDISING[1] * x1 - STANDARDISING[2] * c
    points = len(DAYS) * bands
    mjd, band = np.tile(np.repeat(DAYS, bands), DRAWS), np.tile(np.arange(bands), DRAWS * len(DAYS))
    grid = Curves(points * np.arange(DRAWS + 1), mjd, band, mjd, mjd)
    flux = fluxes(grid, np.column_stack([z, 0 * z, 10 ** (-0.4 * (mb - mb_of_unit_x0)), x1, c]))
    flux = flux.reshape(DRAWS, len(DAYS), bands)
    brightest = np.maximum(flux.max(axis=(1, 2)), 1e-30)
    order = np.argsort(-brightest)
    magnitudes = -2.5 * np.log10(np.maximum(flux, 0.01 * brightest[:, None, None]))[order]
    return Population(
        np.ascontiguousarray(magnitudes.T, np.float32),
        -2.5 * np.log10(brightest[order]),
        np.column_stack([np.log(z), x1, c])[order],
    )


@np.errstate(all="ignore")
def of_ia_population(curves: Curves, population: Population) -> Named:
    """Return the evidence, and the posterior means of the model's parameters and of the chi2."""
    age = curves.mjd - first_detection(curves)[owners(curves)]
    curves = keep_rows(curves, (curves.flux > SEEN * curves.flux_err) & (age > -EARLIEST) & (age <= OLDEST))
    found, count = np.full((len(curves.offsets) - 1, len(COLUMNS)), np.nan), np.diff(curves.offsets)
    variance = (1.086 * curves.flux_err / curves.flux) ** 2 + SCATTER**2
    _sum_over_models(curves._replace(flux=-2.5 * np.log10(curves.flux), flux_err=variance), population, found)
    means = dict(zip(COLUMNS, found.T, strict=True))
    named = {name: means[name] for name in ("log_z", "x1", "c", "phase", "offset")} | {
        "log_phase_variance": np.log(means["phase_squared"] - means["phase"] ** 2 + 0.2),
        "log_chi2_per_point": np.log((means["chi2"] + 1) / (count + 1)),
        "chi2_excess": np.arcsinh((means["chi2"] - count) / np.sqrt(2 * count)),
        "evidence": np.arcsinh((means["log_evidence"] + count / 2 + 7) / 3),  # about 0 for a Ia
    }
    return {f"young_ia_{name}": values for name, values in named.items()}


@cached_njit(nogil=True, error_model="numpy")
def _sum_over_models(curves: Curves, population: Population, found: Floats) -> None:
    """Fill a row of `COLUMNS` for each curve, whose fluxes are magnitudes and whose errors are variances."""
    for index in range(len(found)):
        start, end = curves.offsets[index], curves.offsets[index + 1]
        if start == end:
            continue
        brightest = curves.flux[start:end].min()
        first = np.searchsorted(population.peaks, brightest - BRIGHTER)
        last = np.searchsorted(population.peaks, brightest + FAINTER)
        if first == last:
            continue
        chi2 = np.empty((PHASES, last - first), np.float32)
        offset, loss = np.empty_like(chi2), np.empty_like(chi2)
        for phase in range(PHASES):
            penalty = _compare(curves, index, population.magnitudes, first, phase, chi2[phase], offset[phase])
            for model in range(last - first):
                loss[phase, model] = (chi2[phase, model] + penalty) / 2
        _average(loss, chi2, offset, population.parameters[first:], found[index])


@cached_njit(nogil=True, error_model="numpy")
def _average(loss: Singles, chi2: Singles, offset: Singles, parameters: Floats, row: Floats) -> None:
    """Fill `COLUMNS` from (phases, models) arrays. `loss` is minus the log likelihood."""
    least, total = loss.min(), 0.0
    row[:] = 0
    for phase in range(PHASES):
        for model in range(loss.shape[1]):
            if loss[phase, model] < least + NEGLIGIBLE:
                weight, day = math.exp(least - loss[phase, model]), DAYS[0] + phase
                log_z, x1, c = parameters[model]
                fitted = np.float64(offset[phase, model]), np.float64(chi2[phase, model])
                total += weight
                for column, value in enumerate((log_z, x1, c, day, day**2, *fitted)):
                    row[column] += weight * value
    for column in range(len(row) - 1):
        row[column] /= total
    row[-1] = math.log(total / loss.size) - least


@cached_njit(nogil=True, error_model="numpy")
def _compare(
    curves: Curves, index: int, magnitudes: Singles, first: int, phase: int, chi2: Singles, offset: Singles
) -> float:
    """Fill each model's chi2 and best grey offset, with the first point on day `phase` of DAYS.

    The offsets of `GREY` and `BY_BAND` are integrated out. Return the log determinant to add to the chi2.
    """
    start, penalty = curves.offsets[index], 0.0
    weights, sums = np.zeros(len(magnitudes)), np.zeros((len(magnitudes), len(chi2)), np.float32)
    chi2[:], offset[:] = 0, 0
    for row in range(start, curves.offsets[index + 1]):
        place = min(round((phase + curves.mjd[row] - curves.mjd[start]) / STEP), len(DAYS) - 1)
        variance = curves.flux_err[row] + (RISE_ERROR * max(RISE_END - DAYS[place], 0.0)) ** 2
        penalty += math.log(variance / curves.flux_err[row])
        band, weight, seen = curves.band[row], np.float32(1 / variance), np.float32(curves.flux[row])
        weights[band] += weight
        models, band_sums = magnitudes[band, place, first:], sums[band]
        for model in range(len(chi2)):
            residual = seen - models[model]
            band_sums[model] += weight * residual
            chi2[model] += weight * residual * residual
    grey_weight = 0.0
    for band in range(len(weights)):
        kept = np.float32(1 / (1 + weights[band] * BY_BAND**2))
        grey_weight, penalty = grey_weight + kept * weights[band], penalty - math.log(kept)
        for model in range(len(chi2)):
            chi2[model] -= kept * np.float32(BY_BAND**2) * sums[band, model] * sums[band, model]
            offset[model] += kept * sums[band, model]
    gain = np.float32(1 / (grey_weight + GREY**-2))
    for model in range(len(chi2)):
        chi2[model] -= gain * offset[model] * offset[model]
        offset[model] *= gain
    return penalty + math.log(1 + grey_weight * GREY**2)
