"""What a simulation, analysed as if it were data, shows of a measurement: bias, contamination, response."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sncat.arrays import Bools, Columns, Floats, Ints
from sncat.cosmology.models import IA_MAGNITUDE
from sncat.cosmology.unbinned import Standardised, outliers, sample_of, standardise_in_bins

FEWEST_IN_A_BIN = 3
LEAST_RESPONSE = 0.25
# Under BEAMS, a far object with a lower p_ia is an ordinary contaminant, which its weight takes care of.
LIKELY_IA = 0.9
FOLLOW_UP_WIDTHS = (0.15, 1.5)  # mag
LEAST_EVIDENCE = 4.0  # the gain in ln(likelihood) that shows a follow-up to depend on brightness
LEAST_CHANCE = 1e-3  # of a spectrum, over the greatest; rarer supernovae tell nothing


class Calibration(NamedTuple):
    """`magnitudes` has the columns of `absolute_magnitudes`, for the bins that hold enough objects.

    `contamination_variance` is for every bin. Only BEAMS has `contaminants`: the mean and the scatter of
    the non-Ia's residuals. `fitted` is the fit of the kept objects, less the outliers.
    """

    magnitudes: Columns
    contamination_variance: Floats
    contaminants: Floats | None
    fitted: Standardised
    is_outlier: Bools


class Candidates(NamedTuple):
    """Simulated objects that pass the cuts. Residuals and variances are from a fit of the true Ia."""

    z_bin: Ints
    is_ia: Bools
    is_kept: Bools
    residual: Floats
    variance: Floats
    multiplicity: Floats


def take(objects: Columns, rows: Bools) -> Columns:
    if rows.all():
        return dict(objects)
    return {
        name: one[rows] if isinstance(one, np.ndarray) else one.filter(rows) for name, one in objects.items()
    }


def in_range(z: Floats, observed: Floats) -> Bools:
    """Mark the redshifts that lie within the range that the `observed` ones were drawn from."""
    margin = np.ptp(observed) / len(observed) + 0.005
    return (z > observed.min() - margin) & (z < observed.max() + margin)


def kept_outliers(objects: Columns, bins: int, fixed: Mapping[str, float], *, beams: bool) -> Bools:
    """Mark the outliers among the objects that the rule keeps, in data and simulation alike."""
    among = objects["is_kept"] & (objects["p_ia"] > LIKELY_IA if beams else True)
    return outliers(sample_of(objects), among, objects["z_bin"], bins, fixed) if among.any() else among


def follow_up_counts(simulated: Columns, typed: Columns) -> Floats:
    """Return what each simulated Ia counts for, in a sample like the data's spectroscopically `typed` Ia.

    The chance of a spectrum is 1 / (1 + exp((m - m0) / width)), with m0 and the width fitted to the data's
    apparent magnitudes. Their redshifts set only the range, so the fit learns no mu(z).
    """
    from scipy.optimize import minimize

    is_near = in_range(simulated["z"], typed["z"])
    if not is_near.any():
        return np.zeros(len(is_near))
    # About the AB magnitude at peak, in the band that sees the rest-frame B.
    drawn, seen = (one["mb"] - 2.5 * np.log10(1 + one["z"]) for one in (simulated, typed))
    # A stray magnitude must not set the width.
    drawn, seen = drawn[is_near], np.minimum(seen, np.quantile(seen, 0.99))

    def log_chance(magnitude: Floats, curve: Floats) -> Floats:
        return -np.logaddexp(0, (magnitude - curve[0]) / curve[1])

    def loss(curve: Floats) -> float:
        log_mean = np.log(np.exp(log_chance(drawn, curve)).mean())
        return float(len(seen) * log_mean - log_chance(seen, curve).sum())

    bounds = [(drawn.min(), drawn.max() + 2), FOLLOW_UP_WIDTHS]
    best = minimize(loss, np.clip([np.quantile(seen, 0.7), 0.4], *np.transpose(bounds)), bounds=bounds)
    chance = np.zeros(len(is_near))
    chance[is_near] = np.exp(log_chance(drawn, best.x)) if best.fun < -LEAST_EVIDENCE else 1
    chance[chance < LEAST_CHANCE * chance.max()] = 0
    return chance * chance.sum() / np.sum(chance**2)  # which sum to the effective number


def calibrate(objects: Columns, bins: int, fixed: Mapping[str, float], *, beams: bool) -> Calibration:
    """Fit the kept objects with a free offset in each bin. The offsets are the bias of the whole analysis.

    `objects` pass the cuts, and have the `MEASURED` columns, p_ia, is_ia, is_kept, simulated_residual and
    multiplicity.
    """
    is_outlier = kept_outliers(objects, bins, fixed, beams=beams)
    true_ia = sample_of(objects)._replace(p_ia=1.0 * (objects["is_ia"] & ~is_outlier))
    ia = standardise_in_bins(true_ia, objects["z_bin"], bins, fixed)
    candidates = Candidates(
        objects["z_bin"],
        objects["is_ia"],
        objects["is_kept"],
        ia.residual,
        ia.variance,
        objects["multiplicity"],
    )
    objects = objects | {"residual": ia.residual, "variance": ia.variance}
    kept = take(objects, candidates.is_kept & ~is_outlier)
    fitted, added, contaminants = _fit(kept, bins, fixed, beams)
    # The cut on outliers moves with the diagram, so it holds back no part of a shift.
    uncut = _fit(take(objects, candidates.is_kept), bins, fixed, beams)[0] if is_outlier.any() else fitted

    def total(values: Floats) -> Floats:
        return np.bincount(kept["z_bin"], kept["multiplicity"] * values, bins).astype(float)

    weight, ia_weight = fitted.weight / fitted.variance, kept["is_ia"] / fitted.variance
    with np.errstate(invalid="ignore", divide="ignore"):
        n = np.nan_to_num(total(fitted.weight) ** 2 / total(kept["multiplicity"] * fitted.weight))
        magnitudes: Columns = {
            "z_bin": np.arange(bins, dtype=np.int32),
            "absolute_magnitude": IA_MAGNITUDE + fitted.offsets,
            "error": np.sqrt(total(kept["multiplicity"] * weight)) / total(weight),
            "n": np.round(n),
            "contamination_variance": added,
            "ia_offset": total(ia_weight * fitted.residual) / np.maximum(total(ia_weight), 1e-9),
            "response": response(candidates, uncut, bins),
            "simulated_residual": total(weight * kept["simulated_residual"]) / total(weight),
        }
    return Calibration(take(magnitudes, n > FEWEST_IN_A_BIN - 1e-9), added, contaminants, fitted, is_outlier)


def _fit(
    kept: Columns, bins: int, fixed: Mapping[str, float], beams: bool
) -> tuple[Standardised, Floats, Floats | None]:
    """Return the fit, the variance that contaminants add in each bin, and BEAMS's model of them."""
    z_bin, is_other, residual = kept["z_bin"], ~kept["is_ia"], kept["residual"]
    if beams:
        contaminants, added = _contaminants(residual, kept["p_ia"] * is_other), np.zeros(bins)
    else:
        excess = np.bincount(z_bin, is_other * (residual**2 - kept["variance"]), bins)
        contaminants, added = None, np.maximum(excess, 0) / np.maximum(np.bincount(z_bin, minlength=bins), 1)
    sample = sample_of(kept | {"var_mb": kept["var_mb"] + added[z_bin]}, contaminants=contaminants)
    return standardise_in_bins(sample, z_bin, bins, fixed), added, contaminants


