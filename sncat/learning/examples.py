"""The labelled rows that a classifier learns from. They need not be objects of the data set that it types."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sncat.arrays import Bools, Floats, Ints
from sncat.curves import Curves, joined, take

IA = "Ia"
Names = NDArray[np.str_]
REAL_CLASSES = (IA, "Ia-pec", "II", "IIn", "Ibc", "SLSN-I", "other")  # as in the macro `supernova_class`


@dataclass(frozen=True, kw_only=True)
class RowCurves:
    """The light curves of some rows, read only when asked for: without Milky Way dust, in days from the peak.

    Row `i` is object `position[i]` of `readers[reader[i]]`, which gives the curves at any positions.
    """

    readers: Sequence[Callable[[Ints], Curves]]
    reader: Ints
    position: Ints
    bands: int

    @classmethod
    def of(cls, read: Callable[[Ints], Curves], count: int, bands: int) -> "RowCurves":
        return cls(readers=[read], reader=np.zeros(count, np.int64), position=np.arange(count), bands=bands)

    def __getitem__(self, rows: Ints | Bools | slice) -> "RowCurves":
        return replace(self, reader=self.reader[rows], position=self.position[rows])

    def __add__(self, other: "RowCurves") -> "RowCurves":
        return replace(
            self,
            readers=[*self.readers, *other.readers],
            reader=np.concatenate([self.reader, other.reader + len(self.readers)]),
            position=np.concatenate([self.position, other.position]),
        )

    def read(self) -> Curves:
        """Return the curves, of which there is at least one."""
        pieces = [self.readers[one](self.position[self.reader == one]) for one in np.unique(self.reader)]
        return take(joined(pieces), np.argsort(np.argsort(self.reader, kind="stable")))


class Unlabelled(NamedTuple):
    """Objects that a model may see, without their labels."""

    features: np.ndarray
    curves: RowCurves | None = None


class Examples(NamedTuple):
    """`features` is (rows, features), and the rest have one value a row.

    `classes` are names such as Ia and Ibc. Rows with one number in `group` show one supernova, as its curve
    cut at several ages does, and stay on one side of every fold. `weight` is how much a row counts in
    learning, and `calibration_weight` how much in calibrating: 1 is one object. With `curves`, the default
    classifier learns templates too, from the first row of each group.
    """

    features: np.ndarray
    classes: Names
    group: Ints
    weight: Floats
    calibration_weight: Floats
    curves: RowCurves | None = None

    @classmethod
    def of(
        cls,
        features: np.ndarray,
        classes: Names | Bools,
        group: Ints | None = None,
        curves: RowCurves | None = None,
    ) -> "Examples":
        """Return rows of equal weight. In place of names, `classes` may tell which rows are Ia."""
        names = np.where(classes, IA, "other") if classes.dtype == bool else classes.astype(str)
        ones = np.ones(len(features))
        return cls(features, names, np.arange(len(features)) if group is None else group, ones, ones, curves)

    @property
    def is_ia(self) -> Bools:
        return self.classes == IA

    def take(self, rows: Ints | Bools) -> "Examples":
        return Examples._make(None if column is None else column[rows] for column in self)


def joined_examples(parts: Sequence[Examples]) -> Examples:
    """Return all the rows, with curves if every part has them. Groups keep their numbers."""
    *columns, curves = zip(*parts, strict=True)
    joined_curves = sum(curves[1:], curves[0]) if all(curves) else None
    return Examples._make([*map(np.concatenate, columns), joined_curves])


def folds_of(labels: np.ndarray, group: Ints, count: int, seed: int) -> Ints:
    """Return each row's fold. A group has one fold, and each label's groups are dealt evenly to the folds."""
    _, first, owner = np.unique(group, return_index=True, return_inverse=True)
    order = np.lexsort([np.random.default_rng(seed).random(len(first)), labels[first]])
    return (np.argsort(order) % count)[owner]
