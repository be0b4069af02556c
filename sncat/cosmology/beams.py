"""Which bias-corrected distances are of Ia, by BEAMS (Kunz, Bassett & Hlozek 2007).

The mean distance is a free smooth function of redshift, so that no cosmology is assumed. Beside it, the
data decide what is left of alpha, beta and the mass step, the scale of the errors, and the contaminants'
level and brightness.
"""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np

from sncat.arrays import Bools, Floats, Ints
from sncat.cosmology.corrections import OUTLIER_SIGMAS, Correction, Supernovae
from sncat.cosmology.splines import redshift_knots, splines

# The width of each parameter's Gaussian prior, whose mean is 0. Those in BY_SURVEY have a value for each.
PRIORS = {
    "alpha": 0.05,
    "beta": 0.5,
    "gamma": 0.05,
    "log_error_scale": 0.15,
    "log_contaminant_rate": 1.5,
    "log_contaminant_rate_slope": 2.0,  # with redshift
    "log_odds_scale": 0.4,  # the classifier may be less sure, or surer, than it says
    "contaminant_offset": 0.5,
    "contaminant_offset_slope": 0.7,
    "log_contaminant_width": 0.3,
    # A brighter Ia is better measured, which moves its p_ia. Cuts and weights would then favour it.
    **{f"score_trend_{where}_z": 0.02 for where in ("low", "mid", "high")},  # mag for each unit of log odds
}
LEFT_OF = {"alpha": "alpha", "beta": "beta", "mass_step": "gamma"}  # by their names in the population
BY_SURVEY = ("log_error_scale", "log_contaminant_rate")
LEAST_P_IA = 0.01  # objects below it tell nothing of the Ia, and are left out
STRAY_SHARE, STRAY_WIDTH = 0.002, 1.5  # mag; any supernova may be far off, and then must not drag the fit
PER_KNOT, MOST_KNOTS = 150, 7
MOST_STEPS, STEP = 60, 1e-4


class Contaminants(NamedTuple):
    """The mean and ln(variance) of the corrected residuals of a survey's simulated non-Ia."""

    z_knots: Floats
    mean_terms: Floats
    log_variance_terms: Floats

    def expected(self, supernovae: Supernovae) -> tuple[Floats, Floats]:
        """Return the mean and the standard deviation for a contaminant like each of these."""
        design = _contaminant_design(supernovae, self.z_knots)
        return design @ self.mean_terms, np.exp(design @ self.log_variance_terms / 2)


def learn_contaminants(simulated: Supernovae, residual: Floats, weight: Floats) -> Contaminants:
    """Fit simulated contaminants. Where they are few, they are taken to be 0.5 +- 0.7 mag too faint."""
    knots = redshift_knots(simulated.z, 2) if len(weight) else np.array([0.0, 1.0])
    design = _contaminant_design(simulated, knots)
    is_level = np.arange(design.shape[1]) <= len(knots)
    mean_prior, log_variance_prior, precision = (
        0.5 * is_level,
        np.log(0.5) * is_level,
        4 * np.eye(len(is_level)),
    )
    mean, log_variance = mean_prior, log_variance_prior
    for _ in range(20):
        inverse = np.exp(-design @ log_variance)
        weighted = design.T * (weight * inverse)
        mean = np.linalg.solve(weighted @ design + precision, weighted @ residual + precision @ mean_prior)
        squared_pull = np.minimum((residual - design @ mean) ** 2 * inverse, OUTLIER_SIGMAS**2)
        slope = design.T @ (weight * (squared_pull - 1)) / 2 - precision @ (log_variance - log_variance_prior)
        log_variance = log_variance + np.linalg.solve(design.T * weight @ design / 2 + precision, slope) / 2
    return Contaminants(knots, mean.astype(float), log_variance)


def _contaminant_design(supernovae: Supernovae, z_knots: Floats) -> Floats:
    return np.column_stack([splines(supernovae.z, z_knots), 5 * supernovae.c, supernovae.x1 / 3])


def _log_odds(p_ia: Floats) -> Floats:
    p_ia = np.clip(p_ia, 1e-4, 1 - 1e-4)
    return np.log(p_ia / (1 - p_ia))


class SurveyModel(NamedTuple):
    """All that turns one survey's fits into distances.

    `modes` [z spline, mode] are the correction's one-sigma shifts from the errors of the population, which
    all surveys share, and `own_modes` those from the simulation's finite size.
    """

    correction: Correction
    contaminants: Contaminants
    has_spectroscopic_z: bool
    modes: Floats
    own_modes: Floats

    def correct(self, supernovae: Supernovae, p_ia: Floats, survey: int = 0) -> "Corrected":
        correction, count = self.correction, len(p_ia)
        return Corrected(
            np.full(count, survey),
            supernovae.z,
            supernovae.x1,
            supernovae.c,
            supernovae.host_step,
            supernovae.residual - correction.bias(supernovae),
            correction.variance(supernovae),
            supernovae.var_velocity * self.has_spectroscopic_z,  # a photo-z's simulated error includes it
            np.broadcast_to(correction.pulls, (count, 3, 2)),
            p_ia,
            *self.contaminants.expected(supernovae),
        )

    def written(self) -> list[Any]:
        """Return the model as JSON holds it."""
        return [[one.tolist() for one in part] for part in (*self[:2], self[3:])] + [self.has_spectroscopic_z]

    @staticmethod
    def restored(written: list[Any]) -> "SurveyModel":
        correction, contaminants, modes = ([np.array(one) for one in part] for part in written[:3])
        return SurveyModel(Correction(*correction), Contaminants(*contaminants), written[3], *modes)


