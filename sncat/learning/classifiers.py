"""One trial of any classification method: from training objects to a fitted model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import make_pipeline

from sncat.arrays import Bools, Floats
from sncat.errors import SncatError, first_line, suggestion
from sncat.learning.all_classes import FEWEST_TO_LEARN, AllClasses
from sncat.learning.appendix import PIPELINES
from sncat.learning.automl import tpot_search
from sncat.learning.blend import Blend
from sncat.learning.boosting import BoostedTrees, ClassTrees
from sncat.learning.class_blend import ClassBlend
from sncat.learning.examples import IA, Examples, RowCurves, Unlabelled
from sncat.learning.methods import METHODS, SCORERS, Search, best_settings, filling_gaps, seeded
from sncat.learning.with_curves import WithCurves

FEWEST_OF_A_CLASS = 5
ROWS_AT_ONCE = 50_000


class Trained(NamedTuple):
    """A fitted model, and the settings worth recording."""

    model: Any
    settings: Mapping[str, object]


@dataclass(frozen=True, kw_only=True)
class Classifier:
    """A method with its options. `method` is a name that --method takes, or a scikit-learn estimator.

    With `classes` it is multiclass, and gives a probability to each of those and of the training rows' own.
    """

    method: str | BaseEstimator = "default"
    fixed: Mapping[str, object] = field(default_factory=dict)
    search: Search | None = None
    minutes: float = 5.0
    calibrate: bool = False
    self_training: bool = True
    classes: Sequence[str] = ()

    @property
    def is_default(self) -> bool:
        """Whether it is the method that has a use for light curves, weights and unlabelled objects."""
        return self.method == "default" or isinstance(self.method, Blend)

    @property
    def self_trains(self) -> bool:
        return self.is_default and self.self_training

    def train(self, examples: Examples, *, unlabelled: Unlabelled | None, seed: int) -> Trained:
        """Fit to the training rows. Only the default method heeds their groups, weights and curves."""
        check_labels(examples.is_ia, fewest=max(FEWEST_OF_A_CLASS, self.search.folds if self.search else 0))
        if self.method == "tpot":
            return self._evolved(examples.features, examples.is_ia, seed)
        if not (self.is_default and examples.curves):
            return self._on_features(examples, unlabelled.features if unlabelled else None, seed)
        outer = WithCurves(bands=examples.curves.bands, has_statistics=bool(self.classes))
        examples, others = outer.learn(examples, seed), None
        if unlabelled and unlabelled.curves:
            others = outer.inputs(unlabelled.features, unlabelled.curves)
        outer.model, settings = self._on_features(examples, others, seed)
        return Trained(outer, settings)

    def _on_features(self, examples: Examples, unlabelled: Floats | None, seed: int) -> Trained:
        estimator = seeded(self._estimator(), seed)
        try:
            if not self.classes:
                return self._fitted(estimator, examples, unlabelled, seed)
            outer = AllClasses(self.classes, examples)
            if outer.is_learnt.sum() < 2:
                raise SncatError(
                    f"--multiclass needs two classes with {FEWEST_TO_LEARN} supernovae each. Widen --train."
                )
            outer.model, settings = self._fitted(estimator, outer.learnable(examples), unlabelled, seed)
            return Trained(outer, settings)
        except (TypeError, ValueError) as error:  # how scikit-learn and XGBoost refuse a setting or a sample
            raise SncatError(f"the classifier could not be trained: {first_line(error)}.") from error

    def _fitted(
        self, estimator: BaseEstimator, examples: Examples, unlabelled: Floats | None, seed: int
    ) -> Trained:
        if isinstance(estimator, Blend):
            return Trained(estimator.learn(examples, unlabelled), _plain_settings(estimator))
        labels: np.ndarray = examples.is_ia
        if self.classes:
            labels = np.unique(examples.classes, return_inverse=True)[1]
        sample = examples.features, labels
        if self.search:
            space = {
                name: draw for name, draw in METHODS[self.method].space.items() if name not in self.fixed
            }
            estimator.set_params(**best_settings(estimator, space, self.search, sample, seed))
        model = filling_gaps(estimator)
        if self.calibrate or not hasattr(model, "predict_proba"):
            model = CalibratedClassifierCV(model, ensemble=False)
        return Trained(model.fit(*sample), _plain_settings(estimator))

    def _estimator(self) -> BaseEstimator:
        if not isinstance(self.method, str):
            return self.method
        if self.method.startswith("tpot-"):
            estimator = make_pipeline(*PIPELINES[self.method.removeprefix("tpot-")]())
        elif self.method == "default":
            estimator = ClassBlend() if self.classes else Blend()
        else:
            estimator = METHODS[self.method].build()
            if self.classes and isinstance(estimator, BoostedTrees):
                estimator = ClassTrees(**estimator.get_params())
        known = estimator.get_params()
        for name in self.fixed:
            if name not in known:
                raise SncatError(f"--param: {self.method} has no setting '{name}'.{suggestion(name, known)}")
        return estimator.set_params(**self.fixed)

    def _evolved(self, features: Floats, is_ia: Bools, seed: int) -> Trained:
        search = self.search or Search("auc", draws=0, folds=5)
        model = tpot_search(
            (features, is_ia.astype(np.int64)),
            scorer=SCORERS[search.score],
            folds=search.folds,
            minutes=self.minutes,
            seed=seed,
        )
        return Trained(model, {"pipeline": " ".join(repr(model[-1]).split())})


def check_labels(is_ia: Bools, fewest: int = FEWEST_OF_A_CLASS) -> None:
    """Refuse a training set that cannot teach the difference between the classes."""
    ia, others = int(is_ia.sum()), int((~is_ia).sum())
    if min(ia, others) < fewest:
        problem = "only one class" if min(ia, others) == 0 < len(is_ia) else "too few labels"
        raise SncatError(
            f"the training set has {problem}: {ia:,} Ia and {others:,} others, and needs {fewest} of each. "
            "Widen --train, or label more objects."
        )


def on_inputs(model: Any) -> Any:
    """Return the part of a fitted classifier that needs no curves."""
    return model.model if isinstance(model, WithCurves) else model


def classes_of(model: Any) -> list[str]:
    """Return the classes whose probabilities a fitted classifier gives: Ia alone, unless it is multiclass."""
    inner = on_inputs(model)
    return inner.classes if isinstance(inner, AllClasses) else [IA]


def class_probabilities(model: Any, features: Floats, curves: RowCurves | None = None) -> np.ndarray:
    """Return (rows, `classes_of`), in the single precision in which probabilities are stored."""
    inner = on_inputs(model)
    columns = slice(None) if isinstance(inner, AllClasses) else slice(1, 2)
    found = np.empty((len(features), len(classes_of(model))), np.float32)
    for start in range(0, len(features), ROWS_AT_ONCE):
        inputs = features[rows := slice(start, start + ROWS_AT_ONCE)]
        if isinstance(model, WithCurves):
            assert curves, "this model reads light curves"
            inputs = model.inputs(inputs, curves[rows])
        found[rows] = np.asarray(inner.predict_proba(inputs))[:, columns]
    return found


def probability_of_ia(model: Any, features: Floats, curves: RowCurves | None = None) -> np.ndarray:
    return class_probabilities(model, features, curves)[:, classes_of(model).index(IA)]


def _plain_settings(estimator: BaseEstimator) -> dict[str, object]:
    return {
        name: value
        for name, value in estimator.get_params().items()
        if isinstance(value, str | int | float | np.number)
    }
