"""How a measurement differs from the simulation that corrects it redshift bin by redshift bin."""

from typing import NamedTuple

import numpy as np

from sncat.arrays import Columns, Floats
from sncat.cosmology.calibration import in_range, take
from sncat.cosmology.comparison import CHANCE_GAP, NOISE, Weighted, mismatches
from sncat.cosmology.unbinned import DEFAULT_SCATTER, DEFAULT_TRIPP, Standardised, sample_of, tripp

LARGEST_SOURCE_GAP = 0.05  # in the share of the supernovae with one kind of redshift
LARGEST_SCATTER_RATIO, LARGEST_OUTLIER_SHARE = 1.6, 0.1
# The differences in a redshift bin's mean colour, and in its mean distance, that do no harm. In magnitudes.
COLOUR_TOLERANCE, DISTANCE_TOLERANCE = 0.02, 0.01
GAP_SIGMAS, FEWEST_COMPARED = 4.0, 10


class Kept(NamedTuple):
    """The kept supernovae of the data or the simulation, their fit, and the number of outliers cut.

    `optical` has their `usual_distances` from fits without the ultraviolet, or NaN, if that is checked.
    """

    objects: Columns
    fitted: Standardised
    outliers: int
    optical: Columns | None = None


def usual_distances(objects: Columns) -> Columns:
    """Return each supernova's `residual` and `variance` under the default alpha and beta."""
    return dict(zip(("residual", "variance"), tripp(sample_of(objects), DEFAULT_TRIPP), strict=True))


def differences(data: Kept, simulated: Kept) -> dict[str, str]:
    """Return, for each quantity in which the two differ too much, a phrase that says how."""
    ours, theirs = _quantities(data), _quantities(simulated)
    # A simulation may reach further than the data, since each bin has its own correction.
    within = in_range(theirs["z"], ours["z"])
    theirs = take(theirs, within | ~within.any())
    pairs = {"z": (Weighted(ours["z"], ours["weight"]), Weighted(theirs["z"], theirs["weight"]))}
    theirs["weight"] = _at_same_redshifts(theirs, ours)
    for name in (NOISE, "x1", "c"):
        pairs[name] = Weighted(ours[name], ours["weight"]), Weighted(theirs[name], theirs["weight"])
    if ours["weight"][ours["is_scored"]].any() and theirs["is_scored"].any():
        scored = take({name: ours[name] for name in ("z_bin", "p_ia", "weight")}, ours["is_scored"])
        weight = _at_same_redshifts(theirs, scored)
        pairs["p_ia"] = Weighted(scored["p_ia"], scored["weight"]), Weighted(theirs["p_ia"], weight)
    found = _sources(ours, theirs) | mismatches(pairs)

    scatter, expected = (Weighted(one["error"], one["weight"]).quantile(0.5) for one in (ours, theirs))
    if NOISE not in found and scatter / expected > LARGEST_SCATTER_RATIO + 3 / np.sqrt(pairs["z"][0].size):
        found["scatter"] = (
            f"scatter: the Hubble residuals are {scatter / expected:.1f} times the simulation's"
        )
    total = data.outliers + data.fitted.weight.sum()
    share = simulated.outliers / (simulated.outliers + simulated.fitted.weight.sum())
    if data.outliers > (share + LARGEST_OUTLIER_SHARE) * total + 3:
        found["outliers"] = f"outliers: {data.outliers / total:.1%} of the data, and {share:.1%} simulated"
    # A correction by redshift alone needs the right colours at each redshift, not only over all.
    if "c" not in found and (gap := _largest_gap(ours, theirs, "c", COLOUR_TOLERANCE)):
        found["c"] = f"c: its mean is {gap}"
    if data.optical and (gap := _largest_gap(ours, theirs, "shift", DISTANCE_TOLERANCE)):
        found["ultraviolet"] = f"the rest-frame ultraviolet: without it, distances change by {gap}"
    return found


def _quantities(kept: Kept) -> Columns:
    objects = kept.objects
    usual = usual_distances(objects)
    found = {name: objects[name] for name in ("z", "z_bin", "x1", "c", "p_ia", "is_scored", "source")}
    found["weight"] = objects["multiplicity"] * kept.fitted.weight + 1e-12
    found |= {NOISE: np.sqrt(usual["variance"]), "error": np.sqrt(kept.fitted.variance)}
    if kept.optical:
        limit = 3 * np.sqrt(kept.optical["variance"] + DEFAULT_SCATTER**2)  # so a failed fit decides nothing
        found["shift"] = np.clip(kept.optical["residual"] - usual["residual"], -limit, limit)
    return found


def _at_same_redshifts(simulated: Columns, data: Columns) -> Floats:
    """Return the simulation's weights, scaled in each redshift bin to the data's total."""
    bins = max(simulated["z_bin"].max(), data["z_bin"].max()) + 1
    wanted, held = (np.bincount(one["z_bin"], one["weight"], bins) for one in (data, simulated))
    return simulated["weight"] * (wanted + 1e-12)[simulated["z_bin"]] / held[simulated["z_bin"]]


def _sources(data: Columns, simulated: Columns) -> dict[str, str]:
    sizes = [Weighted(one["z"], one["weight"]).size for one in (data, simulated)]
    for source in sorted(set(data["source"])):
        ours, theirs = (
            np.average(one["source"] == source, weights=one["weight"]) for one in (data, simulated)
        )
        spread = 2 * np.sqrt(max(ours * (1 - ours), theirs * (1 - theirs)))
        if ours - theirs > LARGEST_SOURCE_GAP + CHANCE_GAP * spread * np.sqrt(np.sum(np.reciprocal(sizes))):
            shares = f"'{source}' for {ours:.0%} of the data, and {theirs:.0%} of the simulation"
            return {"z_source": f"the redshift source (z_source): {shares}"}
    return {}


def _largest_gap(data: Columns, simulated: Columns, name: str, tolerance: float) -> str | None:
    """Return words for the redshifts at which the means of a column differ most, if beyond the tolerance.

    Each bin is judged, and each bin with all above it. Supernovae count as they do in the Hubble diagram.
    """
    needed = ("z", "z_bin", "weight", "error", name)
    samples = [take({key: one[key] for key in needed}, np.isfinite(one[name])) for one in (data, simulated)]
    worst, words = GAP_SIGMAS, None
    for first in np.unique(samples[0]["z_bin"]):
        for last in (first, np.inf):
            rows = [(one["z_bin"] >= first) & (one["z_bin"] <= last) for one in samples]
            pair = [
                Weighted(one[name][at], one["weight"][at] / one["error"][at] ** 2)
                for one, at in zip(samples, rows, strict=True)
            ]
            if not all(len(one.values) and one.size >= FEWEST_COMPARED for one in pair):
                continue
            ours, theirs = (np.average(one.values, weights=one.weight) for one in pair)
            variance = max(float(np.cov(one.values, aweights=one.weight)) for one in pair)
            error = np.sqrt(variance * sum(1 / one.size for one in pair)) + 1e-6
            if (sigmas := (abs(ours - theirs) - tolerance) / error) > worst:
                z = samples[0]["z"][rows[0]]
                where = f"from z = {z.min():.2f} to {z.max():.2f}"
                worst, words = (
                    sigmas,
                    f"{ours:+.3f} mag in the data, and {theirs:+.3f} in the simulation, {where}",
                )
    return words
