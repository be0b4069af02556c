"""The steps that a forecast and a measurement share."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from sncat.errors import SncatError
from sncat.jobs.select.plan import Plan
from sncat.jobs.select.workspace import Workspace, query_file
from sncat.runs.output import Output
from sncat.schema.selections import SELECTION_OBJECTS, SELECTIONS

MAX_BINS = 1000


def place_objects(work: Workspace, diagram: str, bin_width: float, bins: int | None = None) -> pa.Table:
    """Make `diagram` from the query of that name, and return its redshift bins."""
    work.set(bin_width=bin_width, bins=bins)
    work.view("fitted_objects")
    if diagram == "simulated_diagram":
        work.view("observed_diagram")
    work.table("diagram", diagram)
    work.table("redshift_bins")
    rows = work.rows("from redshift_bins order by z_bin")
    if len(rows) > MAX_BINS:
        highest = work.rows("select max(z) from diagram")[0][0].as_py()
        raise SncatError(f"redshifts reach {highest:g}, which makes more than {MAX_BINS:,} bins.")
    return rows


def last_cut(work: Workspace, plan: Plan, labels: Sequence[str]) -> str:
    """Return what removed the last object of an empty selection."""
    sql = "select if(count(*) = count(failed_cut), max(failed_cut), null) from measured_objects"
    step = work.rows(sql)[0][0].as_py()
    return f"the cut '{labels[step - 1]}'" if step else f"--rule {plan.options.rule}"


def write_objects(output: Output, work: Workspace, sql: str) -> None:
    """Store those of a query's columns that `selection_objects` has, and close the workspace."""
    names = [column.name for column in SELECTION_OBJECTS.columns]
    for part in work.parts(f"select columns(lambda name: name in {names}) from ({sql}) order by object_id"):
        output.write(SELECTION_OBJECTS, part)
    work.connection.close()


def write_settings(output: Output, plan: Plan, labels: Sequence[str], row: Mapping[str, Any]) -> None:
    output.write(SELECTIONS, pa.Table.from_pylist([{"rule": plan.options.rule, "cuts": labels, **row}]))


def sample_summary(output: Output, bins: int) -> dict[str, Any]:
    """Return the size of the sample that the views select from the stored tables."""
    return output.query(query_file("summary"), {"run": output.pending.name, "bins": bins}).to_pylist()[0]
