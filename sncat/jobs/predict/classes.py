"""A stored classifier's rows for one chunk, and the scores of all."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sncat.arrays import Bools, Floats, Ints
from sncat.jobs.predict.samples import spaced
from sncat.jobs.scored import report_scored_on
from sncat.jobs.training.chunk_sources import ChunkSources, cut_chunk, joined_chunks
from sncat.jobs.training.curves import curves_of
from sncat.jobs.training.features import read_features
from sncat.jobs.training.flags import Flags
from sncat.jobs.training.predictions import Prediction, class_rows, object_rows, report_class_scores
from sncat.jobs.training.sources import Sources
from sncat.learning.ages import ages, drawn_ages, is_unfinished
from sncat.learning.classifiers import class_probabilities, classes_of
from sncat.learning.examples import IA
from sncat.learning.recalibration import Recalibration
from sncat.learning.scores import score
from sncat.learning.with_curves import WithCurves
from sncat.runs.chunks import Chunk
from sncat.runs.output import Output
from sncat.runs.stored import StoredRun
from sncat.schema.learning import CLASS_PROBABILITIES, PREDICTIONS, TRIAL_SCORES
from sncat.storage.parquet import Rows
from sncat.storage.table import Table

MOST_CUT, CUTS = 1000, 3  # training objects that are cut short to recalibrate a model, and the cuts of each


@dataclass(frozen=True, kw_only=True)
class Typing:
    """`prior` has a value for each of the model's classes; a model of Ia alone has a second, for the rest."""

    model: Any
    options: Any
    names: list[str]
    prior: Floats
    recalibration: Recalibration | None = None

    def __call__(self, sources: Sources, positions: Ints, flags: Flags) -> dict[Table, Rows]:
        p, is_blank = self.probabilities(sources, positions)
        if self.recalibration:
            is_young = flags.is_unfinished[positions] & ~is_blank[positions]
            p[is_young] = self.recalibration.apply(p[is_young], flags.age[positions][is_young])
        classes, ids = classes_of(self.model), flags.ids
        found = Prediction.of(0, positions, classes, p[:, : len(classes)].astype(np.float32), None)
        rows = object_rows(ids, {0: positions}) | {"p_ia": found.p_ia} | flags.columns(positions, is_blank)
        return {PREDICTIONS: rows} | ({CLASS_PROBABILITIES: class_rows(ids, found)} if found.by_class else {})

    def probabilities(self, sources: Sources, positions: Ints | slice = slice(None)) -> tuple[Floats, Bools]:
        """Return a row like `prior` for each of these objects, and which of all objects have no features."""

        features = read_features(sources, shapes_only=self.options.shapes_only, early=self.options.early)
        values, is_blank = features.in_order(self.names)[positions], features.is_blank
        p = np.tile(self.prior, (len(values), 1))
        if len(values):
            curves = curves_of(features) if isinstance(self.model, WithCurves) else None
            found = class_probabilities(self.model, values, curves and curves[positions]).astype(np.float64)
            found = np.column_stack([found, 1 - found]) if found.shape[1] == 1 else found
            p = np.where(is_blank[positions, None], p, found)
        return p, is_blank

    def recalibrated(self, sample: Chunk, labels: Ints, fits: ChunkSources) -> Recalibration:
        """Return what the model's probabilities are worth, from its training objects cut short."""
        chosen = spaced(len(labels), MOST_CUT)
        sample, labels = sample.take(chosen), np.tile(labels[chosen], CUTS)
        days = drawn_ages(sample.objects["object_id"].to_pylist(), CUTS, seed=0)
        cuts = [cut_chunk(sample, limit) for limit in days]
        p, is_blank = map(np.concatenate, zip(*(self.probabilities(fits(cut)) for cut in cuts), strict=True))
        curves = joined_chunks(cuts).curves
        is_used = is_unfinished(curves) & ~is_blank
        return Recalibration.fit(self.prior, p[is_used], ages(curves)[is_used], labels[is_used])


def class_numbers(model: Any, labelled: pa.Table) -> Ints:
    """Return the place in `Typing.prior` of each row of `training_labels`."""
    classes = pa.array(classes_of(model))
    places = [pc.index_in(labelled[name], classes) for name in ("class", "real_class")]
    rest = 1 if classes.to_pylist() == [IA] else pc.index(classes, "other").as_py()
    return np.array(pc.coalesce(*places, pa.scalar(rest, pa.int32())), np.int64)


def training_labels(dataset: StoredRun, ids: pa.Array) -> pa.Table:
    """Return `object_id`, `class` and `real_class` for those of these objects that have a label."""
    return dataset.query(
        """
        select object_id, class, supernova_class(type, is_ia) as real_class
        from labels
        where is_ia is not null and object_id in (select unnest(?::text[]))
        """,
        [ids.to_pylist()],
    )


def write_scores(output: Output, n_train: int) -> None:
    """Write `trial_scores` for the predictions that have a label, and report them."""
    labelled = output.query(
        """
        select predictions.p_ia, labels.is_ia
        from predictions
        inner join labels using (dataset, object_id)
        where predictions.run = ? and labels.is_ia is not null
        """,
        [output.pending.name],
    )
    p_ia, is_ia = (column.to_numpy() for column in labelled.columns)
    order = np.lexsort((is_ia, p_ia))  # sums then round alike, in whatever order the rows came
    scores = score(p_ia[order], is_ia[order].astype(bool))
    output.write(TRIAL_SCORES, pa.Table.from_pylist([{"trial": 0, "n_train": n_train, **scores._asdict()}]))
    if not np.isnan(scores.auc):
        output.report(auc=round(scores.auc, 4), average_precision=round(scores.average_precision, 4))
    report_class_scores(output)
    if "auc" in output.summary or "accuracy" in output.summary:
        report_scored_on(output, "is_ia", scored=scores.n_scored, predicted=output.summary["predictions"])
