"""The default classifier: boosted trees and a small neural network for each fold, blended and calibrated."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin

from sncat.arrays import Bools, Floats, Singles
from sncat.learning import network
from sncat.learning.boosting import BoostedTrees
from sncat.learning.examples import Examples, folds_of
from sncat.learning.network import FeatureScaler
from sncat.parallel import ordered_map

FOLDS = 5
HIDDEN = (96, 48)
BATCH = 256
NOISE_ROWS = 4096  # drawing fresh noise would cost more than the network does
LABEL_WEIGHT = 4  # a labelled object is drawn this many times as often as an unlabelled one
# The blend's prior, on the weights of the trees and of the network, and on the offset.
PRIOR_MEAN, PRIOR_SIGMA = np.array([0.5, 0.5, 0]), np.array([0.3, 0.3, 1])

Link = Callable[[Singles], Singles]  # from a network's outputs to probabilities


class Blend(ClassifierMixin, BaseEstimator):
    """Each fold's trees learn the labels. Its network learns those, and the trees' p_ia for the unlabelled.

    The weights of the two are fitted to the labels that each fold left out, which also calibrates p_ia.
    The network takes `steps` steps, with `noise` on its scaled inputs.
    """

    members_: list[Any]

    def __init__(
        self,
        *,
        n_estimators: int = 450,
        max_depth: int = 6,
        steps: int = 600,
        noise: float = 0.4,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.steps = steps
        self.noise = noise
        self.random_state = random_state

    def fit(self, features: Floats, is_ia: Bools, unlabelled: Floats | None = None) -> Self:
        return self.learn(Examples.of(features, np.asarray(is_ia, bool)), unlabelled)

    def learn(self, examples: Examples, unlabelled: Floats | None = None) -> Self:
        features, is_ia = examples.features, examples.is_ia
        self.classes_ = np.array([False, True])
        others, inputs, seeds = self._prepare(features, unlabelled, 1)
        folds = folds_of(is_ia, examples.group, FOLDS, seeds.pop())

        def member(fold: int) -> tuple[BoostedTrees, Singles]:
            own = examples.take(folds != fold)
            trees = self._trees(features.shape[1], seeds[fold]).fit(own.features, own.is_ia, own.weight)
            targets = np.concatenate([is_ia, expit(trees.decision_function(others))], dtype=np.float32)
            shares = np.concatenate([LABEL_WEIGHT * examples.weight * (folds != fold), np.ones(len(others))])
            return trees, self._network(inputs, targets[:, None], shares, seeds[fold], expit)

        self.members_ = list(ordered_map(member, range(FOLDS)))
        odds = np.empty((len(features), 3))
        for fold, pair in enumerate(self.members_):
            left_out = np.flatnonzero(folds == fold)
            odds[left_out] = self._odds(features[left_out], inputs[left_out], pair)
        self.weights_ = _blending_weights(odds, is_ia, examples.calibration_weight)
        return self

    def predict_proba(self, features: Floats) -> Floats:
        odds = partial(self._odds, features, self.scaler_.transform(features))
        p_ia = expit(np.mean(list(ordered_map(odds, self.members_)), axis=0) @ self.weights_)
        return np.column_stack([1 - p_ia, p_ia])

    def _prepare(
        self, features: Floats, unlabelled: Floats | None, outputs: int
    ) -> tuple[Floats, Singles, list[int]]:
        """Return the unlabelled rows, the network's inputs for both kinds, and seeds for the folds."""
        random = np.random.default_rng(self.random_state)
        self.scaler_ = FeatureScaler().fit(features)
        others = features[:0] if unlabelled is None else unlabelled
        inputs = self.scaler_.transform(np.concatenate([features, others]))
        self.sizes_ = [inputs.shape[1], *HIDDEN, outputs]
        return others, inputs, random.integers(2**31, size=FOLDS + 1).tolist()

    def _odds(self, features: Floats, inputs: Singles, member: tuple[BoostedTrees, Singles]) -> Floats:
        """Return the columns that the blend weighs: the trees' log odds, the network's, and 1."""
        trees, weights = member
        return np.column_stack(
            [
                trees.decision_function(features),
                network.outputs(weights, self.sizes_, inputs),
                np.ones(len(inputs)),
            ]
        )

    def _trees(self, feature_count: int, seed: int) -> BoostedTrees:
        return BoostedTrees(
            n_estimators=self.n_estimators,
            learning_rate=0.045,
            max_depth=self.max_depth,
            min_child_weight=0.1,
            subsample=0.5,
            colsample_bynode=0.65 / np.sqrt(feature_count),
            max_bin=32,
            random_state=seed,
        )

    def _network(self, inputs: Singles, targets: Singles, shares: Floats, seed: int, link: Link) -> Singles:
        """Return the weights of a network trained on rows that are drawn in proportion to `shares`."""
        random = np.random.default_rng(seed)
        noise = np.float32(self.noise) * random.standard_normal((NOISE_ROWS, inputs.shape[1]), np.float32)

        def batches() -> Iterator[network.Batch]:
            for drawn in random.choice(len(shares), (self.steps, BATCH), p=shares / shares.sum()):
                start = random.integers(NOISE_ROWS - BATCH)
                yield inputs[drawn] + noise[start : start + BATCH], partial(_error, link, targets[drawn])

        start = network.initial_weights(self.sizes_, random)
        return network.descend(start, self.sizes_, batches(), steps=self.steps, rate=0.005, decay=0.1)


def _error(link: Link, targets: Singles, odds: Singles) -> Singles:
    """Return the gradient of the cross-entropy in the log odds."""
    return link(odds) - targets


def _blending_weights(odds: Floats, is_ia: Bools, counts: Floats) -> Floats:
    """Return the most probable weights of a logistic regression on the columns of `odds`."""

    def cost(weights: Floats) -> tuple[float, Floats]:
        blended, from_prior = odds @ weights, (weights - PRIOR_MEAN) / PRIOR_SIGMA
        value = counts @ (np.logaddexp(0, blended) - is_ia * blended) + from_prior @ from_prior / 2
        return value, counts * (expit(blended) - is_ia) @ odds + from_prior / PRIOR_SIGMA

    return minimize(cost, PRIOR_MEAN, jac=True, bounds=[(0.01, None), (0.01, None), (None, None)]).x
