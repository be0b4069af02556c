"""Fitting a simulated population, and each survey's selection, to the data.

Nothing is simulated again during the fit. A simulated Ia is given a weight for the new x1, c, dust and
selection, and is made brighter or fainter for the new R_V, alpha, beta and scatter. The fit then matches
moments of the data. Brightness enters only as residuals from each survey's own mean at that redshift,
so the fit learns nothing of the cosmology.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sncat.arrays import Floats
from sncat.cosmology.corrections import Supernovae
from sncat.cosmology.models import IA_MAGNITUDE
from sncat.cosmology.splines import products, redshift_knots, splines
from sncat.parallel import ordered_map
from sncat.simulation.ia import IaDraws, IaPopulation, Pair
from sncat.simulation.population import log_efficiency
from sncat.simulation.survey import log_selected

Values = Mapping[str, float]


class Prior(NamedTuple):
    """A Gaussian prior. If `is_log`, the parameter stays positive and `sigma` is that of its logarithm."""

    centre: float
    sigma: float
    is_log: bool = False

    def at(self, sigmas: float) -> float:
        return self.centre * np.exp(self.sigma * sigmas) if self.is_log else self.centre + self.sigma * sigmas

    def sigmas(self, value: float) -> float:
        return (np.log(value / self.centre) if self.is_log else value - self.centre) / self.sigma


_BY_HOST = {
    "x1_mode": Prior(0.4, 0.7),
    "x1_below": Prior(1.3, 0.4, is_log=True),
    "x1_above": Prior(0.7, 0.4, is_log=True),
    "ebv": Prior(0.11, 0.5, is_log=True),
    "rv_mean": Prior(2.5, 0.8),
    "rv_sigma": Prior(0.7, 0.7, is_log=True),
}
# What all surveys share. The priors are wide, and the same for light and massive hosts.
PHYSICS = {
    "alpha": Prior(0.14, 0.05),
    "beta": Prior(2.1, 0.5),
    "beta_scatter": Prior(0.25, 0.7, is_log=True),
    "scatter": Prior(0.07, 0.8, is_log=True),
    "mass_step": Prior(0.0, 0.04),
    "colour_mean": Prior(-0.075, 0.03),
    "colour_sigma": Prior(0.048, 0.3, is_log=True),
    **{f"{host}_{name}": prior for host in ("light", "massive") for name, prior in _BY_HOST.items()},
}
# Surveys look at different galaxies, so each may depart a little from the shared population.
DEPARTURES = {"x1_shift": Prior(0.0, 0.2), "ebv_factor": Prior(1.0, 0.15, is_log=True)}
# How far ln(efficiency) is expected to wander over a factor e in redshift. A fall in numbers with
# redshift is therefore put down to brightness first, unless the colours and stretches say otherwise.
EFFICIENCY_WANDER = 0.5
PER_KNOT, MOST_KNOTS = 60, 9
# Photo-z's bunch at some redshifts. Fitted as true bumps, those would make the corrections wavy.
MOST_PHOTOZ_KNOTS = 5
SIMULATED_PER_OBJECT, FEWEST_SIMULATED = 8, 3000  # more would only slow the fit
FEWEST_FOR_RESIDUALS = 8
LOG_ODDS_ERROR, DEPTH_ERROR = 1.5, 0.02
# Histories are borrowed from objects that were found, and so favour deep fields. These weights undo that.
DEPTH_TILTS = ("depth_tilt_low_z", "depth_tilt_mid_z", "depth_tilt_high_z")
# Nearby searches of big galaxies find two humps in x1. These are ln(weight) near x1 = -2, -0.6 and 0.6.
X1_KNOTS, X1_HUMPS = (-3, -1.2, 0, 1.2, 3), ("x1_weight_fast", "x1_weight_mid", "x1_weight_slow")
STEP = 1e-3  # in prior widths


def population(values: Values, ia_magnitude: float = IA_MAGNITUDE) -> IaPopulation:
    """Return the population of one survey, from the values of `PHYSICS` and `DEPARTURES`."""
    x1, ebv, r_v = {}, {}, {}
    for host in ("light", "massive"):
        mode = float(np.clip(values[f"{host}_x1_mode"] + values["x1_shift"], -2.5, 2.5))
        x1[host] = mode, values[f"{host}_x1_below"], values[f"{host}_x1_above"]
        ebv[host] = min(values[f"{host}_ebv"] * values["ebv_factor"], 1.0)
        r_v[host] = float(np.clip(values[f"{host}_rv_mean"], 0.5, 7)), values[f"{host}_rv_sigma"]
    return IaPopulation(
        ia_magnitude=ia_magnitude,
        **{name: values[name] for name in ("alpha", "beta", "beta_scatter", "scatter", "mass_step")},
        colour=(values["colour_mean"], values["colour_sigma"]),
        x1=x1["light"],
        host_ebv=ebv["light"],
        host_rv=r_v["light"],
        massive_x1=x1["massive"],
        massive_ebv=ebv["massive"],
        massive_rv=r_v["massive"],
    )


def starting_values() -> dict[str, float]:
    return {name: prior.centre for name, prior in (PHYSICS | DEPARTURES).items()}


class Simulated(NamedTuple):
    """Simulated Ia that pass the data's cuts, with their truth and the settings that they were made with.

    `depth` is the mean of -2.5 log10(flux_err) over its light curve, and `sky_depth` the same without the
    supernova's own noise. `host_z_pull` is each host photo-z's error over its stated one, or None if the
    fits do not use it, and `host_z_width` is the width that those were drawn with.
    """

    fits: Supernovae
    draws: IaDraws
    z: Floats
    peak_mag: Floats
    depth: Floats
    sky_depth: Floats
    host_z_pull: Floats | None
    host_z_width: float
    population: IaPopulation
    selection: Pair | None
    redshift_efficiency: Sequence[Pair]

    def first(self, count: int) -> "Simulated":
        rows = slice(count)
        return self._replace(
            fits=self.fits.take(rows),
            draws=IaDraws._make(column[rows] for column in self.draws),
            z=self.z[rows],
            peak_mag=self.peak_mag[rows],
            depth=self.depth[rows],
            sky_depth=self.sky_depth[rows],
            host_z_pull=None if self.host_z_pull is None else self.host_z_pull[rows],
        )


class Reweighting:
    """One survey's simulation under other parameters."""

    def __init__(self, simulated: Simulated, z_knots: Floats) -> None:
        self.simulated, self.z_knots = simulated, z_knots
        made = simulated.population
        self._magnitude = made.magnitude(simulated.draws)
        self._log_density = (
            made.log_density(simulated.draws)
            + log_selected(simulated.peak_mag, simulated.selection)
            + log_efficiency(simulated.z, simulated.redshift_efficiency)
        )
        self._by_depth = _depth_terms(simulated.z, simulated.sky_depth, z_knots)
        self._by_x1 = splines(simulated.draws.x1, X1_KNOTS)[:, 1:4]
        self._by_z = np.array(
            [
                log_efficiency(simulated.z, list(zip(z_knots, np.exp(step), strict=True)))
                for step in np.triu(np.ones((len(z_knots),) * 2))[1:]
            ]
        ).T
        # Most steps of the fit change only one of these.
        self._shift, self._log_ratio = lru_cache(4)(self._shifted), lru_cache(4)(self._log_density_ratio)

    def _shifted(self, wanted: IaPopulation) -> Floats:
        simulated = self.simulated
        return wanted.magnitude(simulated.population.moved_to(wanted, simulated.draws)) - self._magnitude

    def _log_density_ratio(self, wanted: IaPopulation) -> Floats:
        return wanted.log_density(self.simulated.draws) - self._log_density

    def __call__(self, values: Values) -> tuple[Floats, Floats]:
        """Return each Ia's weight, with a sum of 1, and how much fainter it becomes."""
        simulated, made = self.simulated, self.simulated.population
        wanted = population(values, made.ia_magnitude)
        drawn = {
            name: getattr(wanted, name) for name in ("x1", "massive_x1", "colour", "host_ebv", "massive_ebv")
        }
        shift = self._shift(replace(wanted, **{name: getattr(made, name) for name in drawn}))
        log_weight = (
            self._log_ratio(replace(made, **drawn))
            + log_selected(simulated.peak_mag + shift, (values["selection_mag"], values["selection_width"]))
            + self._by_z @ [values[f"efficiency_{at}"] for at in range(1, len(self.z_knots))]
            + values["massive_log_odds"] * simulated.draws.massive_host
            + self._by_depth @ [values[name] for name in DEPTH_TILTS]
            + self._by_x1 @ [values[name] for name in X1_HUMPS]
        )
        if simulated.host_z_pull is not None:
            pull, width = (
                simulated.host_z_pull / simulated.host_z_width,
                values["host_z_pull"] / simulated.host_z_width,
            )
            log_weight -= (np.abs(pull) < 4) * (
                (width**-2 - 1) * pull**2 / 2 + np.log(width)
            )  # not of wrong hosts
        weight = np.exp(log_weight - log_weight.max())
        return weight / weight.sum(), shift


