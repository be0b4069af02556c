"""From data and simulations to each survey's corrections.

Which objects are Ia depends on the corrections, which depend on the population, which is fitted to the Ia.
So the three are fitted in turn.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sncat.arrays import Columns, Floats
from sncat.cosmology.beams import (
    Corrected,
    Mixture,
    SurveyModel,
    fit_mixture,
    learn_contaminants,
)
from sncat.cosmology.comparison import NOISE, Weighted
from sncat.cosmology.corrections import Supernovae, learn_correction
from sncat.cosmology.distances import Cosmology, distance_modulus
from sncat.cosmology.hubble import fit_distances
from sncat.cosmology.likelihood import FIDUCIAL
from sncat.cosmology.models import IA_MAGNITUDE
from sncat.cosmology.solver import Model
from sncat.cosmology.splines import splines
from sncat.simulation.ia import IaPopulation, Pair
from sncat.simulation.population import log_efficiency
from sncat.simulation.tuning import Simulated, Survey, Tuned, Values, population, tune

# The cosmology to simulate at needs only to follow the data. The priors hold it where they say nothing.
NEXT_COSMOLOGY = Model("flat-wcdm", {}, {"omega_m": (0.3, 0.2), "w": (-1.0, 0.4)})


class Scored(NamedTuple):
    """Supernovae with a classifier's probabilities, which are 1 for those that a spectrum has typed."""

    fits: Supernovae
    p_ia: Floats


class Given(NamedTuple):
    """One survey's data and simulations. The simulations' `excess` is from their own cosmologies.

    `error` is each simulated Ia's measured less its true distance. `contaminants` and `scored_ia` are the
    classifier's held-out simulated objects.
    """

    data: Scored
    mb: Floats
    depth: Floats
    simulated: Simulated
    error: Floats
    cosmology: Cosmology
    has_spectroscopic_z: bool
    contaminants: Scored
    scored_ia: Scored


class Calibrated(NamedTuple):
    """One survey's result. `weight` is each simulated Ia's, and `p_ia` each observed object's in the end."""

    model: SurveyModel
    tuned: Tuned
    weight: Floats
    p_ia: Floats
    next_population: IaPopulation
    next_efficiency: list[Pair]


class Calibration(NamedTuple):
    """`moved` is the RMS change, in magnitudes, from the simulated Hubble diagram to the data's."""

    surveys: list[Calibrated]
    mixture: Mixture
    cosmology: Cosmology
    moved: float


def calibrate(given: Sequence[Given], fixed: Values, start: Sequence[Values] = ()) -> Calibration:
    """`start` has each survey's parameters from an earlier fit, if there was one."""
    weights = [np.ones(len(one.error)) for one in given]
    models = [_learnt(one, weight, 0.0)[0] for one, weight in zip(given, weights, strict=True)]
    ends = np.cumsum([0, *(len(one.mb) for one in given)])
    mixture, corrected = _mixture(given, models)
    for _ in range(1 + bool((corrected.p_ia < 1).any())):
        # Even a survey of nothing but outliers needs some weight to be fitted to.
        p_ia = [
            mixture.classify(corrected).ia_weight[first:end].clip(min=1e-3) for first, end in pairwise(ends)
        ]
        surveys = [
            Survey(
                one.data.fits,
                p,
                one.mb,
                one.depth,
                one.simulated,
                has_spectroscopic_z=one.has_spectroscopic_z,
            )
            for one, p in zip(given, p_ia, strict=True)
        ]
        tuned = tune(surveys, fixed, start)
        start = [one.values for one in tuned]
        weights, models = map(list, zip(*map(_tuned_model, given, surveys, tuned), strict=True))
        mixture, corrected = _mixture(given, models)

    found = mixture.classify(corrected)
    precision = found.ia_weight / found.variance + 1e-9
    points = {"z": corrected.z, "residual": found.residual, "mu": found.residual, "mu_err": precision**-0.5}
    fit = fit_distances(points | {"modes": np.zeros((len(precision), 0))}, None, NEXT_COSMOLOGY).fit
    omega_m, w = fit.values[0].tolist()
    cosmology, magnitude = Cosmology(omega_m=omega_m, w=w), IA_MAGNITUDE + float(fit.nuisance[0, 0])
    change = [
        magnitude_offset(one.data.fits.z, cosmology, magnitude)
        - magnitude_offset(one.data.fits.z, one.cosmology, one.simulated.population.ia_magnitude)
        for one in given
    ]
    moved = float(np.sqrt(np.average(np.concatenate(change) ** 2, weights=precision)))
    results = []
    for at, (first, end) in enumerate(pairwise(ends)):
        efficiency = _next_efficiency(given[at].simulated, surveys[at].reweighting.z_knots, weights[at])
        following = replace(population(tuned[at].values), ia_magnitude=magnitude)
        own = found.ia_weight[first:end].clip(min=1e-3)
        results.append(Calibrated(models[at], tuned[at], weights[at], own, following, efficiency))
    return Calibration(results, mixture, cosmology, moved)


