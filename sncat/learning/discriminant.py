"""A discriminant with heavy tails. It learns a class from a handful of objects, which trees cannot."""

from typing import Self

import numpy as np
from scipy.special import log_softmax

from sncat.arrays import Floats, Ints, Singles

PRIOR_OBJECTS = 20  # a class of this size has a covariance halfway between its own and the common one
DEGREES_OF_FREEDOM = 5


class Discriminant:
    """Each class is a Student's t, in the few directions along which the classes' means differ.

    It uses all inputs, or the `most` that best tell the classes apart. `ridge` times each one's variance
    is added to their covariance within classes. The directions hold `kept` of the variance between classes.
    """

    def __init__(self, *, ridge: float, kept: float, most: int | None = None) -> None:
        self.ridge, self.kept, self.most = ridge, kept, most

    def fit(self, inputs: Singles, labels: Ints, weight: Floats, counts: Floats) -> Self:
        """`labels` count from 0. `weight` sets the classes' shares, and `counts` is 1 for a whole object."""
        members = np.eye(labels.max() + 1)[labels].T * weight
        shares = members.sum(axis=1) / weight.sum()
        means = members @ inputs / members.sum(axis=1, keepdims=True)
        residuals = inputs - means[labels]
        common = (residuals.T * weight) @ residuals / weight.sum()
        common += self.ridge * np.diag(common.diagonal() + 0.05)
        between = np.sqrt(shares)[:, None] * (means - shares @ means)
        used = _telling(common, between, self.most) if self.most else np.arange(len(common))
        whitening = np.linalg.inv(np.linalg.cholesky(common[np.ix_(used, used)])).T
        _, lengths, directions = np.linalg.svd(between[:, used] @ whitening, full_matrices=False)
        kept = 1 + np.searchsorted(np.cumsum(lengths**2), self.kept * (lengths @ lengths))
        self.projection_ = np.zeros((len(common), kept))
        self.projection_[used] = whitening @ directions[:kept].T
        offsets = residuals @ self.projection_
        covariances = [
            ((offsets.T * own) @ offsets + PRIOR_OBJECTS * np.eye(kept)) / (own.sum() + PRIOR_OBJECTS)
            for own in (members > 0) * counts
        ]
        self.means_, self.precisions_ = means @ self.projection_, np.linalg.inv(covariances)
        self.log_shares_ = np.log(shares)
        return self

    def log_probabilities(self, inputs: Singles) -> Floats:
        """Return (rows, classes)."""
        offsets = (inputs @ self.projection_)[None] - self.means_[:, None]
        chi2 = (offsets @ self.precisions_ * offsets).sum(axis=2).T
        power = (DEGREES_OF_FREEDOM + self.means_.shape[1]) / 2
        heights = self.log_shares_ + np.linalg.slogdet(self.precisions_)[1] / 2
        return log_softmax(heights - power * np.log1p(chi2 / DEGREES_OF_FREEDOM), axis=1)


def _telling(within: Floats, between: Floats, count: int) -> Ints:
    """Return inputs chosen one by one, each for the most that it lowers Wilks's lambda."""
    covariances, chosen = np.array([within + between.T @ between, within]), np.zeros(len(within), bool)
    for _ in range(min(count, len(within))):
        left = np.flatnonzero(~chosen)
        total, own = covariances[:, left, left]
        chosen[best := left[np.argmax(total / own)]] = True
        column = covariances[:, :, best, None]
        covariances = covariances - column * column.transpose(0, 2, 1) / column[:, best, None]
    return np.flatnonzero(chosen)
