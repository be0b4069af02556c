"""SALT fits of many objects: arrays in, named columns out."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from sncat.arrays import Bools, Columns, Floats
from sncat.curves import Curves
from sncat.fitting.events import keep_rows, time_range
from sncat.fitting.salt.density import Densities, densities
from sncat.fitting.salt.objects import Minima, fit_objects
from sncat.fitting.salt.problem import Problem, Redshifts, is_usable
from sncat.fitting.salt.search import COLUMNS, MAX_ROWS
from sncat.fitting.salt.state import (
    LOWER,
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
    new_work,
)
from sncat.fitting.salt.tables import MAX_REDSHIFT

MAGNITUDES = -2.5 / np.log(10)  # per unit of ln(flux)
BOUND_MARGIN = 1e-4  # share of the allowed range within which a parameter counts as on its bound


class SaltFits(NamedTuple):
    """`columns` are those of `salt_fits`; their values mean nothing where the status is not ok."""

    columns: Columns
    densities: Densities
    targets: Targets
    minima: Minima


def fit_salt(problem: Problem, curves: Curves, mwebv: Floats, redshifts: Redshifts) -> SaltFits:
    """Fit each object. A NaN in `mwebv` means no dust. No object's result depends on another's."""
    targets = problem.targets(curves, mwebv, redshifts)
    is_fixed = redshifts.error == 0
    minima = new_minima(targets, 1 if is_fixed.all() else MAX_ROWS)
    for fixed in np.unique(is_fixed):
        priors = np.where((is_fixed == fixed)[:, None, None], targets.priors, np.nan)
        windows, scans = problem.windows(is_fixed=fixed), None if fixed else minima.scans
        work = work_for(problem, targets)
        fit_objects(problem.tables, work, targets._replace(priors=priors), windows, minima, scans)
    return summarise(problem, targets, redshifts, minima)


def work_for(problem: Problem, targets: Targets) -> Work:
    """Return scratch space that holds any of these objects."""
    longest = np.diff(targets.curves.offsets).max(initial=0)
    return new_work(
        problem.tables,
        longest,
        model_errors=problem.settings.model_covariance,
        quick_scan=problem.settings.quick_scan,
    )


def new_minima(targets: Targets, scan_rows: int) -> Minima:
    count = len(targets.mwebv)
    return Minima(
        parameters=np.full((count, PARAMETERS), np.nan),
        chi2=np.full(count, np.nan),
        curvature=np.zeros((count, PARAMETERS, PARAMETERS)),
        is_used=np.zeros(len(targets.curves.mjd), bool),
        scans=np.zeros((count, scan_rows, COLUMNS)),
        scan_rows=np.zeros(count, np.int64),
        log_prior_volume=np.zeros(count),
    )


def summarise(problem: Problem, targets: Targets, redshifts: Redshifts, minima: Minima) -> SaltFits:
    """Turn minima into errors, statuses and the other columns."""
    is_fixed, best = redshifts.error == 0, minima.parameters
    with np.errstate(all="ignore"):
        covariance, per_z = _covariance(minima.curvature, is_fixed)
        if redshifts.spread is not None:
            shifts = np.where(np.arange(PARAMETERS) == Z, 1, per_z) * redshifts.spread[:, None]
            covariance += shifts[:, :, None] * shifts[:, None, :]
        errors = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
        per_x0 = MAGNITUDES / best[:, X0]
        columns: Columns = {"mb": problem.model.mb(best[:, X0]), "mb_err": -per_x0 * errors[:, X0]}
        for one, name in enumerate(Point._fields):
            columns[name], columns[f"{name}_err"] = best[:, one], errors[:, one]
        for (one, name), (other, other_name) in combinations(enumerate(Point._fields), 2):
            columns[f"cov_{name}_{other_name}"] = covariance[:, one, other]
        for name, other in (("cov_mb_x1", X1), ("cov_mb_c", C), ("cov_z_mb", Z)):
            columns[name] = per_x0 * covariance[:, X0, other] + 0.0  # adding 0 turns -0 into 0
        columns |= {"dmb_dz": per_x0 * per_z[:, X0], "dx1_dz": per_z[:, X1], "dc_dz": per_z[:, C]}
        found, summaries = densities(minima)
    columns |= summaries | _coverage(targets.curves, minima, len(problem.bands))
    columns["chi2"], columns["ndof"] = minima.chi2, columns["n_obs"] - PARAMETERS + is_fixed
    columns["at_bound"] = _at_bound(best, targets.priors)
    reasons = {
        "no observations": np.diff(targets.curves.offsets) == 0,
        "no redshift": np.isnan(redshifts.value),
        "no redshift error": ~(redshifts.error >= 0),
        "redshift of 0": is_fixed & (redshifts.value == 0),
        f"redshift outside 0 to {MAX_REDSHIFT:g}": ~is_usable(redshifts),
        "too few points within the model": columns["ndof"] < 0,
        "fewer than two bands within the model": columns.pop("n_bands") < 2,
        "no positive flux": (best[:, X0] <= 0) | (columns["snr_max"] <= 0),
        "the data do not constrain the fit": ~np.isfinite(errors.sum(axis=1) + minima.chi2),
    }
    columns["status"] = np.select(list(reasons.values()), list(reasons), "ok")
    return SaltFits(columns, found, targets, minima)


def record(minima: Minima, index: int, parameters: Floats, covariance: Floats, chi2: float) -> None:
    """Enter another engine's solution. Its `covariance` is of all five parameters, or of all but z."""
    free, errors = slice(-len(covariance), None), np.sqrt(np.diag(covariance))
    scales = np.outer(errors, errors)
    minima.curvature[index] = np.nan  # which leaves the slopes with a fixed redshift unknown
    minima.curvature[index, free, free] = np.linalg.inv(covariance / scales) / scales
    minima.curvature[index] = np.tril(minima.curvature[index])
    minima.parameters[index], minima.chi2[index] = parameters, chi2