class Corrected(NamedTuple):
    """Supernovae after their surveys' corrections. `p_ia` is 1 for one that a spectrum has typed.

    `residual` is from the fiducial model, `variance` leaves out `var_velocity`, and `pulls` is
    [supernova, 3, 2], as in `Correction`.
    """

    survey: Ints
    z: Floats
    x1: Floats
    c: Floats
    host_step: Floats
    residual: Floats
    variance: Floats
    var_velocity: Floats
    pulls: Floats
    p_ia: Floats
    contaminant_mean: Floats
    contaminant_sd: Floats

    def take(self, rows: np.ndarray) -> "Corrected":
        return Corrected._make(column[rows] for column in self)

    @staticmethod
    def joined(surveys: Iterable["Corrected"]) -> "Corrected":
        return Corrected._make(map(np.concatenate, zip(*surveys, strict=True)))


class Classified(NamedTuple):
    """Each supernova's final residual from the fiducial model and its variance, and the mean at its z.

    `prior` is its probability of being a Ia from its light curve's shape, and `posterior` from its
    distance too. `contaminant_mean` and `contaminant_sd` are about the mean.
    """

    residual: Floats
    variance: Floats
    mean: Floats
    prior: Floats
    posterior: Floats
    contaminant_mean: Floats
    contaminant_sd: Floats
    log_likelihood: Floats

    @property
    def is_outlier(self) -> Bools:
        return (self.residual - self.mean) ** 2 > OUTLIER_SIGMAS**2 * self.variance

    @property
    def ia_weight(self) -> Floats:
        return np.where(self.is_outlier, 0, self.posterior)


class Mixture(NamedTuple):
    """The fitted model. `values` holds the terms of the mean, then the parameters in `names`."""

    z_knots: Floats
    names: list[str]
    values: Floats
    covariance: Floats
    centres: Floats  # [term, 3]: the Ia's mean x1, c and log odds, as functions of redshift like the mean
    extra_covariance: Floats  # of the mean's terms, beyond what independent errors of known Ia give

    def named(self, name: str) -> Floats:
        return self.values[len(self.z_knots) + 1 :][np.equal(self.names, name)]

    def errors(self, name: str) -> Floats:
        return self._replace(values=np.sqrt(np.diag(self.covariance))).named(name)

    def shifts(self, z: Floats) -> Floats:
        """Return [supernova, mode]: shifts of the distances, whose products give `extra_covariance`."""
        variances, vectors = np.linalg.eigh(self.extra_covariance)
        return splines(z, self.z_knots) @ (vectors * np.sqrt(variances.clip(min=0)))

    def contamination(self, given: Corrected) -> tuple[Floats, Floats]:
        """Return ln of the contaminants' rate over the simulated one, and how much fainter they are."""
        named, dz = self.named, given.z - self.z_knots.mean()
        rate = named("log_contaminant_rate")[given.survey] + named("log_contaminant_rate_slope") * dz
        return rate, named("contaminant_offset") + named("contaminant_offset_slope") * dz

    def bases(self, given: Corrected) -> tuple[Floats, Floats]:
        """Return the splines of the mean, and what the residual may follow: x1, c, and p_ia in three ranges.

        Those are taken from their means at each redshift. How the mean distance depends on them is for the
        simulation to say, since contaminants can mimic a slope.
        """
        basis = splines(given.z, self.z_knots)
        x1, c, score = (np.column_stack([given.x1, given.c, _log_odds(given.p_ia)]) - basis @ self.centres).T
        by_score = splines(given.z, self.z_knots[[0, -1]]) * ((given.p_ia < 1) * score)[:, None]
        return basis, np.column_stack([x1, c, by_score])

    def classify(self, given: Corrected, bases: tuple[Floats, Floats] | None = None) -> Classified:
        named, (basis, offsets) = self.named, bases or self.bases(given)
        mean, trend = basis @ self.values[: -len(self.names)], offsets[:, 2:] @ self.values[-3:]
        residual = given.residual + named("alpha") * offsets[:, 0] - named("beta") * offsets[:, 1]
        residual += named("gamma") * given.host_step - trend
        variance = given.variance * np.exp(2 * named("log_error_scale"))[given.survey] + given.var_velocity
        error, deviation = np.sqrt(variance), residual - mean
        share, centre, width = given.pulls.transpose(1, 2, 0)
        as_ia = np.sum(share * _gaussian(deviation - centre * error, width * error), axis=0)

        rate, offset = self.contamination(given)
        log_odds = np.exp(named("log_odds_scale")) * _log_odds(given.p_ia) - rate
        prior = np.where(given.p_ia < 1, (1 + np.tanh(log_odds / 2)) / 2, 1.0)
        other_mean = given.contaminant_mean + offset - trend
        other_sd = np.maximum(given.contaminant_sd * np.exp(named("log_contaminant_width")), error)
        mixed = prior * as_ia + (1 - prior) * _gaussian(deviation - other_mean, other_sd)
        total = mixed + STRAY_SHARE / (np.pi * STRAY_WIDTH) / (1 + (deviation / STRAY_WIDTH) ** 2)
        posterior = np.where(given.p_ia < 1, prior * as_ia / total, 1.0)
        return Classified(residual, variance, mean, prior, posterior, other_mean, other_sd, np.log(total))