def _contaminants(residual: Floats, weight: Floats) -> Floats:
    """Return the weighted mean and scatter, with one more object of 0 +- 1 mag in case there are none."""
    mean = weight @ residual / (weight.sum() + 1)
    return np.array([mean, np.sqrt((weight @ (residual - mean) ** 2 + 1) / (weight.sum() + 1))])


def response(candidates: Candidates, fitted: Standardised, bins: int) -> Floats:
    """Return d(fitted offset) / d(true mu) in each redshift bin.

    A classifier that has learnt how bright a Ia is keeps what looks right in its own cosmology, so this is
    below 1. Moving a Gaussian population is the same as weighting each member by residual / variance, so
    the response is the fit's reaction to those weights.
    """
    z_bin, is_ia, is_kept, residual, variance, multiplicity = candidates

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(z_bin, values, bins)[z_bin]

    with np.errstate(invalid="ignore", divide="ignore"):
        # Scaled so that all of a bin's Ia have a response of 1, even where their errors are not quite right.
        of_ia = residual / variance * total(is_ia / variance) / total(is_ia * (residual / variance) ** 2)
        others = total(1.0 * ~is_ia)
        offset = residual - total(~is_ia * residual) / others
        of_others = offset / np.maximum(total(~is_ia * offset**2) / others, variance)
        reweighting = np.where(is_ia, of_ia, of_others)[is_kept]
        own_bin, weight = z_bin[is_kept], multiplicity[is_kept] * fitted.weight / fitted.variance
        mean = np.bincount(own_bin, weight * residual[is_kept], bins) / np.bincount(own_bin, weight, bins)
        moved = np.bincount(own_bin, weight * (residual[is_kept] - mean[own_bin]) * reweighting, bins)
        lost = (1 - fitted.weight) * fitted.residual**2 / fitted.variance
        found = moved / np.bincount(own_bin, weight * (1 - lost), bins)
    return np.clip(np.nan_to_num(found, nan=1.0), LEAST_RESPONSE, 1)
