"""`sncat classify`: train on each split, and predict the other objects."""

import uuid
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from sncat.arrays import Ints
from sncat.errors import SncatError
from sncat.jobs.classify.options import Classify
from sncat.jobs.simulate.training_set import simulated_sources, with_simulated
from sncat.jobs.training.features import Features, read_features
from sncat.jobs.training.flags import flags_of
from sncat.jobs.training.predictions import write_predictions
from sncat.jobs.training.sources import Sources, find_sources
from sncat.jobs.training.trials import run_trials
from sncat.learning.examples import REAL_CLASSES, Examples, RowCurves
from sncat.learning.splits import Splits, parse_training_set
from sncat.runs.inputs import Inputs
from sncat.runs.output import Output

if TYPE_CHECKING:
    from sncat.learning.classifiers import Classifier


class Job:
    algorithm = 11

    def __init__(self, options: Classify, inputs: Inputs) -> None:
        self.options = options
        self.training = parse_training_set(options.train)
        if options.estimator is not None:
            inputs.fingerprint("estimator", _fingerprint(options.estimator))
        self.sources = find_sources(options, inputs, options.redshift if options.host_z else None, as_ia=True)
        self.simulated = simulated_sources(options, inputs, self.sources) if self.training.simulated else None
        self.early = self.simulated_early = None
        if options.early:
            from sncat.jobs.classify.early import EarlyExamples

            self.early = EarlyExamples(options, self.sources, inputs)
            self.simulated_early = EarlyExamples(options, self.simulated, inputs) if self.simulated else None

    def run(self, output: Output) -> None:
        from sncat.jobs.classify.learner import ClassLearner
        from sncat.learning.classifiers import check_labels

        options = self.options
        features = read_features(self.sources, shapes_only=options.shapes_only, early=options.early)
        objects, curves = features.objects, self._curves(features)
        keeps_classes = options.multiclass and objects.has_own_classes and not self.simulated
        labels = objects.labels(
            spectroscopic=self.training.kind == "spectroscopic", as_real=not keeps_classes
        )
        if self.training.kind != "none" and not labels.is_known.any():
            raise SncatError(
                f"no object of '{objects.dataset.name}' has a type to learn from. --train simulation needs "
                "none, and `sncat predict` applies a model of another data set."
            )
        eligible, supernova = objects.eligible(self.training, labels.is_known), objects.supernovae()
        for_training = features
        if options.train_redshift == "true" and self.training.kind != "none":
            for_training = read_features(self.sources, at_true_redshift=True)
        own = Examples.of(for_training.values, labels.classes, supernova, curves)
        simulated = (
            self._simulated_examples(self.simulated, features.names, output) if self.simulated else None
        )
        own_rows: Callable[[Ints], Examples] = own.take

        def examples_for(training: Ints) -> Examples:
            """Return the rows that a model learns from, if it may know the labels of these objects."""
            examples = own_rows(training)
            return with_simulated(examples, simulated, int((~eligible).sum())) if simulated else examples

        check_labels(examples_for(np.flatnonzero(eligible)).is_ia)
        splits = Splits(
            self.training, eligible, repeats=options.trials, seed=options.seed, supernova=supernova
        )
        if self.early:
            taught = [splits.training(trial) for trial in range(splits.trials)]
            if not simulated:  # an object's ages do not count as further labels
                check_labels(own.take(taught[0]).is_ia)
            own_rows = self.early.of(own, features.names, taught, output)
        classes = np.unique(labels.classes[eligible]).tolist() if keeps_classes else sorted(REAL_CLASSES)
        classifier = self._classifier(classes if options.multiclass else [])

        teaching = ClassLearner(classifier, features, curves, examples_for)
        outcomes = run_trials(output, options, features, splits, teaching.learner())
        flags = flags_of(objects, is_early=options.early)
        flag_columns = pa.table(flags.columns(np.arange(len(objects)), features.is_blank))
        with warnings.catch_warnings():
            if options.method.startswith("tpot"):  # such pipelines hold steps that are not meant to converge
                warnings.simplefilter("ignore")
            write_predictions(output, objects, map(teaching.prediction, outcomes), flag_columns)
        output.report(trained_on=len(splits.training(0)), features=len(features.names))
        if self.simulated:
            output.report(simulated=self.simulated.dataset.summary["objects"])
        features.report_gaps(output)
        if unfinished := int((flags.is_unfinished & ~features.is_blank).sum()):
            output.report(unfinished_curves=unfinished)
        if options.method == "tpot":
            output.report(note="a timed search, which a rerun need not repeat")

    def _simulated_examples(self, sources: Sources, names: list[str], output: Output) -> Examples:
        options, at_true_redshift = self.options, self.options.train_redshift == "true"
        features = read_features(
            sources, shapes_only=options.shapes_only, at_true_redshift=at_true_redshift, early=options.early
        )
        labels = features.objects.labels(as_real=True)
        examples = Examples.of(features.in_order(names), labels.classes, curves=self._curves(features))
        known = np.flatnonzero(labels.is_known)
        early = self.simulated_early
        return (early.of(examples, names, [known], output) if early else examples.take)(known)

    def _curves(self, features: Features) -> RowCurves | None:
        from sncat.jobs.training.curves import curves_of

        return curves_of(features) if self.options.method == "default" else None

    def _classifier(self, classes: list[str]) -> "Classifier":
        from sncat.learning.classifiers import Classifier
        from sncat.learning.methods import Search, setting_from

        options = self.options
        return Classifier(
            method=options.method if options.estimator is None else options.estimator,
            fixed={name: setting_from(text) for name, text in options.param.items()},
            search=Search(options.search, options.draws, options.folds) if options.search else None,
            minutes=options.minutes,
            calibrate=options.calibrate,
            # A model must not have seen the whole of a curve that it is then given the start of.
            self_training=options.self_training and not options.early,
            classes=classes,
        )


def _fingerprint(estimator: Any) -> str:
    """Return a hash of the settings. An estimator with the user's own code in it is never taken as known."""
    import joblib
    from sklearn.base import clone

    parts = [estimator, *estimator.get_params().values()]
    modules = [getattr(part, "__module__", "") for part in parts if callable(part) or hasattr(part, "fit")]
    if all(module.partition(".")[0] in ("sklearn", "xgboost", "sncat") for module in modules):
        return joblib.hash(clone(estimator))
    return uuid.uuid4().hex
