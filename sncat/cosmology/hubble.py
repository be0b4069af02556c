"""A model fitted to a Hubble diagram: of redshift bins, of given distances, or of SALT parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from sncat.arrays import Columns, Floats, Ints, blocks
from sncat.cosmology.binned import Bins, binned_diagram
from sncat.cosmology.likelihood import Diagram, Likelihood, Nodes, compress, decorrelated
from sncat.cosmology.solver import Fit, Model, solve
from sncat.cosmology.unbinned import Matrix, Sample, standardise
from sncat.errors import SncatError


@dataclass
class HubbleFit:
    """`ndof` and `r2` have a value for each trial, and `points` holds columns of `hubble_points`.

    `nuisance` maps alpha, beta, gamma or sigma_int to its value and error. `comparisons` holds the fits
    that a forecast is judged against, as [trial, parameter]. The points' `modes` are the nuisance parameters
    from `first_mode` on.
    """

    likelihood: Likelihood
    fit: Fit
    ndof: Floats
    r2: Floats
    points: Columns
    nuisance: dict[str, tuple[float, float]] = field(default_factory=dict)
    comparisons: Columns = field(default_factory=dict)
    first_mode: int = 1


def fit_probes(model: Model) -> HubbleFit:
    """Fit the model's other probes, with no supernovae."""
    ndof = model.probes.size + len(model.priors) - len(model.free)
    if ndof < 0:
        raise SncatError(f"{model.probes.size} data points cannot determine {', '.join(model.free)}.")
    likelihood = Likelihood(Nodes(1.0, 1), np.zeros((1, 2, 2)), np.zeros((1, 0, 2)), np.zeros((1, 0, 0)))
    return HubbleFit(likelihood, solve(likelihood, model), np.array([ndof]), np.array([np.nan]), {})


def fit_bins(bins: Bins, perfect: Bins, model: Model) -> HubbleFit:
    """Fit each trial of a forecast, beside the perfect classifier's sample. The points are trial 0's."""
    ndof = _ndof(bins.is_usable.sum(axis=1), model, 0, "redshift bins of two objects in every trial")
    diagram = binned_diagram(bins)
    likelihood = compress(diagram)
    fit = solve(likelihood, model)
    unbiased = solve(compress(binned_diagram(bins._replace(bias=0 * bins.bias))), model)
    reference = solve(compress(binned_diagram(perfect)), model)
    residual = diagram.residual - (diagram.basis @ fit.shape[..., None])[..., 0] - fit.nuisance[:, :1]
    # At the geometric mean redshift, mu(z) is the bin's mean mu, to second order in the bin's width.
    points = {"z": bins.z_geometric, "mu": bins.mu, "mu_err": np.sqrt(bins.variance / bins.n)}
    points |= {"residual": residual, "weight": np.ones_like(residual), "modes": bins.bias[..., None]}
    points = {name: column[0, bins.is_usable[0]] for name, column in points.items()}
    r2 = _r_squared(np.nan_to_num(bins.mu), residual, bins.is_usable.astype(float))
    comparisons = {"reference_value": reference.values, "reference_error": reference.errors}
    comparisons["value_without_bias"] = unbiased.values
    return HubbleFit(likelihood, fit, ndof, r2, points, comparisons=comparisons)


def fit_distances(points: Columns, covariance: Floats | None, model: Model) -> HubbleFit:
    """Fit `points` with z, mu, mu_err, the `residual` from the fiducial model, and shared `modes`.

    They may have a `weight`: each one's probability of being a Ia. A calibrator, which has a `cepheid_mu`,
    has its residual from that, whatever the model.
    """
    z, residual, modes = points["z"], points["residual"], points["modes"]
    ones = np.ones(len(z))
    weight = points.get("weight", ones)
    ndof = _ndof(weight.sum(keepdims=True), model, 0, "distances")
    nodes = Nodes(float(z.max()))
    basis, design = nodes.basis(z), np.column_stack([ones, modes])
    if "cepheid_mu" in points:
        basis[~np.isnan(points["cepheid_mu"])] = 0
    has_prior = np.repeat([0.0, 1.0], [1, modes.shape[1]])
    diagram = Diagram(
        nodes, residual[None], basis[None], design[None], has_prior, (weight / points["mu_err"] ** 2)[None]
    )
    likelihood = compress(diagram if covariance is None else decorrelated(diagram, covariance))
    fit = solve(likelihood, model)
    # The shared errors that the fit prefers have a mean, which is part of the offset of all distances.
    shared = np.average(modes @ fit.nuisance[0, 1 : design.shape[1]], weights=diagram.weights[0])
    residual = residual - basis @ fit.shape[0] - fit.nuisance[0, 0] - shared
    r2 = _r_squared(points["mu"], residual, weight)[None]
    return HubbleFit(likelihood, fit, ndof, r2, points | {"residual": residual, "weight": weight})