def _covariance(curvature: Floats, is_fixed: Bools) -> tuple[Floats, Floats]:
    """Return the covariances, NaN where singular, and d(parameter)/dz where z is fixed."""
    matrix = curvature + np.tril(curvature, -1).transpose(0, 2, 1)
    coupling = matrix[:, :, Z].copy()
    matrix[is_fixed, Z, :] = matrix[is_fixed, :, Z] = 0
    matrix[is_fixed, Z, Z] = 1
    scale = np.diagonal(matrix, axis1=1, axis2=2) ** -0.5
    scales = scale[:, :, None] * scale[:, None, :]
    matrix *= scales
    is_singular = ~(np.linalg.det(matrix) > 1e-13)
    matrix[is_singular] = np.eye(PARAMETERS)
    covariance = np.linalg.inv(matrix) * scales
    covariance[is_singular] = np.nan
    covariance[is_fixed, Z, Z] = 0
    per_z = -(covariance * coupling[:, None, :]).sum(axis=2)
    return covariance, np.where(is_fixed[:, None], per_z, np.nan)


def _at_bound(best: Floats, priors: Floats) -> Bools:
    low, high = priors[:, LOWER], priors[:, UPPER]
    margin = BOUND_MARGIN * (high - low)
    margin[:, X0] = BOUND_MARGIN * best[:, X0]  # x0's range spans many decades
    return np.logical_or.reduce((best < low + margin) | (best > high - margin), axis=1)


def _coverage(curves: Curves, minima: Minima, band_count: int) -> Columns:
    """Return what the usual quality cuts ask of the points used."""
    count = len(minima.chi2)
    kept = keep_rows(curves, minima.is_used)
    curve = np.repeat(np.arange(count) * band_count, np.diff(kept.offsets)) + kept.band
    snr = np.full((count, band_count), -np.inf)
    np.maximum.at(snr.ravel(), curve, kept.flux / kept.flux_err)
    first, last = (np.array(time_range(kept)) - minima.parameters[:, T0]) / (1 + minima.parameters[:, Z])
    return {
        "n_obs": np.diff(kept.offsets),
        "n_bands": (snr > -np.inf).sum(axis=1),
        "n_bands_snr5": (snr > 5).sum(axis=1),
        "snr_max": snr.max(axis=1),
        "first_phase": first,
        "last_phase": last,
    }
