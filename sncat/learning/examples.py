"""The labelled rows that a classifier learns from. They need not be objects of the data set that it types."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sncat.arrays import Bools, Floats, Ints

IA = "Ia"
Names = NDArray[np.str_]


class Examples(NamedTuple):
    """`features` is (rows, features), and the rest have one value a row.

    `classes` are names such as Ia and Ibc. Rows with one number in `group` show one supernova, as its curve
    cut at several ages does, and stay on one side of every fold. `weight` is how much a row counts in
    learning, and `calibration_weight` how much in calibrating: 1 is one object.
    """

    features: np.ndarray
    classes: Names
    group: Ints
    weight: Floats
    calibration_weight: Floats

    @classmethod
    def of(cls, features: np.ndarray, classes: Names | Bools, group: Ints | None = None) -> "Examples":
        """Return rows of equal weight. In place of names, `classes` may tell which rows are Ia."""
        names = np.where(classes, IA, "other") if classes.dtype == bool else classes
        ones = np.ones(len(features))
        return cls(features, names, np.arange(len(features)) if group is None else group, ones, ones)

    @property
    def is_ia(self) -> Bools:
        return self.classes == IA

    def take(self, rows: Ints | Bools) -> "Examples":
        return Examples._make(column[rows] for column in self)


def joined_examples(parts: Sequence[Examples]) -> Examples:
    """Return all the rows. Groups keep their numbers, so give other supernovae other numbers."""
    return Examples._make(np.concatenate(columns) for columns in zip(*parts, strict=True))


def folds_of(labels: np.ndarray, group: Ints, count: int, seed: int) -> Ints:
    """Return each row's fold. A group has one fold, and each label's groups are dealt evenly to the folds."""
    _, first, owner = np.unique(group, return_index=True, return_inverse=True)
    order = np.lexsort([np.random.default_rng(seed).random(len(first)), labels[first]])
    return (np.argsort(order) % count)[owner]
