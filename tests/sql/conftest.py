"""Given rows, expected rows: the files of `sql/` in a DuckDB that has only the rows that a test gives."""

import re

import duckdb
import pyarrow as pa
import pytest

from sncat.schema import relations
from sncat.storage.database import macros
from sncat.storage.folder import built_in_views
from sncat.storage.parquet import arrow_schema
from sncat.storage.selects import RUNS

LABELS = {"run": "run", "version": 1, "dataset": "data"}


class Given:
    def __init__(self):
        self.connection = duckdb.connect(config={"threads": 1})
        self.connection.execute(";".join(macros()))
        self.made = set()
        self.rows(runs=[{"dataset_version": 1}])

    def rows(self, **tables):
        """Make tables of these rows. A column that is left out of a stored table is NULL."""
        for name, rows in tables.items():
            table = {"runs": RUNS, **relations()}.get(name)
            if table is None:
                arrow = pa.Table.from_pylist(rows)
            else:
                labels = {"run": pa.string(), "version": pa.int32(), "dataset": pa.string()}
                own = arrow_schema(getattr(table, "table", table))
                schema = pa.schema(labels | dict(zip(own.names, own.types, strict=True)))
                arrow = pa.Table.from_pylist([LABELS | row for row in rows], schema)
            self.connection.register(name, arrow)
            self.made.add(name)

    def query(self, sql, parameters=None):
        return self.connection.execute(self._ready(sql), parameters).fetchall()

    def _ready(self, sql):
        sql = sql.replace("history.", "")
        for name in re.findall(r"\b(?:from|join) (\w+)", re.sub("--.*", "", sql)):
            if name in relations().keys() - self.made:
                self.rows(**{name: []})
            elif name in built_in_views().keys() - self.made:
                self.made.add(name)
                self.connection.execute(f"create view {name} as {self._ready(built_in_views()[name])}")
        return sql


@pytest.fixture
def given():
    return Given()
