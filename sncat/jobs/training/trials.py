"""The loop over trials, which stores each one's split, settings, model and importances."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sncat.arrays import Floats, Ints
from sncat.errors import SncatError
from sncat.jobs.training.features import Features
from sncat.jobs.training.models import save_manifest, save_model
from sncat.jobs.training.options import TrainingOptions
from sncat.jobs.training.predictions import ROWS_IN_A_GROUP, in_parts, named_rows, object_rows
from sncat.jobs.training.sample import Objects
from sncat.learning.scores import SHUFFLED_OBJECTS, importances
from sncat.learning.splits import Splits, trial_seed
from sncat.runs.output import Output
from sncat.schema.learning import HYPERPARAMETERS, IMPORTANCES, SPLITS


class Trial(NamedTuple):
    """The positions of one trial's objects, and its model's seed."""

    number: int
    training: Ints
    held_out: Ints
    seed: int


class Learner(NamedTuple):
    """`train` returns a model and its settings. `predict` gives a value or a row for each position.

    `summary` gives one number for each row of features, which importances follow. If it takes more than
    the features, `inputs` gives the names and the rows for some positions. A learner that fills every core by
    itself is not `threaded`.
    """

    train: Callable[[Trial], tuple[Any, Mapping[str, object]]]
    predict: Callable[[Any, Ints], Floats]
    summary: Callable[[Any, Floats], Floats]
    threaded: bool = True
    inputs: Callable[[Any, Ints], tuple[list[str], Floats]] | None = None


class Outcome(NamedTuple):
    """`predicted` is for the trial's held-out objects."""

    trial: Trial
    predicted: Floats
    settings: Mapping[str, object]
    importances: Mapping[str, float]


def run_trials(
    output: Output, options: TrainingOptions, features: Features, splits: Splits, learner: Learner
) -> Iterator[Outcome]:
    """Yield each trial's outcome in order, and store all of it but the predictions."""
    from threadpoolctl import threadpool_limits

    def trial_of(number: int) -> Trial:
        training = splits.training(number)
        return Trial(number, training, splits.held_out(training), trial_seed(options.seed, number))

    def run(number: int) -> tuple[Floats, dict[str, str], dict[str, float]]:
        _, training, held_out, _ = trial = trial_of(number)
        model, settings = learner.train(trial)
        shares = {}
        if number < options.keep_models:
            save_model(output, number, model)
            pool = held_out if len(held_out) > 1 else training
            chosen = np.random.default_rng(trial.seed).permutation(pool)[:SHUFFLED_OBJECTS]
            names, probed = features.names, features.values[chosen]
            if len(probed) > 1:  # one object's features cannot be shuffled
                if learner.inputs:
                    names, probed = learner.inputs(model, chosen)
                found = importances(partial(learner.summary, model), probed, trial.seed)
                shares = dict(zip(names, found, strict=True))
        # With nothing held out, one object gives the empty result its shape.
        predicted = learner.predict(model, held_out if len(held_out) else training[:1])[: len(held_out)]
        return predicted, {name: str(value) for name, value in settings.items()}, shares

    first = trial_of(0)
    if not (len(first.held_out) or options.keep_models):
        raise SncatError("--train leaves no object to predict, and --keep-models 0 no model. Drop one.")
    save_manifest(output, features.sources, features.names, min(options.keep_models, splits.trials))
    # One thread in each library keeps sums in one order, whatever the number of cores.
    with threadpool_limits(1):
        steps = output.steps(run, list(map(str, range(splits.trials))), "trials", parallel=learner.threaded)
        outcomes = (Outcome(trial_of(number), *found) for number, found in enumerate(steps))
        for part in in_parts(outcomes, len(features.objects)):
            _write(output, features.objects, part)
            yield from part
    if not len(first.held_out):
        output.report(held_out="none, so the model is for `sncat predict`; --train kfold:5 gives scores")
    if splits.twins:
        unscored = len(features.objects) - len(first.training) - len(first.held_out)
        output.report(twins_kept_together=splits.twins, left_out_as_twins_of_trained=unscored or None)


def _write(output: Output, objects: Objects, part: list[Outcome]) -> None:
    training = {found.trial.number: found.trial.training for found in part}
    output.write(SPLITS, object_rows(objects.ids, training), row_group_size=ROWS_IN_A_GROUP)
    settings = {found.trial.number: found.settings for found in part}
    output.write(HYPERPARAMETERS, named_rows(settings, "parameter", "value"))
    if shares := {found.trial.number: found.importances for found in part if found.importances}:
        output.write(IMPORTANCES, named_rows(shares, "feature", "importance"))
