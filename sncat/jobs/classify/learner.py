"""How each trial of `classify` trains its model, and applies it to the data set's objects."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sncat.arrays import Floats, Ints
from sncat.jobs.training.features import Features
from sncat.jobs.training.predictions import Prediction
from sncat.jobs.training.trials import Learner, Outcome, Trial
from sncat.learning.all_classes import AllClasses
from sncat.learning.classifiers import Classifier, Trained, class_probabilities, on_inputs, probability_of_ia
from sncat.learning.examples import IA, Examples, RowCurves, Unlabelled
from sncat.learning.with_curves import WithCurves

MAX_UNLABELLED = 30_000  # objects that a model is shown without their labels


class ClassLearner:
    """`examples_for` gives the rows to learn from, if a model may know the labels at some positions."""

    def __init__(
        self,
        classifier: Classifier,
        features: Features,
        curves: RowCurves | None,
        examples_for: Callable[[Ints], Examples],
    ) -> None:
        self._classifier, self._features, self._curves = classifier, features, curves
        self._examples_for, self._is_blank = examples_for, features.is_blank

    def learner(self) -> Learner:
        return Learner(
            self._train,
            lambda model, positions: class_probabilities(model, *self._rows(positions)),
            lambda model, rows: probability_of_ia(on_inputs(model), rows),
            threaded=self._classifier.method != "tpot",
            inputs=self._inputs,
        )

    def prediction(self, outcome: Outcome) -> Prediction:
        """An object without features gets the training set's share of each class."""
        trial, p, classes = outcome.trial, outcome.predicted, self._classifier.classes
        if (is_blank := self._is_blank[trial.held_out]).any():
            rows = self._examples_for(trial.training)
            share = np.average(rows.is_ia, weights=rows.calibration_weight)
            p[is_blank] = AllClasses(classes, rows).prior if classes else share
        return Prediction.of(trial.number, trial.held_out, classes or [IA], p, len(trial.training))

    def _rows(self, positions: Ints) -> Unlabelled:
        return Unlabelled(self._features.values[positions], self._curves[positions] if self._curves else None)

    def _train(self, trial: Trial) -> Trained:
        unlabelled = None
        if self._classifier.self_trains:
            shuffled = np.random.default_rng(trial.seed).permutation(trial.held_out)
            unlabelled = self._rows(np.sort(shuffled[:MAX_UNLABELLED]))
        examples = self._examples_for(trial.training)
        return self._classifier.train(examples, unlabelled=unlabelled, seed=trial.seed)

    def _inputs(self, model: Any, positions: Ints) -> tuple[list[str], Floats]:
        values, curves = self._rows(positions)
        if isinstance(model, WithCurves) and curves:
            return self._features.names + model.names, model.inputs(values, curves)
        return self._features.names, values
