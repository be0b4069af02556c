"""A run of SALT fits, real or simulated, as the supernovae that `tune` and `measure` work on."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from sncat.errors import SncatError
from sncat.jobs.select.cuts import HAS_DUST, MAY_BE_IA, Cuts, apply_cuts, failing_objects
from sncat.jobs.tune.options import SampleOptions
from sncat.runs.inputs import Inputs
from sncat.runs.stored import StoredRun
from sncat.storage.table import Table

if TYPE_CHECKING:
    from sncat.arrays import Columns
    from sncat.cosmology.corrections import Supernovae
    from sncat.jobs.select.workspace import Workspace

BIN_WIDTH = 0.1
LOWEST_Z = 0.01  # nearer supernovae get distances, but their velocities keep them out of every fit
SETTLED = 0.025  # mag, RMS: the simulated Hubble diagram is then near enough to the data's
CORRECTIONS_FILE = "corrections.json"
DEPTHS = """
    select object_id, avg((-2.5 * log10(flux_err))::decimal(18, 6))::double as depth
    from lightcurves
    group by object_id
"""


class Fits(NamedTuple):
    """A run of fits with its cuts, and with probabilities if it has untyped objects."""

    run: StoredRun
    cuts: Cuts
    predictions: StoredRun | None = None

    @staticmethod
    def of(
        run: StoredRun,
        options: SampleOptions,
        inputs: Inputs,
        scores: StoredRun | None = None,
        like: str | None = None,
    ) -> "Fits":
        """`like` names the data set that a simulation imitates, so that a cut on that name acts on both."""
        failing = failing_objects(inputs, run, options.conditions, dataset_name=like)
        # Real Ia differ from SALT by more than simulated ones do, and most where they are best measured.
        # A cut on chi2 would therefore not act on both alike.
        dropped = (*options.drop_cut, "fit_probability")
        return Fits(run, Cuts(True, dropped, options.change_cut, options.cut, failing), scores)

    def open(
        self, *, truth: bool = False, variables: Mapping[str, float] = {}
    ) -> tuple["Workspace", list[str]]:
        """Return a workspace that has `survey_objects`, and the labels of the cuts."""
        from sncat.jobs.select.steps import place_objects
        from sncat.jobs.select.workspace import Workspace

        work = Workspace(self.run, self.predictions, truth=truth)
        work.set(**variables)
        place_objects(work, "observed_diagram", BIN_WIDTH)
        labels = apply_cuts(work, self.cuts, [HAS_DUST, MAY_BE_IA])
        work.view("mean_probabilities")
        work.table("survey_objects")
        return work, labels

    def usable(self, *, truth: bool = False, depth: bool = False) -> "Columns":
        """Return the objects that pass the cuts and lie in the Hubble flow, in order of ID."""
        work, labels = self.open(truth=truth)
        commonest = "select if(count(*) = count(failed_cut), mode(failed_cut), null) from survey_objects"
        if step := work.rows(commonest)[0][0].as_py():
            raise SncatError(
                f"no object of '{self.run.dataset.name}' passes the cuts. Most fail '{labels[step - 1]}'."
            )
        source = "survey_objects"
        if truth:
            work.view(source := "simulated_objects")
        if depth:
            work.give("depths", self.run.dataset.query(DEPTHS))
            source += " inner join depths using (object_id)"
        rows = work.columns(
            f"select * exclude (failed_cuts) from {source} where failed_cut is null and z >= {LOWEST_Z} "
            "order by object_id"
        )
        return rows | {"z_source": rows["z_source"].fill_null("spec").to_numpy(zero_copy_only=False)}


def stored_surveys(tuning: StoredRun) -> list[dict[str, Any]]:
    """Return what a run of `tune` found for each survey."""
    return json.loads(tuning.load(CORRECTIONS_FILE))


def take(rows: "Columns", which: object) -> "Columns":
    """Return the rows where a NumPy mask is true."""
    return {
        name: column.filter(which) if hasattr(column, "filter") else column[which]
        for name, column in rows.items()
    }


def supernovae(rows: "Columns") -> "Supernovae":
    from sncat.cosmology.corrections import Supernovae
    from sncat.cosmology.models import IA_MAGNITUDE

    columns = rows | {"excess": rows["mb"] - IA_MAGNITUDE - rows["mu_fiducial"]}
    return Supernovae._make(columns[name] for name in Supernovae._fields)


def by_dataset(inputs: Inputs, option: str, names: Sequence[str], table: Table) -> dict[str, StoredRun]:
    """Return an option's runs by the name of the data set that each belongs to."""
    runs: dict[str, StoredRun] = {}
    for at, name in enumerate(names, start=1):
        run = inputs.run(f"{option} {at}", name, table, same_dataset=False)
        if runs.setdefault(run.dataset.name, run) is not run:
            raise SncatError(f"--{option} names two runs of the data set '{run.dataset.name}'.")
    return runs
