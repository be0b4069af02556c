"""Where the queries of `sql/select/` run, each on the results of those before it."""

from collections.abc import Callable, Iterator
from functools import wraps
from importlib import resources
from inspect import signature
from typing import Any

import numpy as np
import pyarrow as pa

from sncat.arrays import Columns, Floats
from sncat.cosmology.distances import distance_modulus
from sncat.cosmology.likelihood import FIDUCIAL
from sncat.formats.sky import cmb_redshift
from sncat.jobs.ingest.dust import fitted_without_dust
from sncat.runs.stored import StoredRun, fetch_columns
from sncat.storage.database import readable_errors

ROWS_A_PART = 262_144


def query_file(name: str) -> str:
    return resources.files("sncat.sql").joinpath("select", f"{name}.sql").read_text("utf-8")


class Workspace:
    """A private DuckDB over one run of fits, its data set and any predictions. It spills to disk."""

    def __init__(self, fits: StoredRun, predictions: StoredRun | None = None, *, truth: bool = False) -> None:
        shown = [run.record for run in (fits, fits.dataset, predictions) if run]
        database = fits.folder.database(fits.folder.snapshot(), shown, only_lineage=True)
        # A table exists here only once a query has named it.
        database.query("select 1 from objects, fit_covariances, predictions" + ", truth" * truth)
        self.database, self.connection = database, database.connection
        self.without_dust = fitted_without_dust(fits)
        self.give("without_dust", {"object_id": self.without_dust})
        self._function("fiducial_mu", lambda z, z_helio: distance_modulus(z, FIDUCIAL, z_helio))
        self._function("cmb_redshift", cmb_redshift)

    def _function(self, name: str, function: Callable[..., Floats]) -> None:
        @wraps(function)
        def on_arrow(*columns: pa.ChunkedArray) -> pa.Array:
            values = function(*(column.to_numpy() for column in columns))
            return pa.array(values, mask=np.isnan(values))

        options: dict[str, Any] = {"type": "arrow", "null_handling": "special"}
        arguments: Any = ["double"] * len(signature(function).parameters)
        self.connection.create_function(name, on_arrow, arguments, "double", **options)

    def set(self, **variables: object) -> None:
        for name, value in variables.items():
            self.connection.execute(f"set variable {name} = ?", [value])

    def give(self, name: str, rows: pa.Table | Columns) -> None:
        self.connection.register(name, pa.table(rows))

    def view(self, name: str, sql: str | None = None) -> None:
        """Define `name` by this query, or by the file of that name."""
        with readable_errors():
            self.connection.execute(f"create temp view {name} as {sql or query_file(name)}")

    def table(self, name: str, file: str | None = None) -> None:
        """Keep the rows of a file's query, for several later ones to read."""
        with readable_errors():
            self.connection.execute(f"create temp table {name} as {query_file(file or name)}")

    def drop(self, table: str) -> None:
        self.connection.execute(f"drop table {table}")

    def rows(self, sql: str) -> pa.Table:
        with readable_errors():
            return self.connection.sql(sql).to_arrow_table()

    def columns(self, sql: str) -> Columns:
        return fetch_columns(self.database, sql)

    def parts(self, sql: str) -> Iterator[pa.Table]:
        """Yield a query's rows, few enough at a time to store as one part."""
        with readable_errors():
            for batch in self.connection.sql(sql).to_arrow_reader(ROWS_A_PART):
                yield pa.table(batch)
