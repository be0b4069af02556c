"""A catalogue: its registry and its store, now or at a tag."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sncat.errors import SncatError, suggestion
from sncat.progress import Item, stoppable
from sncat.storage.places import check_owner, is_catalogue_file, open_place
from sncat.storage.records import VIEW_JOB, Part, Run, Snapshot, Tag, lineage
from sncat.storage.registry import Registry
from sncat.storage.snapshots import RegistrySnapshot
from sncat.storage.store import Store
from sncat.storage.table import Link, Table
from sncat.storage.writer import now

if TYPE_CHECKING:
    from sncat.storage.database import Database


NO_JOBS: dict[str, Any] = {}


@cache
def built_in_views() -> dict[str, str]:
    """Return the SQL of each view in `sql/`, by name."""
    files = sorted(resources.files("sncat.sql").iterdir(), key=lambda file: file.name)
    return {file.name[:-4]: file.read_text("utf-8") for file in files if file.name.endswith(".sql")}


class PerThread(threading.local):
    """Each thread's own database, by process: one that a fork has copied cannot be used."""

    def __init__(self) -> None:
        self.databases: dict[int, Database] = {}

    def stoppable(self, work: Callable[[], Item]) -> Item:
        """Return what `work` gets from this thread's database, unless Ctrl-C stops it."""
        databases = self.databases

        def lent() -> Item:
            self.databases = databases
            return work()

        def interrupt() -> None:
            if database := databases.get(os.getpid()):
                database.connection.interrupt()

        return stoppable(lent, interrupt)


class Folder:
    """`relations` has the tables, and `options_class` finds a job's options by its command."""

    def __init__(
        self,
        location: str | os.PathLike[str],
        relations: Mapping[str, Table | Link],
        at: str | None = None,
        options_class: Callable[[str], Any] = NO_JOBS.__getitem__,
    ) -> None:
        self.place = open_place(os.fspath(location))
        tables = {name: table for name, table in relations.items() if isinstance(table, Table)}
        self.path, self.store = self.place.path, Store(self.place.store.files, tables)
        self.relations, self.options_class = relations, options_class
        self.registry = Registry(self.place.engine)
        at = self.place.release if at is None else at
        self.tag = None if at is None else self.find_tag(at)
        self._seen = RegistrySnapshot(self.registry, 0)

    def __getstate__(self) -> dict[str, Any]:
        """A worker gets the store, and never the registry."""
        return {"store": self.store, "relations": self.relations, "options_class": self.options_class}

    def find_tag(self, name: str) -> Tag:
        self.check_exists()
        tags = self.registry.tags()
        if name not in tags:
            raise SncatError(f"no tag is named '{name}'.{suggestion(name, tags)} `sncat tag` lists them.")
        return tags[name]

    def add_tag(self, name: str) -> None:
        self.check_exists()
        self.check_writable()
        check_owner(self.place)
        with self.registry.writing() as writer:
            writer.add_tag(Tag(name, writer.last_run, built_in_views(), now()))

    def pinned(self, tag: Tag | None = None) -> "Folder":
        """Return this catalogue, read-only, at a tag or else as it is now."""
        self.check_exists()
        pinned = Folder.__new__(Folder)
        vars(pinned).update(vars(self))
        pinned.tag = tag or self.tag or Tag("", self.registry.last_run(), built_in_views(), now())
        _ = pinned.snapshot().runs, pinned.snapshot().newest  # read now, since `gc` may remove some
        return pinned

    def check_exists(self) -> None:
        if not self.registry.engine.exists():
            raise SncatError(
                f"there is no catalogue at {self.path}. Name one with --catalog, or start one with "
                "`sncat ingest`."
            )

    def check_writable(self) -> None:
        if self.place.release:
            raise SncatError(f"{self.path} is a release, which is read-only.")
        if self.tag and self.tag.name:
            raise SncatError(f"the catalogue at the tag '{self.tag.name}' is read-only. Drop --at.")
        if self.tag:
            raise SncatError("a snapshot is read-only. Write to the catalogue that it came from.")

    def snapshot(self) -> RegistrySnapshot:
        """Return the runs. The same object comes back until someone commits."""
        last_run, seen = self.tag.last_run if self.tag else self.registry.last_run(), self._seen
        if last_run != seen.last_run:
            self._seen = seen = RegistrySnapshot(self.registry, last_run)
        return seen

    def needed_by(self, runs: Iterable[Run]) -> list[Run]:
        """Return the runs, all that they came from, and the versions that the saved views among them read."""
        found, snapshot = lineage(runs), self.snapshot()
        for view in [run for run in found if run.result.job == VIEW_JOB]:
            database = self.database(snapshot, snapshot.showing([view]))
            try:
                found += database.reads(view.options["query"]).runs
            except SncatError:  # it may work again, as from the folder that has its files
                found += snapshot.runs if "history" in view.options["query"].lower() else []
        return lineage(found)

    def check_output(self, path: Path, inputs: Iterable[Path] = ()) -> None:
        """Refuse to write over a file of this or any other catalogue, or over one of `inputs`."""
        targets = {Path(os.path.realpath(path)), Path(os.path.realpath(path.parent), path.name)}
        for target in targets:
            if target.is_relative_to(self.store.files.url) or is_catalogue_file(target):
                raise SncatError(f"{path} is among a catalogue's own files. Write to another place.")
            if target in inputs:
                raise SncatError(f"{path} is read by the query, and would be lost. Write to another file.")

    def database(
        self,
        snapshot: Snapshot,
        shown: Sequence[Run],
        pending: Mapping[str, Sequence[Part]] | None = None,
        *,
        only_lineage: bool = False,
    ) -> "Database":
        """Return a database whose tables show these runs. `pending` has uncommitted parts, by result.

        With `only_lineage`, its history has just them and what they came from.
        """
        from sncat.storage.database import Contents, Database

        @cache
        def parts(kind: str, keys: frozenset[str]) -> dict[str, list[Part]]:
            own = {key: [part for part in made if part.kind == kind] for key, made in (pending or {}).items()}
            return self.registry.parts_by_result(keys, kind) | own

        views = built_in_views() | dict(self.tag.views if self.tag else {})
        saved = {run.name: run for run in snapshot.showing(shown) if run.result.job == VIEW_JOB}
        contents = Contents(snapshot, shown, only_lineage, self.relations, views, saved, parts)
        return Database(self.store, contents)
