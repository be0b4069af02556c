"""p(z) is p_templates^a p_networks^b p_training^c, normalised; a, b and c are fitted by cross-validation."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr, ndtri, softmax

from sncat.arrays import Floats
from sncat.curves import Curves
from sncat.learning.examples import Names
from sncat.learning.network import FeatureScaler
from sncat.learning.photoz.densities import (
    BINS,
    Estimates,
    at_mean,
    bins_of,
    centres,
    cumulative,
    interpolate_rows,
    normalised,
    pull_quantiles,
)
from sncat.learning.photoz.templates import Scans, Templates

MIN_POOLED = 200  # training objects, below which the networks answer alone
FLOOR = 0.03  # of p_networks, added to p_templates so that the templates never rule a redshift out
COVERAGES = np.array([0.68, 0.95])
TAIL = 1e-6  # the least probability that single precision resolves
RIDGE = 5.0  # holds the powers near a half when there are few objects


class PooledDensity:
    """Each power is log-linear in the templates' redshift, its width and the quality of their fit."""

    def __init__(self, templates: Templates) -> None:
        self.templates = templates

    def train(
        self,
        curves: Curves,
        z: Floats,
        edges: Floats,
        networks: Floats,
        prior: Floats,
        types: Names | None = None,
    ) -> Estimates:
        """Fit to the networks' out-of-fold masses, and return the pooled out-of-fold estimates."""
        scans = self.templates.train(curves, z, edges, types)
        true_bin = np.arange(len(z)), bins_of(edges, z)
        self.edges_, self.log_prior_ = edges, np.log(prior + 0.1 / BINS)
        covariates = self._covariates(scans)
        self.scaler_ = FeatureScaler().fit(covariates)
        terms, logs = self.scaler_.design_matrix(covariates), self._logs(scans, networks)

        def cost(flat: Floats) -> tuple[float, Floats]:
            powers, rates = _powers(terms, flat.reshape(3, -1))
            mass = _pooled(powers, logs)
            by_power = np.einsum("kib,ib->ki", logs, mass) - logs[:, true_bin[0], true_bin[1]]
            gradient = ((by_power * rates) @ terms).ravel() + 2 * RIDGE * flat
            return (RIDGE * flat @ flat - np.log(mass[true_bin] + 1e-30).sum()) / len(z), gradient / len(z)

        self.slopes_ = minimize(cost, np.zeros(3 * terms.shape[1]), jac=True, method="L-BFGS-B", tol=1e-5).x
        mass = self._mass(terms, logs)
        below = interpolate_rows(z[:, None], edges, cumulative(mass))
        self.pulls_ = pull_quantiles(below, COVERAGES, tail=TAIL) + np.array([1e-6, 2e-6])  # strictly rising
        return self._estimates(mass)

    def estimate(self, curves: Curves, networks: Floats) -> Estimates:
        scans = self.templates.scans(curves)
        terms = self.scaler_.design_matrix(self._covariates(scans))
        return self._estimates(self._mass(terms, self._logs(scans, networks)))

    def _covariates(self, scans: Scans) -> Floats:
        log_z = np.log1p(centres(self.edges_))
        mean = (scans.mass * log_z).sum(axis=1)
        variance = (scans.mass * (log_z - mean[:, None]) ** 2).sum(axis=1)
        return np.column_stack([mean, np.log(variance + log_z[0] ** 2), scans.misfit])

    def _logs(self, scans: Scans, networks: Floats) -> Floats:
        """Return ln of the templates' masses, the networks' and the training set's, as (3, objects, BINS)."""
        found = np.log(scans.mass + FLOOR * networks), np.log(networks), self.log_prior_
        return np.array(np.broadcast_arrays(*found), np.float32)

    def _mass(self, terms: Floats, logs: Floats) -> Floats:
        return _pooled(_powers(terms, self.slopes_.reshape(3, -1))[0], logs).astype(float)

    def _estimates(self, mass: Floats) -> Estimates:
        """Stretch each density so that the `COVERAGES` hold for the left-out redshifts."""
        pulls = ndtri(cumulative(mass).clip(TAIL, 1 - TAIL))
        wanted = ndtri((1 + COVERAGES) / 2)
        stretched = np.interp(
            np.abs(pulls), [0, *self.pulls_, 99 * self.pulls_[1]], [0, *wanted, 99 * wanted[1]]
        )
        return at_mean(self.edges_, normalised(np.diff(ndtr(np.sign(pulls) * stretched))))


def _powers(terms: Floats, slopes: Floats) -> tuple[Floats, Floats]:
    """Return the three powers of each object, and their derivatives. Only the prior's may be negative."""
    linear = (slopes[:, None] * terms).sum(axis=2)
    positive = np.exp(linear[:2].clip(max=3)) / 2
    return np.vstack([positive, linear[2]]), np.vstack([positive, np.ones(len(terms))])


def _pooled(powers: Floats, logs: Floats) -> Floats:
    return softmax(np.einsum("ki,kib->ib", powers.astype(np.float32), logs), axis=1)
