"""What every kind of cosmology fit stores."""

from collections.abc import Mapping, Sequence, Sized
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sncat.arrays import Bools, Columns, Floats
from sncat.cosmology.budget import error_budget
from sncat.cosmology.hubble import HubbleFit
from sncat.cosmology.posterior import posterior
from sncat.cosmology.solver import Model
from sncat.jobs.cosmology.options import Cosmology
from sncat.runs.output import Output
from sncat.schema.cosmology import (
    COSMOLOGY_CONTOURS,
    COSMOLOGY_FITS,
    COSMOLOGY_SAMPLES,
    ERROR_BUDGET,
    HUBBLE_POINTS,
)

POINTS_A_PART = 262_144
SKEW = 0.3  # how far, in errors, a percentile may lie from where a Gaussian has it


class Result(NamedTuple):
    """`errors` says what the errors include. The summary shows those `counts` that are not zero.

    `systematics` names the last of the points' modes.
    """

    hubble: HubbleFit
    errors: str
    counts: Mapping[str, Any]
    kind: str = "measurement"
    trials: Sequence[int] = (0,)
    systematics: Sequence[str] = ()


def errors_label(systematics: Sized, *, has_matrix: bool = False) -> str:
    if count := len(systematics):
        base = "imported covariance" if has_matrix else "statistical"
        return f"{base} and {count} systematic{'s' * (count > 1)}"
    return "imported covariance" if has_matrix else "statistical only"


def write_fit(output: Output, options: Cosmology, model: Model, result: Result) -> None:
    hubble, fit, free = result.hubble, result.hubble.fit, model.free
    drawn = posterior(hubble.likelihood, model, fit)
    percentiles = np.full((3, *fit.values.shape), np.nan)
    percentiles[:, 0] = np.transpose(
        [drawn.percentiles(at, [0.1587, 0.5, 0.8413]) for at in range(len(free))]
    )
    columns = hubble.comparisons | dict(zip(("p16", "p50", "p84"), percentiles, strict=True))
    columns |= {
        "value": fit.values,
        "error": fit.errors,
        "at_bound": fit.at_bound,
        "is_blinded": options.blind,
    }
    output.write(COSMOLOGY_FITS, _rows(options, result, free, columns))
    if hubble.nuisance:
        value, error = np.transpose(list(hubble.nuisance.values()))
        nuisance = {"value": value, "error": error, "is_blinded": False}
        output.write(COSMOLOGY_FITS, _rows(options, result, list(hubble.nuisance), nuisance))
    for one, other, x, y, credibility in drawn.contours():
        names = {"x_parameter": [free[one]] * len(x), "y_parameter": [free[other]] * len(x)}
        output.write(COSMOLOGY_CONTOURS, names | {"x": x, "y": y, "credibility": credibility})
    output.write(
        COSMOLOGY_SAMPLES, {"chi2": drawn.chi2} | dict(zip(free, drawn.samples.T.copy(), strict=True))
    )
    points = hubble.points
    for first in range(0, len(points.get("z", ())), POINTS_A_PART):
        some = {name: column[first : first + POINTS_A_PART] for name, column in points.items()}
        modes = some["modes"]
        offsets = np.arange(len(modes) + 1, dtype=np.int32) * modes.shape[1]
        output.write(HUBBLE_POINTS, some | {"modes": pa.ListArray.from_arrays(offsets, modes.ravel())})
    if result.systematics:
        output.write(ERROR_BUDGET, _budget(result, free))

    output.report(kind=result.kind + " (blinded)" * options.blind)
    sides = np.abs(percentiles[[0, 2], 0] - fit.values[0]) / fit.errors[0]
    is_skewed = np.abs(sides - 1).max(axis=0) > SKEW
    if len(fit.values) == 1:  # medians and a best fit, mixed, would describe no model
        is_skewed[:] = is_skewed.any()
    for at, name in enumerate(free):
        own = fit.values[:, at], fit.errors[:, at], percentiles[:, 0, at], fit.at_bound[:, at]
        output.summary[name] = _estimate(*own, is_skewed=is_skewed[at])
    others = [f"BAO ({Path(options.bao).name})"] if options.bao else []
    others += [f"CMB ({options.cmb})"] * bool(options.cmb) + ["Cepheids"] * model.probes.has_calibrators
    if others:
        output.report(probes=" + ".join(["supernovae"] * bool(points) + others))
    if model.probes.has_calibrators:
        output.report(calibrators=np.sum(~np.isnan(points["cepheid_mu"])))
    output.report(
        errors=result.errors,
        chi2=f"{fit.chi2.mean():.2f}",
        degrees_of_freedom=round(hubble.ndof.mean()),
        **{name: count or None for name, count in result.counts.items()},
    )


def _estimate(value: Floats, error: Floats, percentiles: Floats, at_bound: Bools, *, is_skewed: bool) -> str:
    """Return the mean over trials. Where its error does not describe the posterior, the percentiles do."""
    p16, p50, p84 = percentiles
    form = ".4f" if error.mean() >= 1e-3 else ".5f"
    text = f"{value.mean():{form}} +- {error.mean():{form}}"
    bound = " (at a bound)" * bool(at_bound.any())
    if not is_skewed:
        return text + bound
    interval = f"not Gaussian: 68% lies from {p16:{form}} to {p84:{form}}"
    if len(value) > 1:
        return f"{text}{bound} ({interval})"
    median = f"{p50:{form}} +{p84 - p50:{form}} -{p50 - p16:{form}}"
    return f"{median} ({interval}; best fit {value[0]:{form}}){bound}"


def _budget(result: Result, free: list[str]) -> Columns:
    hubble, count = result.hubble, len(result.systematics)
    end = hubble.first_mode + hubble.points["modes"].shape[1]
    shift, error = error_budget(hubble.fit, np.arange(end - count, end))
    variance = hubble.fit.errors[0] ** 2
    error = np.vstack([error, np.sqrt(np.maximum(variance - np.sum(error**2, axis=0), 0))])
    rest = "imported covariance" if result.errors.startswith("imported") else "statistical"
    return {
        "parameter": free * (count + 1),
        "source": np.repeat([*result.systematics, rest], len(free)),
        "is_systematic": np.repeat(np.arange(count + 1) < count, len(free)),
        "shift": np.append(shift, np.full(len(free), np.nan)),
        "error": error.ravel(),
        "variance_share": (error**2 / variance).ravel(),
    }


def _rows(options: Cosmology, result: Result, names: list[str], columns: Columns) -> Columns:
    hubble = result.hubble
    per_trial = {
        "trial": np.array(result.trials),
        "chi2": hubble.fit.chi2,
        "ndof": hubble.ndof,
        "r2": hubble.r2,
    }
    columns = columns | {name: column[:, None] for name, column in per_trial.items()}
    columns |= {"parameter": names, "model": options.model, "kind": result.kind, "errors": result.errors}
    shape = len(result.trials), len(names)
    return {name: np.broadcast_to(column, shape).ravel() for name, column in columns.items()}