def fit_mixture(given: Corrected, surveys: int, fixed: Collection[str] = ()) -> Mixture:
    """Return the most probable model of these supernovae, from this many surveys.

    Where `fixed` names the population's alpha, beta or mass_step, nothing is added to that.
    """
    knots = redshift_knots(given.z, int(np.clip(given.p_ia.sum() / PER_KNOT, 2, MOST_KNOTS)))
    basis, terms = splines(given.z, knots), len(knots) + 1
    names = [name for name in PRIORS for _ in range(surveys if name in BY_SURVEY else 1)]
    widths = PRIORS | {ours: 1e-7 for theirs, ours in LEFT_OF.items() if theirs in fixed}
    prior = np.diag([0.0] * terms + [widths[name] ** -2 for name in names])
    # The mean bends little from one term to the next, which matters only where supernovae are missing.
    steps = np.diff(np.eye(terms), axis=0)
    prior[:terms, :terms] = steps.T @ steps / 0.1**2 + 1e-4 * np.eye(terms)
    likely = given.residual[given.p_ia >= np.median(given.p_ia)]
    start = np.append(np.full(terms, np.median(likely)), np.zeros(len(names)))
    mixture, weight = (
        Mixture(knots, names, start, prior, np.zeros((terms, 3)), prior),
        given.p_ia / given.variance,
    )
    for _ in range(1 + bool((given.p_ia < 1).any())):  # the Ia's means need to know which are Ia
        centres = []
        for values, counted in ((given.x1, 1), (given.c, 1), (_log_odds(given.p_ia), given.p_ia < 1)):
            weighted = basis.T * (weight * counted)
            centres.append(np.linalg.solve(weighted @ basis + np.eye(terms), weighted @ values))
        mixture = _most_probable(mixture._replace(centres=np.column_stack(centres)), given, prior)
        found = mixture.classify(given)
        weight = found.ia_weight / found.variance
    # Had the types been known, each Ia would have told its whole score. Their products exceed the
    # curvature by the information that is lost, and the nuisance parameters lose more.
    typed, bases = given._replace(p_ia=np.ones(len(weight))), mixture.bases(given)
    now, moved = (
        mixture.classify(typed._replace(residual=given.residual - step), bases).log_likelihood
        for step in (0, STEP)
    )
    known = basis.T * (found.posterior * ((moved - now) / STEP) ** 2) @ basis + prior[:terms, :terms]
    return mixture._replace(extra_covariance=mixture.covariance[:terms, :terms] - np.linalg.inv(known))


def _most_probable(start: Mixture, given: Corrected, prior: Floats) -> Mixture:
    """Climb by Newton's method, with the products of the supernovae's scores for the curvature."""
    bases = start.bases(given)

    def log_likelihoods(values: Floats) -> Floats:
        return start._replace(values=values).classify(given, bases).log_likelihood

    values, now = start.values, log_likelihoods(start.values)
    for _ in range(MOST_STEPS):
        scores = (
            np.array([log_likelihoods(values + step) - now for step in STEP * np.eye(len(values))]) / STEP
        )
        curvature, slope = scores @ scores.T + prior, scores.sum(axis=1) - prior @ values
        step = np.linalg.solve(curvature, slope)
        if step @ slope < 1e-4:
            break
        for tried in values + np.outer(0.5 ** np.arange(12), step):
            then = log_likelihoods(tried)
            if then.sum() - tried @ prior @ tried / 2 > now.sum() - values @ prior @ values / 2:
                values, now = tried, then
                break
        else:
            break
    return start._replace(values=values, covariance=np.linalg.inv(curvature))


def _gaussian(deviation: Floats, sigma: Floats) -> Floats:
    return np.exp(-0.5 * (deviation / sigma) ** 2) / (sigma * np.sqrt(2 * np.pi))
