"""A committed run, as a job reads it."""

import os
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

from sncat.errors import SncatError
from sncat.schema.datasets import OBJECTS
from sncat.storage.folder import Folder, PerThread
from sncat.storage.records import VIEW_JOB, Part, Run
from sncat.storage.store import file_kind
from sncat.storage.table import Table

if TYPE_CHECKING:
    import pyarrow as pa

    from sncat.arrays import Columns
    from sncat.storage.database import Database, Parameters

MANY_ROWS = 500_000


def fetch(database: "Database", sql: str, parameters: "Parameters" = None) -> "pa.Table":
    from sncat.storage.database import readable_errors

    with readable_errors():
        return database.query(sql, parameters).to_arrow_table()


def fetch_columns(database: "Database", sql: str) -> "Columns":
    """Return a query's rows as `as_columns` does, in little more memory than the arrays themselves."""
    import pyarrow as pa

    from sncat.arrays import BLOCK, as_columns, gathered
    from sncat.storage.database import readable_errors

    with readable_errors(), database.query(sql).to_arrow_reader(BLOCK) as batches:
        empty = pa.RecordBatch.from_pylist([], batches.schema)
        columns = gathered(map(as_columns, chain([empty], batches)))
    if len(next(iter(columns.values()))) > MANY_ROWS:
        database.shrink()
    return columns


class StoredRun:
    def __init__(self, folder: Folder, record: Run) -> None:
        self.folder = folder
        self.record = record
        self.name = record.name
        self.version = record.version
        self.job = record.result.job
        self.summary = record.result.summary
        self._held = PerThread()

    def __getstate__(self) -> dict[str, Any]:
        """A worker has no registry, so it gets the list of parts, and can read them but run no SQL."""
        state = vars(self) | {"all_parts": self.all_parts}
        return {name: value for name, value in state.items() if name != "_held"}

    @cached_property
    def options(self) -> Any:
        """An instance of the job's `Options` class."""
        return self.folder.options_class(self.job).restored(self.record.options)

    @property
    def dataset(self) -> "StoredRun":
        return StoredRun(self.folder, self.record.dataset)

    def input(self, role: str) -> "StoredRun":
        return StoredRun(self.folder, self.record.inputs[role])

    @cached_property
    def all_parts(self) -> list[Part]:
        return self.folder.registry.parts_of(self.record.result.key)

    def damage(self) -> dict[Part, str]:
        """Return the parts that a query would refuse, with the causes. Sound ones are not read."""
        return self.folder.store.evident_damage(dict.fromkeys(self.all_parts, self.record.created))

    def parts(self, table: Table) -> list[Part]:
        return [part for part in self.all_parts if part.kind == table.name]

    def has(self, table: Table) -> bool:
        return any(part.rows for part in self.parts(table))

    def read_part(self, part: Part, columns: Sequence[str] | None = None, **options: Any) -> "pa.Table":
        return self.folder.store.read(part, columns, **options)

    def read(self, table: Table, columns: Sequence[str] | None = None, filters: Any = None) -> "pa.Table":
        """Return the rows in the order that they were written. `filters` is as for `pq.read_table`."""
        import pyarrow as pa

        from sncat.storage.parquet import arrow_schema

        pieces = [self.read_part(part, columns, filters=filters) for part in self.parts(table)]
        if pieces:
            return pa.concat_tables(pieces)
        empty = arrow_schema(table).empty_table()
        return empty if columns is None else empty.select(columns)

    def has_file(self, name: str) -> bool:
        return any(part.kind == file_kind(name) for part in self.all_parts)

    def load(self, name: str) -> bytes:
        """Return what the job saved under this name."""
        for part in self.all_parts:
            if part.kind == file_kind(name):
                return self.folder.store.load(part)
        raise SncatError(f"{self.record} has no stored '{name}'.")

    @property
    def database(self) -> "Database":
        held = self._held.databases
        if (process := os.getpid()) not in held:
            snapshot, own = self.folder.snapshot(), list({self.record, self.record.dataset})
            is_view = self.job == VIEW_JOB
            shown = snapshot.showing(own) if is_view else own
            held[process] = self.folder.database(snapshot, shown, only_lineage=not is_view)
        return held[process]

    def query(self, sql: str, parameters: "Parameters" = None) -> "pa.Table":
        """Run SQL in which each table and view shows only this run and its data set."""
        return fetch(self.database, sql, parameters)


def find_run(folder: Folder, name: str, table: Table | None = None) -> StoredRun:
    """Return the run `NAME` or `NAME@VERSION`, whose main table must be `table`."""
    folder.check_exists()
    run = folder.snapshot().find(name, "data set" if table is OBJECTS else "run")
    if table and run.result.main_table != table.name:
        wanted = "is not a data set" if table is OBJECTS else f"has no {table.name}"
        raise SncatError(f"'{name}' comes from `{run.result.job}`, and {wanted}.")
    return StoredRun(folder, run)
