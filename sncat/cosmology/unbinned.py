"""The fit of single supernovae, with alpha, beta, the host-mass step, intrinsic scatter and BEAMS.

As in SNANA's SALT2mu, alpha and beta minimise chi2 with errors that depend on them, and the intrinsic
scatter makes chi2 equal its degrees of freedom. Each round fixes the weights and solves for the rest.
The supernovae are taken a block at a time, so that no matrix has a row for each.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import starmap
from typing import NamedTuple

import numpy as np

from sncat.arrays import Bools, Columns, Floats, Ints, blocks
from sncat.cosmology.likelihood import Diagram, Likelihood, Nodes, compress_pieces
from sncat.cosmology.models import IA_MAGNITUDE, NUISANCE_BOUNDS
from sncat.cosmology.screening import is_outlier
from sncat.cosmology.solver import NO_FREE_PARAMETER, Fit, Model, solve

DEFAULT_TRIPP = {"alpha": 0.14, "beta": 3.1, "gamma": 0.0}
DEFAULT_SCATTER = 0.1
# With fewer supernovae than this, a coefficient or the scatter keeps its default.
FEWEST = 10
# So does a coefficient whose error would be larger than this, which is about its range among published fits.
LARGEST_ERRORS = {"alpha": 0.05, "beta": 0.5}
MAX_ROUNDS = 100
COVARIANCES = ("var_mb", "var_x1", "var_c", "cov_mb_x1", "cov_mb_c", "cov_x1_c")
# The columns of `selection_objects` that a fit in redshift bins needs.
MEASURED = ("z", "z_bin", "mu_fiducial", "mb", "correction", "x1", "c", "host_step", *COVARIANCES)


class Sample(NamedTuple):
    """One value per supernova, as in `selection_objects`.

    `excess` is mb less the absolute magnitude and the fiducial mu. Each `group` has its own intrinsic
    scatter. Where `p_ia` is below 1, BEAMS weighs the Ia against contaminants with the given residuals.
    `response` is the fraction of a change in the true mu that appears in its measured mu.
    `multiplicity` is 1, except in a simulation that is weighted to resemble the data.
    """

    z: Floats
    excess: Floats
    x1: Floats
    c: Floats
    host_step: Floats
    var_mb: Floats
    var_x1: Floats
    var_c: Floats
    cov_mb_x1: Floats
    cov_mb_c: Floats
    cov_x1_c: Floats
    group: Ints
    p_ia: Floats
    contaminant_mean: Floats
    contaminant_sd: Floats
    response: Floats
    multiplicity: Floats

    def blocks(self) -> Iterator[tuple[slice, "Sample"]]:
        return ((rows, Sample._make(column[rows] for column in self)) for rows in blocks(len(self.z)))


@dataclass(frozen=True)
class Matrix:
    """[supernova, column], whose rows are computed when it is indexed. Whole, it might take gigabytes."""

    shape: tuple[int, int]
    rows: Callable[[slice | Ints], Floats]

    def __getitem__(self, rows: slice | Ints) -> Floats:
        return self.rows(rows)


class Standardised(NamedTuple):
    """`excess` is from the fiducial model, and `residual` from the best fit with its offsets.

    `variance` includes the intrinsic scatter, and `weight` is the probability of being a Ia.
    """

    coefficients: dict[str, float]
    coefficient_errors: dict[str, float]
    scatter: Floats
    excess: Floats
    residual: Floats
    variance: Floats
    weight: Floats
    offsets: Floats
    likelihood: Likelihood
    fit: Fit

    @property
    def parameters(self) -> dict[str, float]:
        """alpha, beta, gamma and sigma_int, for a sample of one group."""
        return self.coefficients | {"sigma_int": float(self.scatter[0])}


def sample_of(
    columns: Columns, absolute_magnitude: Floats | float = IA_MAGNITUDE, contaminants: Floats | None = None
) -> Sample:
    """Return rows of `selection_objects` as one group.

    `contaminants` is their mean residual and its scatter. Without it, every object counts as a Ia.
    """
    count = len(columns["z"])
    ones = np.broadcast_to(1.0, count)  # which takes no memory
    mean, sd = (0.0, 1.0) if contaminants is None else contaminants
    return Sample(
        **{name: columns[name] for name in ("z", "x1", "c", "host_step", *COVARIANCES)},
        excess=columns["mb"] + columns["correction"] - absolute_magnitude - columns["mu_fiducial"],
        group=np.broadcast_to(0, count),
        p_ia=ones if contaminants is None else columns["p_ia"],
        contaminant_mean=np.broadcast_to(mean, count),
        contaminant_sd=np.broadcast_to(sd, count),
        response=ones,
        multiplicity=columns.get("multiplicity", ones),
    )


def tripp(sample: Sample, coefficients: Mapping[str, float]) -> tuple[Floats, Floats]:
    """Return each supernova's residual from the fiducial model, and its variance from the light curve."""
    alpha, beta, gamma = coefficients["alpha"], coefficients["beta"], coefficients["gamma"]
    residual = sample.excess + alpha * sample.x1 - beta * sample.c + gamma * sample.host_step
    variance = sample.var_mb + alpha**2 * sample.var_x1 + beta**2 * sample.var_c
    variance += 2 * (alpha * sample.cov_mb_x1 - beta * sample.cov_mb_c - alpha * beta * sample.cov_x1_c)
    return residual, np.maximum(variance, 1e-12)


