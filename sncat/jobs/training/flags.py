"""What is said of each object beside its answer: its age, and how it is unlike the training set."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sncat.arrays import Bools, Floats, Ints
from sncat.jobs.training.sample import Objects
from sncat.learning.ages import ages, is_unfinished
from sncat.runs.chunks import chunks
from sncat.runs.output import Output
from sncat.storage.table import Table

NO_FEATURES, UNFINISHED = "no features", "unfinished"


class Flags(NamedTuple):
    """One value an object. `outliers` has the objects that lie beyond the training set, by trait."""

    ids: pa.Array
    age: Floats
    is_unfinished: Bools
    outliers: dict[str, Bools]

    def columns(self, positions: Ints, is_blank: Bools) -> dict[str, object]:
        """Return `age` and `flag` for these objects."""
        named = {UNFINISHED: self.is_unfinished} | self.outliers
        text = np.full(len(self.ids), None)
        for row in np.flatnonzero(np.any(list(named.values()), axis=0)):
            text[row] = ", ".join(name for name, is_set in named.items() if is_set[row])
        text[is_blank] = NO_FEATURES
        return {"age": self.age[positions], "flag": pa.array(text[positions], pa.string())}


def flags_of(objects: Objects, *, is_early: bool) -> Flags:
    """Return the flags of a whole data set. An early model knows unfinished curves, and so marks none."""
    found = [(ages(chunk.curves), is_unfinished(chunk.curves)) for chunk in chunks(objects.dataset)]
    age, unfinished = map(np.concatenate, zip(*found, strict=True))
    return Flags(objects.ids, age, unfinished & (not is_early), {})


def report_flags(output: Output, table: Table) -> None:
    """Count the flagged objects, by cause."""
    counts = Counter[str]()
    for part in output.parts:
        if part.kind == table.name:
            flags = output.read_part(part, ["flag"])["flag"].drop_null()
            counts.update(pc.list_flatten(pc.split_pattern(flags, ", ")).to_pylist())
    labels = {NO_FEATURES: "objects_without_features", UNFINISHED: "unfinished_curves"}
    output.report(**{labels.get(name, f"unlike_training_in_{name}"): n for name, n in sorted(counts.items())})