def magnitude_offset(z: Floats, cosmology: Cosmology, ia_magnitude: float) -> Floats:
    """Return how much fainter a standard Ia is than under the fiducial model."""
    return distance_modulus(z, cosmology) - distance_modulus(z, FIDUCIAL) + ia_magnitude - IA_MAGNITUDE


def compared(given: Given, result: Calibrated) -> dict[str, tuple[Weighted, Weighted]]:
    """Return the data's Ia beside the fitted simulation's, for each quantity that must match."""

    def quantities(fits: Supernovae) -> dict[str, Floats]:
        return {"z": fits.z, "x1": fits.x1, "c": fits.c, NOISE: np.sqrt(fits.fit_covariances[0])}

    ours, theirs = quantities(given.data.fits), quantities(given.simulated.fits)
    pairs = {
        name: (Weighted(ours[name], result.p_ia), Weighted(theirs[name], result.weight)) for name in ours
    }
    is_scored, simulated = given.data.p_ia < 1, given.scored_ia.p_ia
    if is_scored.any() and len(simulated):
        observed = Weighted(given.data.p_ia[is_scored], result.p_ia[is_scored])
        pairs["p_ia"] = observed, Weighted(simulated, np.ones(len(simulated)))
    return pairs


def fitted_sample(given: Given, result: Calibrated, mixture: Mixture, survey: int) -> Columns:
    """Return the classifier's held-out simulated objects, as many and as bright as the data's are."""
    ia, others = (result.model.correct(*one, survey) for one in (given.scored_ia, given.contaminants))
    log_rate, offset = mixture.contamination(others)
    both, centre = Corrected.joined([ia, others]), np.median(ia.residual) if len(ia.z) else 0.0
    return {
        "z": both.z,
        "p_ia": both.p_ia,
        "is_ia": np.arange(len(both.z)) < len(ia.z),
        "residual": np.append(ia.residual, others.residual + offset) - centre,
        "weight": np.append(np.ones(len(ia.z)), np.exp(log_rate)) * result.p_ia.sum() / max(len(ia.z), 1),
    }


def _mixture(given: Sequence[Given], models: Sequence[SurveyModel]) -> tuple[Mixture, Corrected]:
    corrected = Corrected.joined(models[at].correct(*one.data, at) for at, one in enumerate(given))
    return fit_mixture(corrected, len(given)), corrected


def _learnt(given: Given, weight: Floats, shift: Floats | float) -> tuple[SurveyModel, Floats, Floats]:
    """Return the model, each simulated Ia's residual, and the matrix that averages over them by redshift."""
    fits, (others, their_p_ia) = given.simulated.fits, given.contaminants
    correction, residual, precision = learn_correction(fits, given.error + shift, weight)
    # The contaminants that matter are those which pass for Ia.
    contaminants = learn_contaminants(others, others.residual - correction.bias(others), np.sqrt(their_p_ia))
    basis = splines(fits.z, correction.z_knots)
    average = np.linalg.solve(basis.T * precision @ basis + np.eye(basis.shape[1]), basis.T * precision)
    variances, vectors = np.linalg.eigh((average * residual) @ (average * residual).T)
    own_modes = vectors * np.sqrt(variances.clip(min=0))
    model = SurveyModel(correction, contaminants, given.has_spectroscopic_z, own_modes[:, :0], own_modes)
    return model, residual, average.astype(float)


def _tuned_model(given: Given, survey: Survey, tuned: Tuned) -> tuple[Floats, SurveyModel]:
    weight, shift = survey.reweighting(tuned.values)
    model, residual, average = _learnt(given, weight, shift)
    changes = [
        average @ (moved - shift + residual * np.log((reweighted + 1e-300) / (weight + 1e-300)))
        for reweighted, moved in map(survey.reweighting, tuned.stepped)
    ]
    return weight, model._replace(modes=np.transpose(changes) @ tuned.modes)


def _next_efficiency(simulated: Simulated, z_knots: Floats, weight: Floats) -> list[Pair]:
    """Return the efficiency that would put the next simulation's Ia where the weights want them."""
    near = np.array([np.interp(simulated.z, z_knots, hat) for hat in np.eye(len(z_knots))])
    wanted = (near @ weight + 1e-3) / (near.mean(axis=1) + 1e-3)
    shares = np.exp(log_efficiency(z_knots, simulated.redshift_efficiency)) * wanted
    return list(zip(z_knots.tolist(), (shares / shares.max()).tolist(), strict=True))
