"""`--early`: each training curve again, cut short at several ages."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from sncat.arrays import Ints
from sncat.curves import Curves, joined, take
from sncat.jobs.classify.options import Classify
from sncat.jobs.training.chunk_sources import cut_chunk, fresh_fits, objects_at
from sncat.jobs.training.curves import curves_of
from sncat.jobs.training.features import read_features
from sncat.jobs.training.sources import Sources
from sncat.learning.ages import drawn_ages
from sncat.learning.examples import Examples, RowCurves, joined_examples
from sncat.runs.inputs import Inputs
from sncat.runs.output import Output

MOST_CUTS, FEWEST_CUTS = 8, 2  # of each curve
ENOUGH_ROWS = 30_000  # a large training set covers every age with fewer cuts of each curve
BLOCK = 2000  # objects that one step fits
# What an object's whole curve counts for in learning, and all of its cuts together.
WHOLE_WEIGHT, CUTS_WEIGHT = 1.0, 2.0
WHOLE_SHARE = 0.2  # of the one object that its rows count for in calibration


class EarlyExamples:
    """Fits the cut curves of a data set as `sources` fitted the whole ones. None of those fits is stored."""

    def __init__(self, options: Classify, sources: Sources, inputs: Inputs) -> None:
        self._options, self._dataset = options, sources.dataset
        self._fits = fresh_fits(sources, sources.dataset, inputs)

    def of(
        self, whole: Examples, names: list[str], trials: Sequence[Ints], output: Output
    ) -> Callable[[Ints], Examples]:
        """Return what gives the rows at every age, whole curves first, for the positions of any of `trials`.

        `whole` has a row for each object of the data set.
        """
        wanted = np.unique(np.concatenate(trials))
        if not len(wanted):
            return whole.take
        count = int(np.clip(ENOUGH_ROWS // len(trials[0]), FEWEST_CUTS, MOST_CUTS))
        chunk, options, fits = objects_at(self._dataset, wanted), self._options, self._fits
        days = drawn_ages(chunk.objects["object_id"].to_pylist(), count, options.seed)
        blocks = np.split(np.arange(len(wanted)), range(BLOCK, len(wanted), BLOCK))

        reads_curves = whole.curves is not None

        def describe(step: int) -> tuple[np.ndarray, ...]:
            cut, rows = step // len(blocks), blocks[step % len(blocks)]
            sources = fits(cut_chunk(chunk.take(rows), days[cut, rows]))
            features = read_features(sources, shapes_only=options.shapes_only, early=True)
            curves = curves_of(features) if reads_curves else None
            return features.in_order(names), *(curves.read() if curves else ())

        steps = list(output.steps(describe, list(map(str, range(count * len(blocks)))), "cuts"))
        owner, curves = np.tile(wanted, count), None
        if whole.curves:
            held = joined([Curves(*arrays) for _, *arrays in steps])
            curves = RowCurves.of(partial(take, held), len(owner), whole.curves.bands)
        values = np.vstack([features for features, *_ in steps])
        cuts = Examples.of(values, whole.classes[owner], whole.group[owner], curves)

        def at_every_age(positions: Ints) -> Examples:
            own, young = whole.take(positions), cuts.take(np.isin(owner, positions))
            return joined_examples(
                [
                    _weighed(own, WHOLE_WEIGHT, WHOLE_SHARE),
                    _weighed(young, CUTS_WEIGHT / count, (1 - WHOLE_SHARE) / count),
                ]
            )

        return at_every_age


def _weighed(examples: Examples, weight: float, calibration_weight: float) -> Examples:
    return examples._replace(
        weight=weight * examples.weight, calibration_weight=calibration_weight * examples.calibration_weight
    )
