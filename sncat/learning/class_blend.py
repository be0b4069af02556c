"""The default multiclass model: trees, a network and discriminants for each fold, blended and calibrated."""

from functools import partial
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from sncat.arrays import Floats, Ints, Singles
from sncat.learning import network
from sncat.learning.blend import FOLDS, LABEL_WEIGHT, Blend
from sncat.learning.boosting import ClassTrees
from sncat.learning.discriminant import Discriminant
from sncat.learning.examples import Examples, folds_of
from sncat.parallel import ordered_map

BALANCE = 0.5  # a row's weight is its class's share to minus this power
# The blend's prior: on the weight of each model, and on each class's offset from its share.
# The last is wide, so that even a rare class's probabilities sum to its number of objects.
WEIGHT_MEAN, WEIGHT_SIGMA, OFFSET_SIGMA = 0.25, 0.3, 2.0

Member = tuple[ClassTrees, Singles, list[Discriminant]]


class ClassBlend(Blend):
    """`Blend` for several classes, whose columns are in the order of their names.

    Rare classes count for more while the members learn. The blend restores their true shares.
    """

    def __init__(
        self,
        *,
        n_estimators: int = 120,
        max_depth: int = 4,
        steps: int = 600,
        noise: float = 0.6,
        random_state: int | None = None,
    ) -> None:
        super().__init__(
            n_estimators=n_estimators,
            max_depth=max_depth,
            steps=steps,
            noise=noise,
            random_state=random_state,
        )

    def fit(self, features: Floats, classes: np.ndarray, unlabelled: Floats | None = None) -> Self:
        return self.learn(Examples.of(features, classes), unlabelled)

    def learn(self, examples: Examples, unlabelled: Floats | None = None) -> Self:
        """Every class needs two groups, so that each fold leaves it one."""
        features = examples.features
        self.classes_, labels = np.unique(examples.classes, return_inverse=True)
        others, inputs, seeds = self._prepare(features, unlabelled, len(self.classes_))
        folds = folds_of(labels, examples.group, FOLDS, seeds.pop())
        totals = np.bincount(labels, examples.weight)
        gains = totals**-BALANCE * totals.sum() / (totals ** (1 - BALANCE)).sum()
        weight, own_inputs = examples.weight * gains[labels], inputs[: len(features)]

        def member(fold: int) -> Member:
            own = folds != fold
            settings = self._trees(features.shape[1], seeds[fold]).get_params()
            trees = ClassTrees(**settings | {"learning_rate": 0.08, "reg_lambda": 3.0})
            trees.fit(features[own], labels[own], weight[own])
            targets = np.vstack([np.eye(len(totals))[labels], trees.predict_proba(others)], dtype=np.float32)
            shares = np.concatenate([LABEL_WEIGHT * weight * own, np.ones(len(others))])
            pair = Discriminant(ridge=1.5, kept=0.9), Discriminant(ridge=0.3, kept=0.99, most=12)
            return (
                trees,
                self._network(inputs, targets, shares, seeds[fold], partial(softmax, axis=1)),
                [one.fit(own_inputs[own], labels[own], weight[own], examples.weight[own]) for one in pair],
            )

        self.members_ = list(ordered_map(member, range(FOLDS)))
        self.log_shares_ = np.log(totals * gains / totals.sum())
        evidence = np.empty((len(features), len(totals), 4))
        for fold, models in enumerate(self.members_):
            rows = np.flatnonzero(folds == fold)
            evidence[rows] = self._evidence(features[rows], inputs[rows], models)
        self.weights_, self.offsets_ = _blending(evidence, labels, examples.calibration_weight)
        return self

    def predict_proba(self, features: Floats) -> Floats:
        evidence = partial(self._evidence, features, self.scaler_.transform(features))
        mean = sum(ordered_map(evidence, self.members_)) / len(self.members_)
        return softmax(mean @ self.weights_ + self.offsets_, axis=1)

    def _evidence(self, features: Floats, inputs: Singles, member: Member) -> Floats:
        """Return ln(p / the share at which the class was learnt), as (rows, classes, models)."""
        trees, weights, discriminants = member
        found = [
            log_softmax(trees.decision_function(features), axis=1),
            log_softmax(network.outputs(weights, self.sizes_, inputs), axis=1),
            *(one.log_probabilities(inputs) for one in discriminants),
        ]
        return np.stack(found, axis=2) - self.log_shares_[:, None]


def _blending(evidence: Floats, labels: Ints, counts: Floats) -> tuple[Floats, Floats]:
    """Return the most probable weights of the models, and each class's offset, in a softmax regression."""
    _, classes, models = evidence.shape
    is_class = np.eye(classes)[labels]
    mean = np.concatenate([np.full(models, WEIGHT_MEAN), np.log(counts @ is_class + 0.5)])
    sigma = np.repeat([WEIGHT_SIGMA, OFFSET_SIGMA], [models, classes])

    def cost(values: Floats) -> tuple[float, Floats]:
        log_p = log_softmax(evidence @ values[:models] + values[models:], axis=1)
        errors, pulls = counts[:, None] * (np.exp(log_p) - is_class), (values - mean) / sigma
        gradient = np.concatenate([np.tensordot(errors, evidence), errors.sum(axis=0)])
        return pulls @ pulls / 2 - counts @ (log_p * is_class).sum(axis=1), gradient + pulls / sigma

    best = minimize(cost, mean, jac=True, bounds=[(0.01, None)] * models + [(None, None)] * classes).x
    return best[:models], best[models:]
