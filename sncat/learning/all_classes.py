"""A probability above zero for every class, from a model of those that have enough objects to learn."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sncat.arrays import Floats
from sncat.learning.examples import Examples

FEWEST_TO_LEARN = 3  # supernovae of one class


class AllClasses:
    """`model` has a column for each class that `is_learnt`, in the order of `classes`, which are sorted.

    Each other class gets its `prior`: its share of the objects, after half an object is added to every class.
    `doubt` is the share of each answer that is the prior: one object's worth.
    """

    model: Any

    def __init__(self, classes: Sequence[str], examples: Examples) -> None:
        self.classes = sorted({*classes, *map(str, np.unique(examples.classes))})
        members = [examples.classes == name for name in self.classes]
        self.is_learnt = np.array([len(np.unique(examples.group[own])) >= FEWEST_TO_LEARN for own in members])
        counts = np.array([examples.calibration_weight[own].sum() for own in members]) + 0.5
        self.prior, self.doubt = counts / counts.sum(), float(1 / counts.sum())

    def learnable(self, examples: Examples) -> Examples:
        """Return the rows that `model` learns from."""
        return examples.take(np.isin(examples.classes, np.array(self.classes)[self.is_learnt]))

    def predict_proba(self, features: Floats) -> Floats:
        p = np.tile(self.prior, (len(features), 1))
        p[:, self.is_learnt] = self.prior[self.is_learnt].sum() * self.model.predict_proba(features)
        return (1 - self.doubt) * p + self.doubt * self.prior
