"""An in-memory DuckDB over one snapshot. A table or view is created when a query first names it."""

import os
import re
import tempfile
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from sncat.errors import SncatError, suggestion
from sncat.parallel import thread_count
from sncat.storage import selects
from sncat.storage.provenance import Reads, Relation, file_checksums, files_at, reads
from sncat.storage.records import Part, Run, Snapshot, lineage
from sncat.storage.scans import Scans
from sncat.storage.selects import RUN_INPUTS, RUNS, Source, identifier
from sncat.storage.statements import Named, Parameters, named_in
from sncat.storage.store import Store, new_id
from sncat.storage.table import Link, Table

SelectParts = Callable[[Table, Sequence[str], Sequence[Source]], str]

# Where the built-in views of the main schema find their runs' inputs. The whole history would give the same
# rows, but may have thousands of versions.
UPSTREAM = "upstream"
SCHEMAS = ("main", "history", UPSTREAM)
IDLE_MEMORY = "128MB"
MOST_PARSED = 200  # queries whose names are remembered
LISTS_TABLES = re.compile(r"^\s*show\b|information_schema|duckdb_(views|columns|tables)", re.I)

# A forked process has none of DuckDB's threads, and would wait for them for ever if it closed a database.
_OPEN: "weakref.WeakSet[Database]" = weakref.WeakSet()
_BEFORE_FORK: "list[list[Database]]" = []
os.register_at_fork(before=lambda: _BEFORE_FORK.append(list(_OPEN)), after_in_parent=_BEFORE_FORK.pop)


class Contents(NamedTuple):
    """What a database shows: `shown` in its main schema, and the snapshot in `history`.

    With `only_lineage`, `history` has just the shown runs and what they came from.
    """

    snapshot: Snapshot
    shown: Sequence[Run]
    only_lineage: bool
    relations: Mapping[str, Table | Link]
    views: Mapping[str, str]
    saved_views: Mapping[str, Run]
    parts: Callable[[str, frozenset[str]], Mapping[str, Sequence[Part]]]  # some results' parts of a table


