"""Each supernova's bias correction and error, learnt from simulated Ia of the same survey.

SNANA's BBC averages the simulation in cells of redshift, x1, c and host mass. Here the bias is a smooth
function of the same four, so no supernova falls into an empty cell. It also shrinks a noisy x1 or c by as
much as that supernova's own errors call for.
"""

from typing import NamedTuple

import numpy as np

from sncat.arrays import Floats
from sncat.cosmology.splines import products, redshift_knots, splines

# The coefficients that corrections start from. The simulation removes whatever they leave.
ALPHA, BETA = 0.14, 3.1
OUTLIER_SIGMAS = 4.0
COLOUR_KNOTS, STRETCH_KNOTS = (-0.3, -0.12, -0.04, 0.04, 0.14, 0.3), (-3.0, 0.0, 3.0)
LOG_ERROR_KNOTS = np.log([0.04, 0.15, 0.6])
COLOUR_SPREAD, STRETCH_SPREAD = 0.07, 1.0  # about the widths of the true c and x1
TERM_SIZE = 0.15  # mag; the prior width of each term of the bias, which keeps sparse corners smooth
SIMULATED_PER_KNOT, MOST_KNOTS = 1500, 12


class Supernovae(NamedTuple):
    """SALT fits as a Hubble diagram sees them, one value per supernova.

    `excess` is mb less the usual absolute magnitude and the fiducial mu(z). The covariances include the
    effects of the redshift's error, and `var_velocity` is what peculiar velocities add, in mag^2.
    `host_step` is +0.5 in a massive host, -0.5 in a light one, and 0 where the mass is unknown.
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
    var_velocity: Floats

    def take(self, rows: np.ndarray | slice) -> "Supernovae":
        return Supernovae._make(column[rows] for column in self)

    @property
    def residual(self) -> Floats:
        """The Hubble residual from the fiducial model, before any correction."""
        return self.excess + ALPHA * self.x1 - BETA * self.c

    @property
    def fit_covariances(self) -> tuple[Floats, Floats, Floats]:
        """The variance of `residual` from the light-curve fit, and its covariances with x1 and c."""
        with_x1 = self.cov_mb_x1 + ALPHA * self.var_x1 - BETA * self.cov_x1_c
        with_c = self.cov_mb_c + ALPHA * self.cov_x1_c - BETA * self.var_c
        with_mb = self.var_mb + ALPHA * self.cov_mb_x1 - BETA * self.cov_mb_c
        return np.maximum(with_mb + ALPHA * with_x1 - BETA * with_c, 1e-6), with_x1, with_c


class Correction(NamedTuple):
    """One survey's fitted functions. `pulls` [3, 2] has the shares, means and widths of two Gaussians.

    `centres` [3, 2] has the Ia's mean x1 and c, as terms of three splines in redshift.
    """

    z_knots: Floats
    bias_terms: Floats
    variance_terms: Floats
    pulls: Floats
    centres: Floats

    def bias(self, supernovae: Supernovae) -> Floats:
        """Return what to subtract from each residual, in magnitudes."""
        smooth = _bias_design(supernovae, self.z_knots) @ self.bias_terms
        return smooth + _shrinkage(supernovae, self.z_knots, self.centres)

    def variance(self, supernovae: Supernovae) -> Floats:
        """Return the variance of each corrected distance, without peculiar velocities."""
        return _variance_design(supernovae, self.z_knots) @ self.variance_terms


class Learnt(NamedTuple):
    """A correction, with each simulated Ia's corrected error in mu and its weight in the fit."""

    correction: Correction
    residual: Floats
    weight: Floats