def standardise(
    sample: Sample, design: Matrix, has_prior: Floats, model: Model, fixed: Mapping[str, float]
) -> Standardised:
    """Fit the model, the offsets whose columns are `design`, and the coefficients that are not `fixed`.

    One that the sample cannot determine keeps its default, and is missing from `coefficient_errors`.
    """
    found = _standardise(sample, design, has_prior, model, fixed)
    loose = {
        name: DEFAULT_TRIPP[name]
        for name, error in found.coefficient_errors.items()
        if not error <= LARGEST_ERRORS.get(name, np.inf) or found.coefficients[name] in NUISANCE_BOUNDS[name]
    }
    if not loose:
        return found
    del found
    return standardise(sample, design, has_prior, model, {**fixed, **loose})


def assumed_coefficients(fitted: Collection[str], fixed: Collection[str]) -> str | None:
    """Return words for a summary, if alpha or beta is neither fitted nor fixed by the user."""
    names = [name for name in LARGEST_ERRORS if name not in (*fitted, *fixed)]
    values = " and ".join(f"{name} = {DEFAULT_TRIPP[name]:g}" for name in names)
    return f"{values}, which this sample cannot determine" if names else None


def _standardise(
    sample: Sample, design: Matrix, has_prior: Floats, model: Model, fixed: Mapping[str, float]
) -> Standardised:
    coefficients = {name: fixed.get(name, value) for name, value in DEFAULT_TRIPP.items()}
    free = [name for name in DEFAULT_TRIPP if name not in fixed and _can_fit(sample, name)]
    scatter = np.full(sample.group.max() + 1, fixed.get("sigma_int", DEFAULT_SCATTER))
    nodes = Nodes(float(sample.z.max()))
    if model == NO_FREE_PARAMETER:  # the fiducial model, which has no shape to interpolate
        nodes = nodes._replace(size=1)
    has_prior = np.concatenate([has_prior, np.zeros(len(free))])
    n_parameters = len(model.free) + np.count_nonzero(has_prior == 0)
    weight, information = np.array(sample.p_ia, float), 1.0
    excess, measured = tripp(sample, coefficients)
    residual, variance = np.zeros(len(excess)), measured + scatter[sample.group] ** 2

    def basis(some: Sample) -> Floats:
        return nodes.basis(some.z) * some.response[:, None]

    def diagram(rows: slice, some: Sample) -> Diagram:
        slopes = _slopes(some, coefficients, residual[rows] / variance[rows])
        columns = np.column_stack([design[rows], *(-slopes[name] for name in free)])
        weights = information * some.multiplicity * weight[rows] / variance[rows]
        return Diagram(nodes, excess[None, rows], basis(some)[None], columns[None], has_prior, weights[None])

    for _ in range(MAX_ROUNDS):
        likelihood = compress_pieces(starmap(diagram, sample.blocks()))
        fit = solve(likelihood, model)
        offsets, steps = np.split(fit.nuisance[0], [design.shape[1]])
        for name, step in zip(free, steps, strict=True):
            coefficients[name] = float(np.clip(coefficients[name] + step, *NUISANCE_BOUNDS[name]))
        has_settled = True
        for rows, some in sample.blocks():
            excess[rows], measured[rows] = tripp(some, coefficients)
            now = excess[rows] - basis(some) @ fit.shape[0] - design[rows] @ offsets
            has_settled &= bool(np.abs(now - residual[rows]).max() < 1e-5)
            residual[rows] = now
        if "sigma_int" not in fixed:
            counted = sample.multiplicity * weight
            target = 1 - n_parameters / counted.sum()
            scatter = _scatter(sample.group, residual, measured, counted, target, scatter)
        totals = np.zeros(2)
        for rows, some in sample.blocks():
            now = measured[rows] + scatter[some.group] ** 2
            has_settled &= np.allclose(now, variance[rows], rtol=1e-4, atol=0)
            variance[rows] = now
            weight[rows], lost = _beams(some, residual[rows], now)
            totals += lost, np.sum(weight[rows] / now)
        # The mixture's Fisher information, as a fraction of that in a pure Ia sample with these weights.
        information = max(1 - float(totals[0] / totals[1]), 0.05)
        if has_settled:
            break
    errors = dict(zip(free, fit.nuisance_errors[0, design.shape[1] :].tolist(), strict=True))
    fit = fit._replace(chi2=fit.chi2 / information)
    return Standardised(
        coefficients, errors, scatter, excess, residual, variance, weight, offsets, likelihood, fit
    )


