"""XGBoost as a scikit-learn classifier that holds its trees in XGBoost's own format."""

from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.special import expit, logit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from sncat.arrays import Bools, Floats
from sncat.errors import SncatError

if TYPE_CHECKING:
    from xgboost import Booster


class BoostedTrees(ClassifierMixin, BaseEstimator):
    """`XGBClassifier` for two classes on one thread. The settings have XGBoost's meanings.

    `model_` is a JSON model that any later XGBoost loads, unlike the snapshot in a saved `XGBClassifier`.
    """

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        max_depth: int = 5,
        min_child_weight: float = 1.0,
        subsample: float = 0.8,
        colsample_bynode: float = 1.0,
        reg_lambda: float = 1.0,
        max_bin: int = 64,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.min_child_weight = min_child_weight
        self.subsample = subsample
        self.colsample_bynode = colsample_bynode
        self.reg_lambda = reg_lambda
        self.max_bin = max_bin
        self.random_state = random_state

    def fit(self, features: Floats, is_ia: Bools | Floats, sample_weight: Floats | None = None) -> Self:
        """Grow the trees. A label may be a probability."""
        self.classes_ = np.array([False, True])
        self.base_score_ = float(np.clip(np.average(is_ia, weights=sample_weight), 1e-6, 1 - 1e-6))
        task = {"objective": "binary:logistic", "base_score": self.base_score_}
        return self._grow(features, is_ia, sample_weight, task)

    def _grow(self, features: Floats, labels: np.ndarray, weight: Floats | None, task: dict) -> Self:
        import xgboost

        settings = self.get_params() | task
        rounds, settings["seed"] = settings.pop("n_estimators"), settings.pop("random_state") or 0
        data = xgboost.DMatrix(features, labels, weight=weight, nthread=1)
        booster = xgboost.Booster(settings | {"nthread": 1}, [data])
        for round_ in range(rounds):
            booster.update(data, round_)
        self.model_ = bytes(booster.save_raw("json"))
        self._booster = booster
        return self

    def decision_function(self, features: Floats) -> Floats:
        """Return the log odds of type Ia."""
        # The trees' sum is in single precision, so the base score is added afterwards.
        return logit(self.base_score_) + self._sums(features, 1)[:, 0]

    def _sums(self, features: Floats, outputs: int) -> Floats:
        if features.shape[1] != self._booster.num_features():
            raise SncatError("the stored trees were trained on other features.")
        trees = self._booster.inplace_predict(
            np.ascontiguousarray(features, np.float32),
            predict_type="margin",
            base_margin=np.zeros((len(features), outputs), np.float32),
        )
        return trees.reshape(-1, outputs).astype(np.float64)

    def predict_proba(self, features: Floats) -> Floats:
        p_ia = expit(self.decision_function(features))
        return np.column_stack([1 - p_ia, p_ia])

    def predict(self, features: Floats) -> Bools:
        return self.decision_function(features) > 0

    @cached_property
    def _booster(self) -> "Booster":
        import xgboost

        return xgboost.Booster({"nthread": 1}, model_file=bytearray(self.model_))

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in super().__getstate__().items() if name != "_booster"}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class ClassTrees(BoostedTrees):
    """`BoostedTrees` for any number of classes, whose columns are in the order of their labels."""

    def fit(self, features: Floats, labels: np.ndarray, sample_weight: Floats | None = None) -> Self:
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        task = {"objective": "multi:softprob", "num_class": len(self.classes_), "base_score": 0.0}
        return self._grow(features, numbers, sample_weight, task)

    def decision_function(self, features: Floats) -> Floats:
        """Return each class's ln(p), plus a constant for each row."""
        return self._sums(features, len(self.classes_))

    def predict_proba(self, features: Floats) -> Floats:
        return softmax(self.decision_function(features), axis=1)

    def predict(self, features: Floats) -> np.ndarray:
        return self.classes_[self.decision_function(features).argmax(axis=1)]