def learn_correction(simulated: Supernovae, error: Floats, weight: Floats) -> Learnt:
    """Fit the mean and the variance of `error`, each simulated Ia's measured less its true distance.

    Supernovae count as they will in a cosmology fit: by inverse variance, and not at all if outliers.
    """
    from scipy.optimize import nnls

    weight = weight * weight.sum() / np.sum(weight**2)  # so that it sums to the effective sample size
    count = int(np.clip(weight.sum() / SIMULATED_PER_KNOT, 3, MOST_KNOTS))
    knots = redshift_knots(simulated.z, count)
    design, spread = _bias_design(simulated, knots), _variance_design(simulated, knots)
    prior = np.full(design.shape[1], TERM_SIZE**-2)
    prior[: len(knots) + 1] = 1.0
    variance = simulated.fit_covariances[0] + 0.12**2
    broad = _broad(simulated.z, knots)
    weighted = broad.T * (weight / variance)
    centres = np.linalg.solve(
        weighted @ broad + np.eye(3), weighted @ np.column_stack([simulated.x1, simulated.c])
    )
    error = error - _shrinkage(simulated, knots, centres)
    residual = error - np.median(error)
    for limit in (6.0, OUTLIER_SIGMAS, OUTLIER_SIGMAS):
        kept = weight * (residual**2 < limit**2 * variance)
        weighted = design.T * (kept / variance)
        bias_terms = np.linalg.solve(weighted @ design + np.diag(prior), weighted @ error)
        residual = error - design @ bias_terms
        # A squared residual scatters in proportion to its mean. The last rows keep every term smooth.
        root = np.sqrt(kept) / variance
        scaled = spread * root[:, None]
        smoothing = np.diff(np.eye(spread.shape[1]), axis=0)
        factor = np.linalg.cholesky(scaled.T @ scaled + 4 * smoothing.T @ smoothing)
        target = np.linalg.solve(factor, scaled.T @ (residual**2 * root))
        variance_terms = np.maximum(nnls(factor.T, target)[0], 0.02)
        variance = spread @ variance_terms
    pulls = _two_gaussians(residual / np.sqrt(variance), kept)
    return Learnt(Correction(knots, bias_terms, variance_terms, pulls, centres), residual, kept / variance)


def _broad(z: Floats, z_knots: Floats) -> Floats:
    return splines(z, z_knots[[0, -1]])


def _shrinkage(supernovae: Supernovae, z_knots: Floats, centres: Floats) -> Floats:
    """Return the part of each residual that is expected to be noise in x1 and c, given their own errors.

    This has no fitted factor. The errors tell the apparent brightness, and a fit would use them to pull
    the distances towards the simulation's cosmology.
    """
    _, with_x1, with_c = supernovae.fit_covariances
    x1, c = (np.column_stack([supernovae.x1, supernovae.c]) - _broad(supernovae.z, z_knots) @ centres).T
    by_x1 = with_x1 / (supernovae.var_x1 + STRETCH_SPREAD**2) * x1
    return by_x1 + with_c / (supernovae.var_c + COLOUR_SPREAD**2) * c


def _bias_design(supernovae: Supernovae, z_knots: Floats) -> Floats:
    z, x1, c, step = supernovae.z, supernovae.x1, supernovae.c, supernovae.host_step[:, None]
    broad, colour = _broad(z, z_knots), splines(c, COLOUR_KNOTS)
    return np.column_stack(
        [
            splines(z, z_knots),
            products(colour, broad),
            products(splines(x1, STRETCH_KNOTS), broad),
            colour * step,
            broad * step,
            broad * step * c[:, None] * 5,
            step * x1[:, None],
        ]
    )


def _variance_design(supernovae: Supernovae, z_knots: Floats) -> Floats:
    """Return the fit's own variance, to be rescaled, and a floor of 0.1 mag by colour, host and redshift."""
    measured = supernovae.fit_covariances[0]
    hosts = 0.5 + np.outer(supernovae.host_step, [-1, 1])
    return np.column_stack(
        [
            splines(np.log(measured) / 2, LOG_ERROR_KNOTS) * measured[:, None],
            0.1**2 * products(hosts, splines(supernovae.c, (-0.3, -0.05, 0.1, 0.3))),
            0.1**2 * _broad(supernovae.z, z_knots),
        ]
    )


def _two_gaussians(pull: Floats, weight: Floats) -> Floats:
    """Return the mixture that best describes the pulls, whose tails dust and photo-z make heavy."""
    share, mean, sigma = np.array([[0.8, 0.2], [0.0, 0.0], [0.85, 1.5]])
    for _ in range(30):
        density = share / sigma * np.exp(-0.5 * ((pull[:, None] - mean) / sigma) ** 2) + 1e-300
        member = density * (weight / density.sum(axis=1))[:, None]
        total = member.sum(axis=0)
        share, mean = total / total.sum(), pull @ member / total
        sigma = np.sqrt(np.maximum(pull**2 @ member / total - mean**2, 0.25))
    return np.array([share, mean, sigma])
