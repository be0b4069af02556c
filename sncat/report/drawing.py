"""What a figure's function works with: its runs, SQL on them, and axes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from inspect import cleandoc
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from sncat.errors import SncatError
from sncat.report.rendering import Plot
from sncat.report.style import plain
from sncat.runs.stored import StoredRun, fetch
from sncat.storage.database import Database
from sncat.storage.selects import text

NO_LABELS = "it scored no objects of known type"


class NothingToDraw(SncatError):
    """A run lacks what a figure needs. The report says so and goes on."""


def condition(column: str, owners: Sequence[StoredRun]) -> str:
    """Return SQL that holds for the rows of these versions, whose names are in `column`."""
    terms = [f"{column} = {text(one.name)} and version = {one.version}" for one in owners]
    return terms[0] if len(terms) == 1 else "(" + "\n    or ".join(terms) + ")"


def pinned_sql(template: str, runs: Sequence[StoredRun], **values: object) -> str:
    """Fill in `{run}` and `{dataset}` as conditions on these versions, and other names as they are."""
    datasets = list({run.record.dataset: run.dataset for run in runs}.values())
    return cleandoc(template).format(
        run=condition("run", runs), dataset=condition("dataset", datasets), **values
    )


@dataclass(frozen=True, kw_only=True)
class Drawing:
    kind: str
    database: Database
    runs: Sequence[StoredRun]
    figure: Plot
    objects: Sequence[str] = ()
    purities: Sequence[float] = ()
    trial: int = 0

    @property
    def run(self) -> StoredRun:
        return self.runs[0]

    def name(self, run: StoredRun) -> str:
        """Return the run's name, with its version if the figure shows several."""
        return str(run.record) if sum(one.name == run.name for one in self.runs) > 1 else run.name

    def label(self, run: StoredRun, *, errors: bool = False) -> str:
        """Return the name and the kind of a selection or a cosmology fit, and what a fit's errors include."""
        label = f"{plain(self.name(run))}: {run.summary['kind']}"
        is_stated = errors and run.summary["kind"].startswith("measurement") and "errors" in run.summary
        return f"{label}, {plain(run.summary['errors'])}" if is_stated else label

    def rows(self, template: str, *runs: StoredRun, unless: str = "", **values: object) -> pd.DataFrame:
        """Return a query's rows, and keep its SQL. If there are none, `unless` says why, as an error."""
        sql = pinned_sql(template, runs, trial=self.trial, **values)
        self.figure.queries.append(sql)
        rows = fetch(self.database, sql).to_pandas()
        if unless and rows.empty:
            raise self.error(runs[0], unless)
        return rows

    def error(self, run: StoredRun, cause: str) -> NothingToDraw:
        return NothingToDraw(f"'{run.name}' has no {self.kind} figure: {cause}.")

    def legend(self, handles: dict[str, Any], columns: int) -> None:
        """Put one legend above all panels."""
        self.figure.legend(handles.values(), list(handles), loc="outside upper center", ncols=columns)

    def axes(self, width: float = 4.6, height: float = 3.5) -> Axes:
        """Return one panel. Sizes are in inches."""
        self.figure.set_size_inches(width, height)
        return self.figure.subplots()

    def panels(
        self, count: int, columns: int, size: tuple[float, float] = (3.4, 2.6), share: bool = False
    ) -> list[Axes]:
        """Return a grid of panels of this size, row by row."""
        columns = min(count, columns)
        rows = math.ceil(count / columns)
        self.figure.set_size_inches(0.5 + size[0] * columns, 0.5 + size[1] * rows)
        grid = list(self.figure.subplots(rows, columns, sharex=share, sharey=share, squeeze=False).flat)
        for spare in grid[count:]:
            spare.remove()
        return grid[:count]
