"""A classifier that reads light curves too, and adds what it finds in them to the features."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sncat.arrays import Floats, Ints
from sncat.curves import Curves, take
from sncat.learning.class_templates import ClassTemplates, learn_templates
from sncat.learning.curve_statistics import of_points
from sncat.learning.descriptors import Named
from sncat.learning.examples import Examples, RowCurves, folds_of
from sncat.parallel import ordered_map

FOLDS = 5
BLOCK = 2000  # curves that one thread holds


class WithCurves:
    """`model` takes the features, then any `templates`' evidence, and then any statistics of the points."""

    model: Any

    def __init__(self, *, bands: int, has_statistics: bool) -> None:
        self.bands, self.has_statistics = bands, has_statistics
        self.templates: ClassTemplates | None = None

    def learn(self, examples: Examples, seed: int) -> Examples:
        """Fit the templates. Return the rows for `model`, each with evidence from a fit that left it out."""
        assert examples.curves
        folds = folds_of(examples.classes, examples.group, FOLDS, seed)
        versions = learn_templates(examples, folds, seed)
        self.templates = versions.pop() if versions else None

        def describe(curves: Curves, rows: Ints) -> np.ndarray:
            found = np.empty((len(rows), len(self.names)), np.float32)
            for fold in np.unique(folds[rows]):
                own = np.flatnonzero(folds[rows] == fold)
                found[own] = self._columns(take(curves, own), versions[fold] if versions else None)
            return found

        return examples._replace(features=self._extended(examples.features, examples.curves, describe))

    def inputs(self, features: Floats, curves: RowCurves) -> np.ndarray:
        """Return the rows that `model` takes."""
        return self._extended(features, curves, lambda block, _: self._columns(block, self.templates))

    @property
    def names(self) -> list[str]:
        """The names of the columns that follow the features."""
        empty = Curves(np.zeros(2, np.int64), np.zeros(0), np.zeros(0, np.int64), np.zeros(0), np.zeros(0))
        return list(self._named(empty, self.templates))

    def _named(self, curves: Curves, templates: ClassTemplates | None) -> Named:
        evidence = templates.evidence(curves) if templates else {}
        return evidence | (of_points(curves, self.bands) if self.has_statistics else {})

    def _columns(self, curves: Curves, templates: ClassTemplates | None) -> np.ndarray:
        return np.column_stack(list(self._named(curves, templates).values())).astype(np.float32)

    def _extended(
        self, features: Floats, curves: RowCurves, describe: Callable[[Curves, Ints], np.ndarray]
    ) -> np.ndarray:
        if not (self.templates or self.has_statistics):
            return features
        if curves.bands != self.bands:
            raise ValueError("the curves have other bands than the model")
        found = np.empty((len(features), len(self.names)), np.float32)
        blocks = [np.arange(len(features))[start : start + BLOCK] for start in range(0, len(features), BLOCK)]
        described = ordered_map(lambda rows: describe(curves[rows].read(), rows), blocks)
        for rows, columns in zip(blocks, described, strict=True):
            found[rows] = columns
        return np.hstack([features, found])