def fit_supernovae(
    sample: Sample, mu_fiducial: Floats, offset: Ints, modes: Matrix, model: Model, fixed: Mapping[str, float]
) -> tuple[HubbleFit, Floats]:
    """Return the fit of the model with alpha, beta and gamma, and each group's intrinsic scatter.

    `offset` numbers each supernova's absolute magnitude. The points' mu are on the scale of number 0.
    """
    _ndof(sample.p_ia.sum(keepdims=True), model, 0, "supernovae")
    count, response = int(offset.max()) + 1, sample.response
    design = Matrix(
        (len(offset), count + modes.shape[1]),
        lambda rows: np.column_stack([np.eye(count)[offset[rows]] * response[rows, None], modes[rows]]),
    )
    result = standardise(sample, design, np.repeat([0.0, 1.0], [count, modes.shape[1]]), model, fixed)
    nuisance = {name: (result.coefficients[name], error) for name, error in result.coefficient_errors.items()}
    ndof = _ndof(result.weight.sum(keepdims=True), model, len(nuisance) + count - 1, "supernovae")
    mu = result.excess / response + mu_fiducial - (result.offsets[offset] - result.offsets[0])
    residual = result.residual
    for rows in blocks(len(residual)):
        residual[rows] = (residual[rows] + modes[rows] @ result.offsets[count:]) / response[rows]
    points = {"z": sample.z, "mu": mu, "mu_err": np.sqrt(result.variance) / response, "residual": residual}
    points["weight"] = result.weight
    shifts = Matrix(modes.shape, lambda rows: modes[rows] / response[rows, None])
    r2 = _r_squared(mu, residual, result.weight)[None]
    return HubbleFit(
        result.likelihood, result.fit, ndof, r2, points | {"modes": shifts}, nuisance, first_mode=count
    ), result.scatter


def calibration_modes(calibration: Ints, z_bin: Ints, error: Floats) -> Matrix:
    """Return [supernova, mode]: the error of each calibration's correction in each bin, on its supernovae."""
    pair, error = calibration * (z_bin.max(initial=0) + 1) + z_bin, np.nan_to_num(error)
    pairs = np.flatnonzero(np.bincount(pair[error != 0]))
    return Matrix((len(pair), len(pairs)), lambda rows: (pair[rows, None] == pairs) * error[rows, None])


def variant_shift(nominal: Columns, variant: Columns, match: Ints, bin_width: float) -> Floats:
    """Return how far a variant moves each nominal supernova, whose row in it is `match`, or -1.

    A supernova in both moves by its own change. Each bin is then shifted so that its weighted mean is the
    variant's, which accounts for the supernovae that the variant gains or loses.
    """
    shift = np.where(match >= 0, variant["residual"][match] - nominal["residual"], 0)
    our_bin, their_bin = ((columns["z"] / bin_width).astype(np.int64) for columns in (nominal, variant))
    count = max(our_bin.max(), their_bin.max()) + 1

    def means(bins: Ints, values: Floats, weights: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.bincount(bins, values * weights, count) / np.bincount(bins, weights, count)

    ours = means(our_bin, nominal["residual"] + shift, nominal["weight"])
    return shift + np.nan_to_num(means(their_bin, variant["residual"], variant["weight"]) - ours)[our_bin]


def _ndof(points: Floats, model: Model, nuisance: int, noun: str) -> Floats:
    """Return each trial's degrees of freedom, or refuse a fit that its points cannot determine."""
    needed = len(model.free) + 1 + nuisance - len(model.priors) - model.probes.size
    if points.min() < max(needed, 2):
        raise SncatError(f"this fit needs at least {max(needed, 2)} {noun}, and has {points.min():.0f}.")
    return np.round(points - needed)


def _r_squared(mu: Floats, residual: Floats, weight: Floats) -> Floats:
    """Return the coefficient of determination along the last axis."""
    mean = np.sum(weight * mu, -1, keepdims=True) / np.sum(weight, -1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        return 1 - np.sum(weight * residual**2, -1) / np.sum(weight * (mu - mean) ** 2, -1)
