"""Changing the registry. One writer works at a time, and a run appears whole or not at all."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from sncat.errors import SncatError
from sncat.storage import metadata as db
from sncat.storage import migration
from sncat.storage.part_lists import as_changes, read_parts
from sncat.storage.records import EARLIER, Part, Result, Run, Tag
from sncat.storage.store import new_id

NAMED_RESULTS = sa.select(db.runs.c.result)


class Commit(NamedTuple):
    """A run to register. `parts` is None if its result is known, and `borrowed` are earlier runs' parts.

    With `follows`, the name's newest version must still be that one (0 for none). `mends` has the paths
    of the known result's damaged parts: `parts` then take the place of all that it had.
    """

    name: str
    options: Mapping[str, Any]
    inputs: Mapping[str, Run]
    result: Result
    follows: int | None = None
    parts: Sequence[Part] | None = None
    borrowed: Collection[str] = ()
    mends: Collection[str] = ()

    def as_run(self, id: int, version: int) -> Run:
        return Run(
            id=id,
            name=self.name,
            version=version,
            result=self.result,
            options=self.options,
            inputs=self.inputs,
            created=now(),
        )


def now() -> datetime:
    """Return the time in UTC, without a zone, as both databases store it."""
    return datetime.now(UTC).replace(tzinfo=None)


def name_is_taken(name: str, job: str) -> SncatError:
    return SncatError(f"'{name}' already names a run of `{job}`. Choose another name.")


def _collected(commit: Commit) -> SncatError:
    return SncatError(f"`gc` removed a run that '{commit.name}' needs. Run this job again.")


class Writer:
    """A transaction that holds the write lock."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self.last_run = self._advance(0)
        if (found := migration.revision(connection)) != db.REVISION:  # migrated since it was opened
            raise migration.newer_format(found)

    def commit(self, commit: Commit) -> int:
        """Register the run and return its id. If its key is known by now, sound earlier parts stand."""
        key = commit.result.key
        earlier = commit.inputs[EARLIER].result.key if EARLIER in commit.inputs else None
        if commit.mends and not self._paths([key]).isdisjoint(commit.mends):
            self._check_sources(commit, earlier)
            self.add_result(commit.result, commit.parts or (), earlier)
            self._advance(1)  # so that open catalogues list the parts again
        newest = self.connection.execute(
            sa.select(db.runs.c.id, db.runs.c.version, *db.results.c["key", "job", "main_table"])
            .join_from(db.runs, db.results)
            .where(db.runs.c.name == commit.name)
            .order_by(db.runs.c.version.desc())
            .limit(1)
        ).first()
        version = newest.version if newest else 0
        if newest and newest.key == key and self._inputs(newest.id) == input_names(commit.inputs):
            return newest.id  # a rival did the same work
        if newest and newest.main_table != commit.result.main_table:
            raise name_is_taken(commit.name, newest.job)
        if commit.follows not in (None, version):
            raise SncatError(f"another job wrote '{commit.name}' meanwhile. Run this one again.")
        is_known = bool(self.connection.scalar(NAMED_RESULTS.where(db.runs.c.result == key).limit(1)))
        base = earlier or (newest.key if newest and commit.borrowed else None)
        self._check_sources(commit, base)
        if not is_known:
            if commit.parts is None:
                raise _collected(commit)
            self.add_result(commit.result, commit.parts, base)
        run = commit.as_run(self._advance(1), version + 1)
        self.add_run(run)
        return run.id

    def add_result(self, result: Result, parts: Sequence[Part], base: str | None = None) -> None:
        """Add a result, in place of any with its key. That one stays, under no run, for `gc` to find.

        `base` is the key of a result that is likely to have most of the same parts.
        """
        results, key = db.results, result.key
        if old := self.connection.execute(results.select().where(results.c.key == key)).first():
            self._insert(results, [old._asdict()], key=(retired := new_id()))
            for column in (db.parts.c.result, results.c.base):
                self.connection.execute(
                    sa.update(column.table).where(column == key).values({column: retired})
                )
        changes, own = as_changes(self.connection, parts, None if base == key else base)
        if old:
            self.connection.execute(
                results.update().where(results.c.key == key).values(asdict(result) | changes)
            )
        else:
            self._insert(results, [asdict(result) | changes])
        self._insert(db.parts, [part._asdict() | {"position": at} for at, part in own.items()], result=key)

    def add_run(self, run: Run) -> None:
        row = {name: getattr(run, name) for name in ("id", "name", "version", "options", "created")}
        self._insert(db.runs, [row], result=run.result.key)
        inputs = [{"role": role, "input": source.id} for role, source in run.inputs.items()]
        self._insert(db.run_inputs, inputs, run=run.id)

    def remove_runs(self, runs: Collection[Run]) -> None:
        if ids := [{"doomed": run.id} for run in runs]:
            for column in (db.run_inputs.c.run, db.runs.c.id):
                self.connection.execute(sa.delete(column.table).where(column == sa.bindparam("doomed")), ids)
            self._advance(1)  # so that open catalogues take a new snapshot

    def add_tag(self, tag: Tag) -> None:
        if self.connection.scalar(sa.select(db.tags.c.name).where(db.tags.c.name == tag.name)):
            raise SncatError(f"the tag '{tag.name}' exists, and a tag never moves. Choose another name.")
        self._insert(db.tags, [tag._asdict()])
        self._advance(max(tag.last_run - self.last_run, 0))

    def _paths(self, keys: Collection[str]) -> set[str]:
        return {part.path for parts in read_parts(self.connection, keys).values() for part in parts}

    def is_paired(self) -> bool:
        return bool(self.connection.scalar(sa.select(db.catalog.c.has_store))) or self.last_run > 0

    def pair(self) -> str:
        """Note that a store has been given this registry's identity, and return it."""
        self.connection.execute(db.catalog.update().values(has_store=True))
        return self.connection.execute(sa.select(db.catalog.c.id)).scalar_one()

    def _inputs(self, run: int) -> dict[str, str]:
        links = db.run_inputs.c
        query = sa.select(links.role, db.runs.c.name).where(links.run == run, links.input == db.runs.c.id)
        return {row.role: row.name for row in self.connection.execute(query)}

    def _check_sources(self, commit: Commit, base: str | None) -> None:
        """Refuse a run whose inputs or borrowed parts `gc` has removed. Some run names the result `base`."""
        ids = {run.id for run in commit.inputs.values()}
        present = set(self.connection.scalars(sa.select(db.runs.c.id).where(db.runs.c.id.in_(ids))))
        unlisted = set(commit.borrowed) - self._paths([base]) if base else set(commit.borrowed)
        if unlisted:
            unlisted -= self._paths(set(self.connection.scalars(NAMED_RESULTS)))
        if present != ids or unlisted:
            raise _collected(commit)

    def _advance(self, step: int) -> int:
        self.connection.execute(db.write_lock.update().values(last_run=db.write_lock.c.last_run + step))
        return self.connection.execute(db.write_lock.select()).scalar_one()

    def _insert(self, table: sa.Table, rows: list[dict[str, Any]], **shared: Any) -> None:
        if rows:
            self.connection.execute(table.insert(), [row | shared for row in rows])


def input_names(inputs: Mapping[str, Run]) -> dict[str, str]:
    return {role: source.name for role, source in inputs.items()}
