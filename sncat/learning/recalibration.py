"""What a classifier of whole light curves can honestly say of unfinished ones."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from sncat.arrays import Floats, Ints

KNOTS = np.array([0.0, 7, 14, 24, 45])  # days of age
SMALLEST = 1e-6  # probability
SLOPE_SIGMA, OFFSET_SIGMA = 0.5, 1.0


class Recalibration(NamedTuple):
    """p is prior * (p_model / prior)^slope * exp(offset), normalised. Both are linear in age between `KNOTS`.

    `slopes` is (knots,), and `offsets` is (knots, classes). With both 0, every object gets the prior.
    """

    prior: Floats
    slopes: Floats
    offsets: Floats

    @classmethod
    def to_prior(cls, prior: Floats) -> "Recalibration":
        return cls(prior, np.zeros(len(KNOTS)), np.zeros((len(KNOTS), len(prior))))

    @classmethod
    def fit(cls, prior: Floats, p: Floats, age: Floats, labels: Ints) -> "Recalibration":
        """Fit to a model's (rows, classes) probabilities of curves that were cut short."""
        start, shares = cls.to_prior(prior), _shares(age)
        evidence, is_true = start._evidence(p), np.eye(len(prior))[labels]
        sigmas = np.repeat([SLOPE_SIGMA, OFFSET_SIGMA], [start.slopes.size, start.offsets.size])

        def unpacked(values: Floats) -> Recalibration:
            return cls(prior, values[: len(KNOTS)], values[len(KNOTS) :].reshape(len(KNOTS), -1))

        def cost(values: Floats) -> tuple[float, Floats]:
            log_p = log_softmax(unpacked(values)._scores(evidence, shares), axis=1)
            error = np.exp(log_p) - is_true
            gradient = np.concatenate([(error * evidence).sum(axis=1) @ shares, (shares.T @ error).ravel()])
            return np.sum((values / sigmas) ** 2) / 2 - np.sum(is_true * log_p), gradient + values / sigmas**2

        # Half a curve never tells more than the model claims.
        bounds = [(0, 1)] * start.slopes.size + [(None, None)] * start.offsets.size
        return unpacked(minimize(cost, np.zeros(len(sigmas)), jac=True, bounds=bounds).x)

    def apply(self, p: Floats, age: Floats) -> Floats:
        return softmax(self._scores(self._evidence(p), _shares(age)), axis=1)

    def _evidence(self, p: Floats) -> Floats:
        return np.log(np.maximum(p, SMALLEST) / np.maximum(self.prior, SMALLEST))

    def _scores(self, evidence: Floats, shares: Floats) -> Floats:
        log_prior = np.log(np.maximum(self.prior, SMALLEST))
        return log_prior + (shares @ self.slopes)[:, None] * evidence + shares @ self.offsets


def _shares(age: Floats) -> Floats:
    """Return (objects, knots) weights that interpolate in age. An undetected object has age 0."""
    return np.column_stack([np.interp(np.nan_to_num(age), KNOTS, row) for row in np.eye(len(KNOTS))])
