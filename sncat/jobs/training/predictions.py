"""The rows that trials store, and held-out probabilities with their scores."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sncat.arrays import Ints
from sncat.jobs.scored import report_scored_on
from sncat.jobs.training.sample import Objects
from sncat.learning.examples import IA
from sncat.learning.scores import score
from sncat.runs.output import Output
from sncat.schema.learning import CLASS_PROBABILITIES, PREDICTIONS, TRIAL_SCORES

Item = TypeVar("Item")

ROWS_IN_A_PART = 2_000_000
ROWS_IN_A_GROUP = 250_000


def in_parts(trials: Iterable[Item], objects: int) -> Iterator[list[Item]]:
    """Yield as many trials at a time as one part of `predictions` should hold."""
    remaining = iter(trials)
    while part := list(islice(remaining, max(ROWS_IN_A_PART // objects, 1))):
        yield part


def object_rows(ids: pa.Array, positions: Mapping[int, Ints]) -> dict[str, object]:
    """Return the columns `trial` and `object_id` for each trial's objects."""
    return {
        "trial": np.repeat(np.array(list(positions), np.int32), [len(rows) for rows in positions.values()]),
        "object_id": ids.take(np.concatenate(list(positions.values()))),
    }


def named_rows(values: Mapping[int, Mapping[str, object]], name: str, value: str) -> dict[str, Sequence]:
    """Return a row for each trial and key of its mapping, in the columns `trial`, `name` and `value`."""
    return {
        "trial": [trial for trial, named in values.items() for _ in named],
        name: [key for named in values.values() for key in named],
        value: [item for named in values.values() for item in named.values()],
    }


class Prediction(NamedTuple):
    """One trial's `p_ia` for the objects at `positions`, and any probabilities of each class, by name."""

    trial: int
    positions: Ints
    p_ia: NDArray[np.floating]
    n_train: int | None = None
    by_class: Mapping[str, NDArray[np.floating]] | None = None

    @classmethod
    def of(
        cls, trial: int, positions: Ints, classes: Sequence[str], p: NDArray[np.floating], n_train: int | None
    ) -> "Prediction":
        """`classes` are a model's `classes_of`, and `p` is its `class_probabilities`."""
        by_class = dict(zip(classes, p.T, strict=True))
        return cls(trial, positions, by_class[IA], n_train, by_class if len(classes) > 1 else None)


def class_rows(ids: pa.Array, found: Prediction) -> dict[str, object]:
    """Return the rows of `class_probabilities` for a prediction that has `by_class`."""
    names, columns = zip(*(found.by_class or {}).items(), strict=True)
    return object_rows(ids, {found.trial: np.repeat(found.positions, len(names))}) | {
        "type": pa.array(names).take(np.tile(np.arange(len(names)), len(found.positions))),
        "p": np.column_stack(columns).astype(np.float32).ravel(),
    }


def write_predictions(
    output: Output, objects: Objects, predictions: Iterable[Prediction], flags: pa.Table | None = None
) -> None:
    """Write `predictions` and `trial_scores` from trials in rising order, and report the mean scores.

    `flags` has the `age` and `flag` of every object.
    """
    labels, scores, count = objects.labels(), [], 0
    for part in in_parts(predictions, len(objects)):
        p_ia = [found.p_ia.astype(np.float32) for found in part]
        rows = object_rows(objects.ids, {found.trial: found.positions for found in part})
        if flags is not None:
            own = flags.take(np.concatenate([found.positions for found in part]))
            rows |= zip(own.column_names, own.columns, strict=True)
        output.write(PREDICTIONS, rows | {"p_ia": np.concatenate(p_ia)}, row_group_size=ROWS_IN_A_GROUP)
        for found, stored in zip(part, p_ia, strict=True):
            is_known = labels.is_known[found.positions]
            measured = score(stored[is_known], labels.is_ia[found.positions][is_known])
            scores.append({"trial": found.trial, "n_train": found.n_train, **measured._asdict()})
            count += len(stored)
            if found.by_class:
                output.write(CLASS_PROBABILITIES, class_rows(objects.ids, found), ROWS_IN_A_GROUP)
    output.write(TRIAL_SCORES, pa.Table.from_pylist(scores))
    output.report(objects=len(objects), trials=len(scores), predictions=count)
    if defined := [row for row in scores if not np.isnan(row["auc"])]:
        means = {name: np.mean([row[name] for row in defined]) for name in ("auc", "average_precision")}
        output.report(**{name: round(float(mean), 4) for name, mean in means.items()})
    report_class_scores(output)
    if "auc" in output.summary or "accuracy" in output.summary:
        scored = sum(row["n_scored"] for row in scores)
        report_scored_on(output, "is_ia", scored=scored, predicted=count, trials=len(scores))


def report_class_scores(output: Output) -> None:
    """Report the scores by class of a run that wrote `class_probabilities`, if it scored any object."""
    sql = (
        "select round(columns('^(accuracy|macro_f1|balanced_log_loss)$'), 4) from class_summary where run = ?"
    )
    if any(part.kind == CLASS_PROBABILITIES.name for part in output.parts):
        for row in output.query(sql, [output.pending.name]).to_pylist():
            output.report(**row)