class Database:
    """Serves one thread at a time."""

    def __init__(self, store: Store, contents: Contents) -> None:
        self.store, self.contents = store, contents
        self.names = [RUNS.name, RUN_INPUTS.name, *contents.relations, *contents.views, *contents.saved_views]
        self._needs: dict[Relation, set[Relation]] = {}
        self._created: list[Relation] = []
        self._named: dict[tuple[str, str], Named] = {}
        self.connection = self.connect()
        self.scans = Scans(store, self.connection)
        _OPEN.add(self)

    @staticmethod
    def connect() -> duckdb.DuckDBPyConnection:
        threads = thread_count()
        with readable_errors():
            connection = duckdb.connect(
                config={
                    "autoinstall_known_extensions": False,
                    "autoload_known_extensions": False,
                    "python_enable_replacements": False,
                    "threads": threads,
                    "memory_limit": _memory_limit(),
                    "temp_directory": str(Path(tempfile.gettempdir(), f"sncat-{new_id()}")),
                }
            )
        schemas = (f"create schema {name}" for name in SCHEMAS[1:])
        connection.execute(";\n".join([*schemas, "set enable_progress_bar = false", *macros()]))
        return connection

    def query(self, sql: str, parameters: Parameters = None) -> duckdb.DuckDBPyRelation:
        """Return the query's rows, unfetched. Fetch them within `readable_errors`."""
        with readable_errors(self.names):
            named = self.named(sql, parameters := _plain(parameters))
            if LISTS_TABLES.search(sql):
                self.create_all()
            for _, name in self._with_needs(self.create_named(named)):
                self._check_files(name)
            return self.connection.sql(sql, params=parameters or None)

    def shrink(self) -> None:
        """Give most memory back, to make room for a job's own arrays. Temporary tables go to disk."""
        with readable_errors():
            self.connection.execute(f"set memory_limit = '{IDLE_MEMORY}'")
            self.connection.execute("set memory_limit = ?", [_memory_limit()])

    def reads(self, sql: str, parameters: Parameters = None, among: set[Run] | None = None) -> Reads:
        """Return the tables, runs and files that a query can read."""
        with readable_errors(self.names):
            return reads(self, sql, _plain(parameters), among)

    def stale_runs(self, sql: str, parameters: Parameters = None) -> set[Run]:
        """Return the stale runs that a query can read, other than older versions."""
        if not (stale := {run for run in self.contents.shown if run in self.contents.snapshot.stale}):
            return set()
        with readable_errors(self.names):
            named = self._with_needs(self.create_named(self.named(sql, _plain(parameters))))
        stored = (relation for relation in named if relation[1] in self.contents.relations)
        stale &= {source.run for relation in stored for source in self.sources(*relation)}
        return self.reads(sql, parameters, stale).runs & stale if stale else set()  # a plan takes time

    def create_all(self) -> dict[str, str]:
        """Create every table and view. Return the errors of those that fail, by name."""
        errors = {}
        for name in self.names:
            try:
                with readable_errors(self.names):
                    self._create("main", name)
                    self._create("history", name)
            except SncatError as error:
                errors[name] = str(error)
        return errors

    def statements(self, select_parts: SelectParts) -> list[str]:
        """Return the SQL that makes all that has been created so far, with another select of the parts."""
        made = [
            _creation(schema, name, self._definition(schema, name, select_parts)[0])
            for schema, name in self._created
        ]
        return [*macros(), *made, "set schema = 'main'"]

    def saved_view(self, name: str) -> Run | None:
        """Return the user's view of this name, unless a later release has given the name to its own."""
        return self.contents.saved_views.get(name) if self.names.count(name) == 1 else None

    def check_unambiguous(self, sql: str, parameters: Parameters = None) -> None:
        """Refuse a user's query that names a saved view whose name a later release has taken."""
        taken = [name for name in self.contents.saved_views if not self.saved_view(name)]
        for name in taken:
            with readable_errors():
                tables = self.named(sql, _plain(parameters)).tables
            if ("", name) in tables:
                raise SncatError(
                    f"'{name}' is a view that you saved, and now one of sncat's own tables or views too. "
                    f"Write main.{name} for sncat's. For yours, save its query, which `sncat show {name}` "
                    "prints, under another name."
                )

    def named(self, sql: str, parameters: Parameters = None) -> Named:
        if (key := (sql, repr(parameters))) not in self._named:
            if len(self._named) > MOST_PARSED:
                self._named.clear()
            self._named[key] = named_in(self.connection, sql, parameters)
        return self._named[key]

    def named_by_view(self, name: str, schema: str = "history") -> Named:
        return self.named(self._view_sql(name, schema))

    def resolved(self, named: Named, schema: str = "main") -> set[Relation]:
        """Return the tables and views among these names, as a query in this schema sees them."""
        known = ((given, name) for given, name in named.tables if name in self.names)
        return {(given if given in SCHEMAS else schema, name) for given, name in known}

    def create_named(self, named: Named, schema: str = "main") -> set[Relation]:
        for relation in (relations := self.resolved(named, schema)):
            self._create(*relation)
        return relations

    def labels(self, name: str) -> Sequence[str]:
        return relation.labels if isinstance(relation := self.contents.relations[name], Table) else ["run"]

    def sources(self, schema: str, name: str) -> list[Source]:
        """Return each run that has rows in a stored table, with its parts."""
        relation, runs = self.contents.relations[name], self._runs(schema)
        if isinstance(relation, Table):
            owners = {run: run for run in runs}
        else:
            takers = (run for run in runs if run.result.job == relation.job and relation.role in run.inputs)
            owners, name = {run: run.inputs[relation.role] for run in takers}, relation.table.name
        parts = self.contents.parts(name, frozenset(one.result.key for one in owners.values()))
        return [Source(run, parts[one.result.key]) for run, one in owners.items() if one.result.key in parts]

    def _runs(self, schema: str) -> Sequence[Run]:
        if schema == "main":
            return self.contents.shown
        if schema == UPSTREAM or self.contents.only_lineage:
            return lineage(self.contents.shown, with_earlier=False)
        return self.contents.snapshot.runs

    def _view_sql(self, name: str, schema: str = "history") -> str:
        if name not in self.contents.views:
            return self.contents.saved_views[name].options["query"]
        if schema == "history" or self.contents.only_lineage:
            return self.contents.views[name]
        return re.sub(r"\bhistory\.", f"{UPSTREAM}.", self.contents.views[name])

    def _with_needs(self, relations: set[Relation]) -> set[Relation]:
        while more := set().union(*(self._needs[one] for one in relations)) - relations:
            relations = relations | more
        return relations

    def _check_files(self, name: str) -> None:
        """Refuse a saved view whose files are not those that it was saved with."""
        saved = self.saved_view(name)
        if saved and (then := {k: v for k, v in saved.result.fingerprints.items() if k.startswith("file ")}):
            now = file_checksums(files_at(self.connection, self.named_by_view(name).paths))
            if changed := sorted(label for label in then | now if then.get(label) != now.get(label)):
                raise SncatError(
                    f"the view '{name}' reads the {changed[0]}, which has changed or gone since {saved} "
                    "was saved. Restore the file, or save the view again."
                )

    def _create(self, schema: str, name: str) -> None:
        if (schema, name) not in self._needs:
            self._needs[schema, name] = set()  # a step of a view may have the view's own name
            try:
                select, self._needs[schema, name] = self._definition(schema, name, self.scans.select)
                self.connection.execute(_creation(schema, name, select))
                self._created.append((schema, name))
            except BaseException:
                del self._needs[schema, name]
                raise
            finally:
                self.connection.execute("set schema = 'main'")

    def _definition(self, schema: str, name: str, select_parts: SelectParts) -> tuple[str, set[Relation]]:
        """Return a select, and the tables and views that it needs, which are created."""
        if name == RUNS.name:
            return selects.select_runs(self._runs(schema), self.contents.snapshot.stale), set()
        if name == RUN_INPUTS.name:
            return selects.select_run_inputs(self._runs(schema)), set()
        if relation := self.contents.relations.get(name):
            table = relation if isinstance(relation, Table) else relation.table
            return select_parts(table, self.labels(name), self.sources(schema, name)), set()
        if self.saved_view(name):
            self.check_unambiguous(self._view_sql(name))
        return self._view_sql(name, schema), self.create_named(self.named_by_view(name, schema), schema)


