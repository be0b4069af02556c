"""The loop of `predict` over chunks. It holds the model, its training set's traits, and a few chunks."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow.compute as pc
from threadpoolctl import threadpool_limits

from sncat.arrays import Ints
from sncat.errors import SncatError
from sncat.jobs.photoz.options import Photoz
from sncat.jobs.predict.comparing import Comparison
from sncat.jobs.predict.trained import TrainingObjects
from sncat.jobs.training.chunk_sources import ChunkSources
from sncat.jobs.training.flags import Flags, report_flags
from sncat.jobs.training.models import stored_model
from sncat.jobs.training.sample import Objects
from sncat.jobs.training.sources import Sources
from sncat.learning.ages import ages
from sncat.learning.limits import Traits, outliers
from sncat.runs.chunks import Chunk, map_chunks
from sncat.runs.output import Output
from sncat.runs.stored import StoredRun
from sncat.schema.datasets import OBJECTS
from sncat.schema.learning import PREDICTIONS, SPLITS
from sncat.schema.photoz import PHOTOZ
from sncat.storage.parquet import Rows
from sncat.storage.table import Table

if TYPE_CHECKING:
    from sncat.jobs.predict.job import Job

# From a chunk's fits, the positions of the objects to predict, and the flags of all, to their rows.
Answers = Callable[[Sources, Ints, Flags], dict[Table, Rows]]


@dataclass(frozen=True, kw_only=True)
class PredictChunk:
    """Gives a chunk's rows, on a thread or a worker. `known` has the traits of the training objects."""

    dataset: StoredRun
    left_out: list[TrainingObjects]
    comparison: Comparison
    known: Traits
    fits: ChunkSources
    answers: Answers

    def __call__(self, chunk: Chunk) -> dict[Table, Rows]:
        positions = np.flatnonzero(
            ~np.any([one.are_in(chunk, self.dataset) for one in self.left_out], axis=0)
        )
        chunk = self.comparison.prepared(chunk)
        traits = self.comparison.traits(chunk)
        flags = Flags(
            ids=chunk.objects["object_id"].combine_chunks(),
            age=ages(chunk.curves),
            is_unfinished=traits.is_unfinished & (not self.comparison.is_early),
            outliers=outliers(self.known, traits, sees_flux=self.comparison.sees_flux),
        )
        return self.answers(self.fits(chunk), positions, flags)


def apply_model(job: "Job", output: Output) -> None:
    """Predict every object but those that the model was trained on."""
    options, trained = job.options, job.trained
    model = stored_model(trained, options.trial, options.trust)
    ids = trained.read(SPLITS, ["object_id"], [("trial", "=", options.trial)])["object_id"].combine_chunks()
    own, is_photoz = TrainingObjects(trained.dataset, ids), trained.job == Photoz.command
    training, left_out = own, [own]
    if simulation := job.comparison.simulation:
        training = TrainingObjects(simulation, Objects(simulation).ids)
        left_out += [training] * (simulation.name == job.dataset.name)
    assert training.sample
    by_h2o = trained.options.method == "h2o"
    if by_h2o:
        from sncat.learning.photoz.h2o_server import h2o_server
    with h2o_server() if by_h2o else nullcontext(), threadpool_limits(1):
        function = PredictChunk(
            dataset=job.dataset,
            left_out=left_out,
            comparison=job.comparison,
            known=job.comparison.traits(training.sample),
            fits=job.fits,
            answers=_redshifting(job, model) if is_photoz else _typing(job, model, training),
        )
        parts = map_chunks(job.dataset, function, output, parallel=not by_h2o)

    table = PHOTOZ if is_photoz else PREDICTIONS
    objects = sum(part.rows for part in job.dataset.parts(OBJECTS))
    if not (predicted := sum(part.rows for part in parts if part.kind == table.name)):
        raise SncatError(
            f"'{trained.name}' was trained on every object of '{job.dataset.name}'. "
            "For a held-out result for each, train with --train kfold:5."
        )
    if predicted < objects:
        output.report(left_out_as_trained_on=objects - predicted)
    if is_photoz:
        from sncat.jobs.photoz.predicting import report_scores

        report_scores(output)
    else:
        from sncat.jobs.predict.classes import write_scores

        output.report(objects=objects, trials=1, predictions=predicted)
        write_scores(output, len(ids))
    if job.bad_points:
        output.report(bad_points=job.bad_points)
    report_flags(output, table)
    job.comparison.report(output)
    if job.comparison.is_younger and not is_photoz:
        output.report(note="unfinished curves were recalibrated; `classify --early` types them better")


def _redshifting(job: "Job", model: Any) -> Answers:
    from sncat.jobs.predict.redshifts import Redshifting

    return Redshifting(
        model=model,
        options=job.trained.options,
        names=job.manifest.features,
        trained=job.trained,
        knows_unfinished=not job.comparison.is_younger,
    )


def _typing(job: "Job", model: Any, training: TrainingObjects) -> Answers:
    from sncat.jobs.predict.classes import Typing, class_numbers, training_labels
    from sncat.learning.classifiers import classes_of, on_inputs
    from sncat.learning.recalibration import Recalibration

    labelled = training_labels(training.dataset, training.ids)
    labels = class_numbers(model, labelled)
    # A multiclass model has its own prior, in which no class is impossible.
    is_multiclass = len(classes_of(model)) > 1
    prior = on_inputs(model).prior if is_multiclass else np.bincount(labels, minlength=2) / len(labels)
    typing = Typing(model=model, options=job.trained.options, names=job.manifest.features, prior=prior)
    if not job.comparison.is_younger:
        return typing
    recalibration = Recalibration.to_prior(prior)
    if job.training_fits and training.sample:
        rows = pc.index_in(training.sample.objects["object_id"], labelled["object_id"].combine_chunks())
        sample = training.sample.take(np.flatnonzero(rows.is_valid()))
        recalibration = typing.recalibrated(sample, labels[rows.drop_null().to_numpy()], job.training_fits)
    return replace(typing, recalibration=recalibration)
