"""A data set's objects: their labels, those that --train allows, and stored columns in their order."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sncat.arrays import Bools, Floats, Ints
from sncat.errors import SncatError
from sncat.jobs.fit.bands import chosen_bands
from sncat.jobs.twins import supernova_groups
from sncat.learning.descriptors import Named
from sncat.learning.examples import IA, Names
from sncat.learning.splits import FORMS, TrainingSet
from sncat.runs.stored import StoredRun
from sncat.schema.datasets import OBJECTS, TRUTH
from sncat.storage.table import Table


class Labels(NamedTuple):
    """Each object's class, which is empty if its type is unknown."""

    classes: Names

    @property
    def is_known(self) -> Bools:
        return self.classes != ""

    @property
    def is_ia(self) -> Bools:
        return self.classes == IA


class Objects:
    """The objects of a data set in their stored order, which is the order of every array here."""

    def __init__(self, dataset: StoredRun) -> None:
        self.dataset = dataset
        self.ids = dataset.read(OBJECTS, ["object_id"])["object_id"].combine_chunks()

    def __len__(self) -> int:
        return len(self.ids)

    def positions(self, rows: pa.Table) -> Ints:
        """Return the position of each row's object."""
        return pc.index_in(rows["object_id"], self.ids).to_numpy().astype(np.int64)

    def columns(self, rows: pa.Table) -> dict[str, Floats]:
        """Return the rows' numbers and truth values as one float an object, NaN for an object with no row."""
        positions, numbers = self.positions(rows), rows.drop_columns("object_id")
        values = np.full((numbers.num_columns, len(self)), np.nan)
        values[:, positions] = [column.cast(pa.float64()).to_numpy() for column in numbers.columns]
        return dict(zip(numbers.column_names, values, strict=True))

    def stored(self, table: Table, *names: str) -> dict[str, Floats]:
        """Return columns of one of the data set's own tables."""
        return self.columns(self.dataset.read(table, ["object_id", *names]))

    def among(self, rows: pa.Table) -> Bools:
        """Return which objects the rows name."""
        return pc.is_in(self.ids, rows["object_id"]).to_numpy(zero_copy_only=False)

    def labels(self, *, spectroscopic: bool = False, as_real: bool = False) -> Labels:
        """Return the classes in the view `labels`, or only those from spectra.

        A simulation keeps its own types as classes. `as_real` merges them into those of real supernovae.
        """
        type_, is_ia = ("spec_type", "spec_is_ia") if spectroscopic else ("type", "is_ia")
        name = f"supernova_class({type_}, {is_ia})"
        if self.has_own_classes and not as_real:
            name = "if(spec_is_ia, 'Ia', spec_type)" if spectroscopic else "class"
        source = "objects" if spectroscopic else "labels"
        rows = self.dataset.query(f"select object_id, coalesce({name}, '') as name from {source}")
        return Labels(rows["name"].to_numpy().astype(str)[np.argsort(self.positions(rows))])

    @property
    def has_own_classes(self) -> bool:
        """Whether the data set is a simulation that tells its objects' true types."""
        is_ia = self.dataset.read(TRUTH, ["is_ia"])["is_ia"]
        return is_ia.null_count < len(is_ia)

    def supernovae(self) -> Ints:
        """Return a number for each object, which twins share."""
        return supernova_groups([self.dataset])["supernova"].to_numpy()

    def eligible(self, training: TrainingSet, is_labelled: Bools) -> Bools:
        """Return the labelled objects that meet the training set's condition."""
        if training.kind != "condition":
            return is_labelled
        try:
            rows = self.dataset.query(f"select object_id from objects where (\n{training.condition}\n)")
        except SncatError as error:
            raise SncatError(f"--train takes {FORMS}. As SQL on `objects`: {error}") from None
        is_chosen = self.among(rows)
        if not (is_chosen & is_labelled).any():
            found = f"{len(rows):,} objects, none of them labelled" if len(rows) else "no objects"
            raise SncatError(f"--train {training.condition!r} selects {found}. Widen the condition.")
        return is_chosen & is_labelled


def fitted_bands(fit: StoredRun) -> list[str]:
    """Return the bands that a fit covers, in an order that does not depend on the data set's files."""
    return sorted(chosen_bands(fit.dataset, getattr(fit.options, "band", ())))


def fit_columns(
    fit: StoredRun, table: Table, objects: Objects, names: Sequence[str], band: str | None = None
) -> Named:
    """Return columns of a table of fits, NaN for an object whose fit failed."""
    filters = [("status", "=", "ok"), *([] if band is None else [("band", "=", band)])]
    return objects.columns(fit.read(table, ["object_id", *names], filters))


def outside_redshift(objects: Objects, source: str) -> tuple[Floats, Floats]:
    """Return the redshift that `source` (host, spec or best) means, and its error."""
    found = objects.stored(OBJECTS, "z_host", "z_host_err", "z_spec", "z_spec_err")
    is_spec = ~np.isnan(found["z_spec"]) if source == "best" else source == "spec"
    return (
        np.where(is_spec, found["z_spec"], found["z_host"]),
        np.where(is_spec, found["z_spec_err"], found["z_host_err"]),
    )