def _memory_limit() -> str:
    return os.environ.get("SNCAT_MEMORY") or f"{max(thread_count(), 2) * 600}MB"


@cache
def macros() -> list[str]:
    """Return the statements in `sql/macros/`."""
    files = resources.files("sncat.sql").joinpath("macros").iterdir()
    return sorted(file.read_text("utf-8") for file in files if file.name.endswith(".sql"))


def _plain(value: Any) -> Any:
    """Return parameters with Python's own numbers and lists in place of NumPy's."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    # `tolist` would turn a time in nanoseconds into an int.
    if getattr(getattr(value, "dtype", None), "kind", None) in ("M", "m"):
        value = value.astype(f"{value.dtype.kind}8[us]")
    return value.tolist() if hasattr(value, "tolist") else value


def _creation(schema: str, name: str, select: str) -> str:
    kind = "table" if name in (RUNS.name, RUN_INPUTS.name) else "view"
    return f"set schema = '{schema}';\ncreate {kind} {schema}.{identifier(name)} as {select}"


@contextmanager
def readable_errors(tables: Sequence[str] = ()) -> Iterator[None]:
    """Turn DuckDB's errors into one line."""
    try:
        yield
    except RuntimeError as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # DuckDB's way to report Ctrl-C
            raise error.__cause__ from None
        raise
    except duckdb.Error as error:
        message = " ".join(str(error).split("\n\nLINE ")[0].split())
        if (start := message.find("the catalogue's file ")) > 0:
            message = message[start:]
        if missing := re.search(r'Table with name "?(.+?)"? does not exist', message):
            message = f"no table or view is named '{missing[1]}'.{suggestion(missing[1], tables)}"
        raise SncatError(message) from None
