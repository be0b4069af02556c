"""A committed run as users hold it, and rows as a pandas frame."""

import html
import re
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from sncat.errors import SncatError, suggestion
from sncat.progress import stoppable

if TYPE_CHECKING:
    import duckdb
    import pandas as pd

    from sncat.runs.stored import StoredRun

SYMBOLS = ("omega_m", "omega_de", "omega_b_h2", "h_rd", "sigma_int")
MOST_NAMES = 16  # of the columns and keys that were not read, in a summary's line
SMALLEST_FAMILY = 3


class Run:
    """One version of a name. `reused` says that the job found its result and computed nothing."""

    def __init__(self, stored: "StoredRun", reused: bool = True) -> None:
        self._stored = stored
        self.name = stored.name
        self.version = stored.version
        self.job = stored.job
        self.options = dict(stored.record.options)
        self.summary = dict(stored.summary)
        self.seconds = stored.record.result.seconds
        self.inputs = {role: str(run) for role, run in stored.record.inputs.items()}
        self.reused = reused

    @property
    def is_stale(self) -> bool:
        """Whether an input, however far upstream, has changed since."""
        return self._stored.record in self._stored.folder.snapshot().stale

    @property
    def tables(self) -> dict[str, int]:
        """The number of rows that this run has in each table."""
        counts: dict[str, int] = {}
        for part in self._stored.all_parts:
            if part.kind in self._stored.folder.relations:
                counts[part.kind] = counts.get(part.kind, 0) + part.rows
        return counts

    def frame(self, table: str | None = None) -> "pd.DataFrame":
        """Return this version's rows in its main table, or in another table or view."""
        from sncat.storage.database import readable_errors
        from sncat.storage.selects import identifier

        database = self._stored.database
        name = table or self._stored.record.result.main_table or self.name
        if name not in database.names:
            raise SncatError(f"no table or view is named '{name}'.{suggestion(name, database.names)}")
        with readable_errors():
            query = f"select * from {identifier(name)}"
            if not (table or self._stored.record.result.main_table):
                database.check_unambiguous(query)
            return stoppable(lambda: as_frame(database.query(query)), database.connection.interrupt)

    def __str__(self) -> str:
        return f"{self.name}@{self.version}: {summary_text(self.summary) or self.job}"

    def __repr__(self) -> str:
        return f"<Run {self}>"

    def _repr_html_(self) -> str:
        """Show the result, inputs and tables in Jupyter."""
        rows = [
            *(("result", label, value) for label, value in self.summary.items() if value is not None),
            *(("input", role, run) for role, run in self.inputs.items()),
            *(("table", name, f"{count:,} rows") for name, count in self.tables.items()),
        ]
        title = f"{self.name}@{self.version}: {self.job}{', stale' * self.is_stale}"
        return html_table(title, ["", "name", "value"], rows)


def html_table(caption: str, names: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    def line(tag: str, values: Iterable[object]) -> str:
        texts = (f"{value:.4g}" if isinstance(value, float) else str(value) for value in values)
        cells = (f'<{tag} style="text-align: left">{html.escape(text)}</{tag}>' for text in texts)
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><caption>{html.escape(caption)}</caption>{line('th', names)}{body}</table>"


def summary_text(summary: dict[str, Any]) -> str:
    """Return, say, "21,319 objects, auc 0.9812"."""

    def phrase(label: str, value: Any) -> str:
        if label == "not read":
            value = _shortened(value.split(", "))
        if isinstance(value, int) and not isinstance(value, bool):
            return f"{value:,} {label}"
        return f"{label} {value:.4g}" if isinstance(value, float) else f"{label}: {value}"

    known = ((label, value) for label, value in summary.items() if value is not None)
    return ", ".join(
        phrase(label if label in SYMBOLS else label.replace("_", " "), value) for label, value in known
    )


def _shortened(names: list[str]) -> str:
    """Return a long list with each family as one entry, such as "SIM_* (31)", and then cut short."""
    if len(names) <= MOST_NAMES:
        return ", ".join(names)
    families = [re.sub(r"([_.:(]).*", r"\1*", name) for name in names]
    sizes = Counter(families)
    entries = [f"{family} ({size})" for family, size in sizes.items() if size >= SMALLEST_FAMILY]
    entries += [name for name, family in zip(names, families, strict=True) if sizes[family] < SMALLEST_FAMILY]
    shown = ", ".join(entries[:MOST_NAMES]) + ", ..." * (len(entries) > MOST_NAMES)
    return f"{shown} (`sncat show` lists all {len(names)})"


# The pandas type of a column with gaps, where Arrow's own choice differs from DuckDB's.
WITH_GAPS = {"boolean": "boolean", "integer": "Int32", "bigint": "Int64"}
PLAIN = {"varchar", "float", "double", *WITH_GAPS}


def as_frame(rows: "duckdb.DuckDBPyRelation") -> "pd.DataFrame":
    """Return the rows with DuckDB's choice of types. Plain ones go by Arrow, which is quicker with text."""
    import pandas as pd

    kinds = {name.lower(): kind.id for name, kind in zip(rows.columns, rows.types, strict=True)}
    if len(kinds) < len(rows.columns) or not PLAIN.issuperset(kinds.values()):
        return rows.df()
    table = rows.to_arrow_table()
    frame = table.to_pandas()
    for name, column, kind in zip(frame, table.columns, kinds.values(), strict=True):
        if column.null_count and kind in WITH_GAPS:
            frame[name] = column.to_pandas(
                types_mapper=lambda _, kind=kind: pd.api.types.pandas_dtype(WITH_GAPS[kind])
            )
    return frame
