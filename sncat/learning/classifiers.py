"""One trial of any classification method: from training objects to a fitted model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import make_pipeline

from sncat.arrays import Bools, Floats
from sncat.errors import SncatError, first_line, suggestion
from sncat.learning.appendix import PIPELINES
from sncat.learning.automl import tpot_search
from sncat.learning.blend import Blend
from sncat.learning.examples import IA, Examples
from sncat.learning.methods import METHODS, SCORERS, Search, best_settings, filling_gaps, seeded

FEWEST_OF_A_CLASS = 5
ROWS_AT_ONCE = 50_000


class Trained(NamedTuple):
    """A fitted model, and the settings worth recording."""

    model: BaseEstimator
    settings: Mapping[str, object]


@dataclass(frozen=True, kw_only=True)
class Classifier:
    """A method with its options. `method` is a name that --method takes, or a scikit-learn estimator."""

    method: str | BaseEstimator = "default"
    fixed: Mapping[str, object] = field(default_factory=dict)
    search: Search | None = None
    minutes: float = 5.0
    calibrate: bool = False
    self_training: bool = True

    @property
    def self_trains(self) -> bool:
        """Whether training has a use for the features of unlabelled objects."""
        return self.self_training and (self.method == "default" or isinstance(self.method, Blend))

    def train(self, examples: Examples, *, unlabelled: Floats | None, seed: int) -> Trained:
        """Fit to the training rows. Only the default method heeds their groups and weights."""
        features, is_ia = examples.features, examples.is_ia
        check_labels(is_ia, fewest=max(FEWEST_OF_A_CLASS, self.search.folds if self.search else 0))
        if self.method == "tpot":
            return self._evolved(features, is_ia, seed)
        estimator = seeded(self._estimator(), seed)
        try:
            return self._fitted(estimator, examples, unlabelled, seed)
        except (TypeError, ValueError) as error:  # how scikit-learn and XGBoost refuse a setting or a sample
            raise SncatError(f"the classifier could not be trained: {first_line(error)}.") from error

    def _fitted(
        self, estimator: BaseEstimator, examples: Examples, unlabelled: Floats | None, seed: int
    ) -> Trained:
        if isinstance(estimator, Blend):
            return Trained(estimator.learn(examples, unlabelled), _plain_settings(estimator))
        sample = examples.features, examples.is_ia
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
        else:
            estimator = Blend() if self.method == "default" else METHODS[self.method].build()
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


def classes_of(model: BaseEstimator) -> list[str]:
    """Return the classes whose probabilities a fitted classifier gives: Ia alone, unless it is multiclass."""
    return list(getattr(model, "class_names_", [IA]))


def class_probabilities(model: BaseEstimator, features: Floats) -> np.ndarray:
    """Return (rows, `classes_of`), in the single precision in which probabilities are stored."""
    blocks = np.split(features, range(ROWS_AT_ONCE, len(features), ROWS_AT_ONCE))
    columns = slice(None) if len(classes_of(model)) > 1 else slice(1, 2)
    return np.concatenate(
        [np.asarray(model.predict_proba(block))[:, columns] for block in blocks], dtype=np.float32
    )


def probability_of_ia(model: BaseEstimator, features: Floats) -> np.ndarray:
    return class_probabilities(model, features)[:, classes_of(model).index(IA)]


def _plain_settings(estimator: BaseEstimator) -> dict[str, object]:
    return {
        name: value
        for name, value in estimator.get_params().items()
        if isinstance(value, str | int | float | np.number)
    }