def standardise_in_bins(sample: Sample, z_bin: Ints, bins: int, fixed: Mapping[str, float]) -> Standardised:
    """Fit the coefficients with a free offset in each redshift bin, so that they assume no cosmology."""
    design = Matrix((len(z_bin), bins), lambda rows: 1.0 * (z_bin[rows, None] == np.arange(bins)))
    return standardise(sample, design, np.zeros(bins), NO_FREE_PARAMETER, fixed)


def outliers(sample: Sample, among: Bools, z_bin: Ints, bins: int, fixed: Mapping[str, float]) -> Bools:
    """Mark those `among` the supernovae that are far from their own trend, before sigma_int can swallow them.

    They are judged twice: with the usual coefficients, and with those that the other supernovae then give.
    """

    def judged(coefficients: Mapping[str, float]) -> Bools:
        residual, measured = (column[among] for column in tripp(sample, coefficients))
        marks = among.copy()
        marks[among] = is_outlier(sample.z[among], residual, np.sqrt(measured + DEFAULT_SCATTER**2))
        return marks

    is_far = judged({**DEFAULT_TRIPP, **fixed})
    if not is_far.any():
        return is_far
    others = sample._replace(p_ia=(among & ~is_far).astype(float))
    return judged(standardise_in_bins(others, z_bin, bins, fixed).coefficients)


def _can_fit(sample: Sample, name: str) -> bool:
    sides = (sample.host_step > 0, sample.host_step < 0) if name == "gamma" else (slice(None),)
    return all(sample.p_ia[side].sum() >= FEWEST for side in sides)


def _slopes(
    sample: Sample, coefficients: Mapping[str, float], weighted_residual: Floats
) -> dict[str, Floats]:
    """Return sigma d(residual / sigma) / dp, for p = alpha, beta and gamma.

    sigma depends on p too, which amounts to using each x1 and c as corrected by its residual.
    """
    alpha, beta = coefficients["alpha"], coefficients["beta"]
    x1 = sample.x1 - weighted_residual * (sample.cov_mb_x1 + alpha * sample.var_x1 - beta * sample.cov_x1_c)
    c = sample.c - weighted_residual * (sample.cov_mb_c + alpha * sample.cov_x1_c - beta * sample.var_c)
    return {"alpha": x1, "beta": -c, "gamma": sample.host_step}


def _scatter(
    group: Ints, residual: Floats, measured: Floats, weight: Floats, target: float, guess: Floats
) -> Floats:
    """Return each group's intrinsic scatter: that for which its mean squared pull is `target`."""
    total = np.bincount(group, weight)
    intrinsic = guess**2
    for _ in range(100):  # the sum is convex and falling, so only the first of Newton's steps can overshoot
        chi2, slope = np.zeros((2, len(total)))
        for rows in blocks(len(group)):
            inverse = 1 / (measured[rows] + intrinsic[group[rows]])
            terms = weight[rows] * residual[rows] ** 2 * inverse
            chi2 += np.bincount(group[rows], terms, len(total))
            slope += np.bincount(group[rows], terms * inverse, len(total))
        excess = chi2 - max(target, 0.1) * total
        is_found = (np.abs(excess) <= 1e-8 * total) | ((intrinsic == 0) & (excess < 0))
        intrinsic = np.maximum(intrinsic + excess / np.maximum(slope, 1e-12), 0)
        if is_found.all():
            break
    return np.where(total >= FEWEST, np.sqrt(intrinsic), DEFAULT_SCATTER)


def _beams(sample: Sample, residual: Floats, variance: Floats) -> tuple[Floats, float]:
    """Return each supernova's probability of being a Ia, and the Fisher information that the mixture loses.

    The contaminants' distribution does not follow the model within a round, so it lends no constraint.
    """
    if ((sample.p_ia == 1) | (sample.p_ia == 0)).all():
        return sample.p_ia, 0.0
    other = variance + sample.contaminant_sd**2
    squared_pull = residual**2 / variance
    evidence = (
        (residual - sample.contaminant_mean) ** 2 / other - squared_pull + np.log(other / variance)
    ) / 2
    with np.errstate(divide="ignore"):
        log_odds = np.log(sample.p_ia) - np.log1p(-sample.p_ia) + evidence
    weight = (1 + np.tanh(log_odds / 2)) / 2
    return weight, float(np.sum(weight * (1 - weight) * squared_pull / variance))
