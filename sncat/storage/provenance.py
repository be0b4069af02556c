"""What a query can read: its tables, the versions of runs in them, and files outside the catalogue.

DuckDB plans the query over empty stand-ins for the tables. Each stand-in has one branch for each run, with
that run's labels as constants. The planner drops the branches that the query's conditions rule out, and the
query depends on all that remain. No row is read, so the answer holds whatever the rows are.
"""

import hashlib
import re
from collections.abc import Container, Iterable
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import duckdb

from sncat.errors import SncatError
from sncat.storage.records import Run
from sncat.storage.selects import RUN_INPUTS, RUNS, identifier, label_names, label_sql, text, union
from sncat.storage.statements import Parameters

if TYPE_CHECKING:
    from sncat.storage.database import Database

Relation = tuple[str, str]  # schema and name


class Reads(NamedTuple):
    """`tables` names each table and view, and those behind the views. `runs` includes saved views."""

    tables: set[str]
    runs: set[Run]
    files: list[Path]


def reads(
    database: "Database", sql: str, parameters: Parameters = None, among: Container[Run] | None = None
) -> Reads:
    """Return what the query can read, or in doubt all that it names. `among` limits the runs to look for."""
    named = database.named(sql, parameters)
    relations = database.create_named(named)
    with closing(database.connect()) as connection:
        stand_ins = _StandIns(database, connection, among)
        for relation in relations:
            stand_ins.create(relation)
        branches = stand_ins.branches
        if named.is_select:
            with suppress(duckdb.Error):
                plan = connection.execute(f"explain (format json) {sql}", parameters or None).fetchall()
                branches = [branches[int(at)] for at in re.findall(r"branch (\d+) of sncat", str(plan))]
    files = files_at(database.connection, named.paths.union(*stand_ins.paths))
    tables = {name for relation, _ in branches for _, name in stand_ins.behind(relation)}
    runs = {run for _, run in branches if run}
    if own := {file for file in files if file.is_relative_to(database.store.files.url)}:  # read by its path
        paths = {file.relative_to(database.store.files.url).as_posix() for file in own}
        for name in {path.split("/")[0] for path in paths} & database.contents.relations.keys():
            tables.add(name)
            sources = database.sources("history", name)
            runs |= {run for run, parts in sources if any(part.path in paths for part in parts)}
    return Reads(tables, runs, files)


class _StandIns:
    def __init__(
        self, database: "Database", connection: duckdb.DuckDBPyConnection, among: Container[Run] | None
    ) -> None:
        self.database, self.connection, self.among = database, connection, among
        self.branches: list[tuple[Relation, Run | None]] = []
        self.paths: list[set[str]] = []
        self._created: set[Relation] = set()
        # Or else the planner would see that the tables are empty, and drop every branch.
        connection.execute("set disabled_optimizers = 'statistics_propagation'")

    def create(self, relation: Relation) -> None:
        if relation in self._created:
            return
        self._created.add(relation)
        schema, name = relation
        real = self.database.connection.sql(f"from {schema}.{identifier(name)}")
        types = dict(zip(real.columns, map(str, real.types), strict=True))
        table = f"main.empty_{len(self._created)}_of_sncat"
        columns = ", ".join(f"{identifier(column)} {kind}" for column, kind in types.items())
        self.connection.execute(f"create table {table} ({columns}, sncat_branch text)")

        def branch(run: Run | None, labels: Iterable[str] = ()) -> str:
            known = {label: label_sql(label, run) for label in labels if run}
            shown = ", ".join(f"{known.get(one, identifier(one))} as {identifier(one)}" for one in types)
            self.branches.append((relation, run))
            return (
                f"select {shown} from {table} where sncat_branch = 'branch {len(self.branches) - 1} of sncat'"
            )

        if saved := self.database.saved_view(name):
            named = self.database.named(query := saved.options["query"])
            self.paths.append(named.paths)
            for other in self.database.create_named(named, schema):
                self.create(other)
            own = f"{schema}.{table[5:]}_query"
            self.connection.execute(f"set schema = '{schema}'; create view {own} as {query}")
            selects = [branch(saved), f"from {own}"]
        else:  # the first branch stands for runs to come, and marks the table as read
            runs, labels = self._labelled_runs(relation, types)
            wanted = (run for run in runs if self.among is None or run in self.among)
            selects = [branch(None), *(branch(run, labels) for run in wanted)]
        self.connection.execute(
            f"set schema = 'main'; create view {schema}.{identifier(name)} as {union(selects)}"
        )

    def _labelled_runs(self, relation: Relation, columns: Iterable[str]) -> tuple[set[Run], list[str]]:
        """Return the runs behind a table or built-in view, and the columns that tell their rows apart.

        A built-in view's rows come from the run that labels them, and from that run's own inputs.
        """
        database = self.database
        if relation[1] in database.contents.relations:
            labels = label_names(database.labels(relation[1]))
            return {source.run for source in database.sources(*relation)}, labels
        stored = [one for one in self.behind(relation) if one[1] in database.contents.relations]
        owner = "run" if "run" in columns else "dataset"
        labelled = [one for one in stored if one[0] == relation[0] and database.labels(one[1])[0] == owner]
        if not labelled or owner not in columns:
            return {source.run for one in stored for source in database.sources(*one)}, []
        return {source.run for one in labelled for source in database.sources(*one)}, [owner, "version"]

    def behind(self, relation: Relation) -> set[Relation]:
        """Return the relation and, for a built-in view, all that it is made of."""
        schema, name = relation
        if name in (RUNS.name, RUN_INPUTS.name) or name not in self.database.contents.views:
            return {relation}
        named = self.database.named_by_view(name, schema)
        others = (one for one in self.database.resolved(named, schema) if one[1] != name)
        return {relation}.union(*map(self.behind, others))


def files_at(connection: duckdb.DuckDBPyConnection, paths: Iterable[str]) -> list[Path]:
    """Return the local files that DuckDB finds at these paths, folders or wildcards."""
    found: set[Path] = set()
    for path in paths:
        if path.strip("/.") and ("://" not in path or path.startswith("file://")):
            with suppress(duckdb.Error):
                rows = connection.sql(f"from glob([{text(path)}, {text(path + '/**')}])").fetchall()
                found.update(Path(file.removeprefix("file://")).resolve() for (file,) in rows)
    return sorted(file for file in found if file.is_file())


def file_checksums(files: Iterable[Path]) -> dict[str, str]:
    """Return the files' checksums as a run keeps them: by name, without the folder."""
    try:
        found = sorted((file.name, _checksum(file, file.stat().st_ctime_ns)) for file in files)
    except OSError as error:
        raise SncatError(f"{error.filename} cannot be read: {error.strerror}.") from None
    checksums: dict[str, str] = {}
    for name, checksum in found:
        checksums[f"file {name}"] = checksums.get(f"file {name}", "") + checksum
    return checksums


@lru_cache(maxsize=1000)
def _checksum(file: Path, changed: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