def _depth_terms(z: Floats, depth: Floats, z_knots: Floats) -> Floats:
    """Return the depth less its mean at that redshift, times each of three splines in redshift."""
    broad = splines(z, z_knots[[0, -1]])
    return broad * (depth - broad @ np.linalg.lstsq(broad, depth)[0])[:, None]


class Moments:
    """The summaries of a survey's supernovae that the fit matches. The data have `count` Ia."""

    def __init__(self, supernovae: Supernovae, depth: Floats, z_knots: Floats, count: float) -> None:
        z, x1, c = supernovae.z, supernovae.x1, supernovae.c
        self._broad = broad = splines(z, z_knots[[0, -1]])
        hosts = 0.5 + np.outer(supernovae.host_step, [-1, 1])
        self._shape = np.column_stack([np.ones(len(z)), 10 * c, x1])
        self._counted = np.column_stack(
            [
                broad * depth[:, None],  # first, as `model_covariance` expects
                splines(z, z_knots),
                products(broad, np.column_stack([10 * c, x1])),
                products(hosts, splines(c, (-0.25, -0.12, -0.05, 0.02, 0.12, 0.3))),
                products(hosts, splines(x1, X1_KNOTS)),
            ]
        )
        by_colour = products(hosts, splines(c, (-0.25, -0.04, 0.08, 0.3))) * (count >= FEWEST_FOR_RESIDUALS)
        whole = by_colour.sum(axis=1, keepdims=True)
        self._of_pull = np.column_stack([by_colour, whole * x1[:, None], whole * 10 * c[:, None] * broad])
        self._of_size = np.column_stack([by_colour, whole * broad])
        self._error = np.sqrt(supernovae.fit_covariances[0] + supernovae.var_velocity + 0.1**2)
        every_other = z_knots[np.linspace(0, len(z_knots) - 1, len(z_knots) // 2 + 1).astype(int)]
        mean = splines(z, every_other) if count > PER_KNOT else np.ones((len(z), 1))
        self._mean, self._residual = mean / self._error[:, None], supernovae.residual

    def _pulls(self, weight: Floats, shift: Floats | float) -> tuple[Floats, Floats]:
        """Return the pulls from the survey's own mean, and their sizes. Both level off for outliers."""
        pull, weighted = (self._residual + shift) / self._error, self._mean.T * weight
        gram = weighted @ self._mean
        pull -= self._mean @ np.linalg.solve(gram + 1e-9 * gram.trace() * np.eye(len(gram)), weighted @ pull)
        pull /= np.sqrt(max(1 - len(gram) * np.sum(weight**2), 0.5))  # the mean took up some of the scatter
        pull = 3 * np.tanh(pull / 3)
        return pull, np.sqrt(1 + pull**2) - 1

    def means(self, weight: Floats, shift: Floats | float = 0.0) -> Floats:
        pull, size = self._pulls(weight, shift)
        return np.concatenate(
            [weight @ self._counted, weight * pull @ self._of_pull, weight * size @ self._of_size]
        )

    def deviations(self, weight: Floats, shift: Floats | float = 0.0) -> Floats:
        """Return [supernova, moment]: each one's contribution to `means`, less the mean."""
        pull, size = self._pulls(weight, shift)
        each = np.column_stack([self._counted, pull[:, None] * self._of_pull, size[:, None] * self._of_size])
        return each - weight @ each

    def model_covariance(self, p_ia: Floats) -> Floats:
        """Return the covariance of `means` that no number of supernovae would reduce.

        Contaminants that the classifier has not met make its log odds wrong, by an amount that varies
        smoothly with z, c and x1. And the simulated flux errors follow the data's only so well.
        """
        weight = p_ia / p_ia.sum()
        shifts = self.deviations(weight).T * (weight * (1 - p_ia)) @ products(self._broad, self._shape)
        of_depth = np.eye(len(shifts), self._broad.shape[1]) * DEPTH_ERROR * (weight @ self._broad)
        return LOG_ODDS_ERROR**2 * shifts @ shifts.T + of_depth @ of_depth.T


class Survey:
    """One survey's part of the fit."""

    def __init__(
        self,
        data: Supernovae,
        p_ia: Floats,
        mb: Floats,
        depth: Floats,
        simulated: Simulated,
        *,
        has_spectroscopic_z: bool,
    ) -> None:
        """`mb` only sets where the search for the selection begins."""
        self.count = count = float(p_ia.sum())
        likely = p_ia >= min(0.5, p_ia.max())
        most = MOST_KNOTS if has_spectroscopic_z else MOST_PHOTOZ_KNOTS
        knots = redshift_knots(data.z[likely], int(np.clip(count / PER_KNOT, 3, most)))
        self.reweighting = Reweighting(simulated, knots)
        simulated = simulated.first(int(max(SIMULATED_PER_OBJECT * count, FEWEST_SIMULATED)))
        self._reweighting = Reweighting(simulated, knots)
        self._moments = Moments(simulated.fits, simulated.depth, knots, count)
        observed = Moments(data, depth, knots, count)
        self._observed, self._model_covariance = observed.means(p_ia / count), observed.model_covariance(p_ia)
        faint_end = np.quantile((mb - 2.5 * np.log10(1 + data.z))[likely], 0.9)
        self.priors = DEPARTURES | {
            "selection_mag": Prior(float(faint_end) + 0.3, 1.5),
            "selection_width": Prior(0.4, 0.6, is_log=True),
            "massive_log_odds": Prior(0.0, 0.5),
            **dict.fromkeys(DEPTH_TILTS, Prior(0.0, 1.0)),
            **dict.fromkeys(X1_HUMPS, Prior(0.0, 0.6)),
        }
        if simulated.host_z_pull is not None:
            self.priors["host_z_pull"] = Prior(1.0, 0.15, is_log=True)
        for at, span in enumerate(np.diff(np.log(knots)), start=1):
            self.priors[f"efficiency_{at}"] = Prior(0.0, EFFICIENCY_WANDER * float(np.sqrt(span)))

    def weigh(self, values: Values | None) -> None:
        """Weigh the moments by their covariance under these parameters, or as simulated."""
        size = len(self._reweighting.simulated.z)
        weight, shift = self._reweighting(values) if values else (np.full(size, 1 / size), 0.0)
        deviations = self._moments.deviations(weight, shift)
        covariance = (
            deviations.T * weight @ deviations * (1 / self.count + np.sum(weight**2)) + self._model_covariance
        )
        covariance += np.eye(len(covariance)) / self.count**2  # none is known to better than one supernova
        self._whitening = np.linalg.inv(np.linalg.cholesky(covariance))

    def misfit(self, values: Values) -> Floats:
        """Return the data's moments less the simulation's, as independent pulls."""
        return self._whitening @ (self._observed - self._moments.means(*self._reweighting(values)))


class Tuned(NamedTuple):
    """One survey's fitted parameters, the shared ones included.

    `stepped` has them again with each free one moved a little. Any quantity's changes under those steps,
    times `modes`, are its shifts under independent one-sigma errors that all surveys share.
    """

    values: dict[str, float]
    errors: dict[str, float]
    stepped: list[dict[str, float]]
    modes: Floats


def tune(surveys: Sequence[Survey], fixed: Values, start: Sequence[Values] = ()) -> list[Tuned]:
    """Fit all surveys together. The search counts parameters in prior widths from their priors' centres."""
    from scipy.optimize import least_squares

    shared = [name for name in PHYSICS if name not in fixed]
    ends = np.cumsum([len(shared), *(len(survey.priors) for survey in surveys)])
    places = [np.r_[: len(shared), first:end] for first, end in pairwise(ends)]
    priors = [{name: PHYSICS[name] for name in shared} | survey.priors for survey in surveys]
    sigmas, is_step, numbers = np.zeros(ends[-1]), np.zeros(ends[-1], bool), range(len(surveys))
    for number, own in enumerate(priors):
        is_step[places[number]] = [name.startswith("efficiency") for name in own]
        begun = start[number] if start else {}
        sigmas[places[number]] = [own[name].sigmas(begun.get(name, own[name].centre)) for name in own]

    def values_of(number: int, sigmas: Floats) -> dict[str, float]:
        own = zip(priors[number].items(), sigmas[places[number]], strict=True)
        return {**fixed, **{name: float(prior.at(value)) for (name, prior), value in own}}

    def stepped(number: int, sigmas: Floats) -> list[dict[str, float]]:
        return [values_of(number, sigmas + STEP * (np.arange(len(sigmas)) == at)) for at in places[number]]

    def misfits(sigmas: Floats) -> Floats:
        own = (survey.misfit(values_of(number, sigmas)) for number, survey in enumerate(surveys))
        # The efficiency may have sharp edges, such as a cut in redshift, so its prior has heavy tails.
        return np.concatenate([*own, np.where(is_step, np.arcsinh(sigmas), sigmas)])

    def derivatives(sigmas: Floats) -> Floats:
        def of_survey(number: int) -> Floats:
            now = surveys[number].misfit(values_of(number, sigmas))
            block = np.zeros((len(sigmas), len(now)))
            block[places[number]] = [surveys[number].misfit(one) - now for one in stepped(number, sigmas)]
            return block.T / STEP

        of_priors = np.diag(np.where(is_step, 1 / np.hypot(1, sigmas), 1.0))
        return np.vstack([*ordered_map(of_survey, numbers), of_priors])

    limit = np.where(is_step, 100.0, 5.0)
    for is_rough in (False,) if start else (True, False):
        for number, survey in enumerate(surveys):
            survey.weigh(None if is_rough else values_of(number, sigmas))
        bounds, tolerance = (-limit, limit), 3e-2 if is_rough else 2e-3
        found = least_squares(misfits, sigmas.clip(*bounds), derivatives, bounds, ftol=tolerance, max_nfev=20)
        sigmas = found.x
    root = np.linalg.cholesky(np.linalg.inv(found.jac.T @ found.jac))
    tuned = []
    for number in numbers:
        values, above = (values_of(number, at) for at in (sigmas, sigmas + np.linalg.norm(root, axis=1)))
        errors = {name: above[name] - values[name] for name in values}
        tuned.append(Tuned(values, errors, stepped(number, sigmas), root[places[number]] / STEP))
    return tuned
