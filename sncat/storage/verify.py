"""Checking that every part is as it was written, and that the registry's references hold."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import sqlalchemy as sa

from sncat.parallel import ordered_map
from sncat.progress import progress
from sncat.storage import metadata as db
from sncat.storage.engine import Sqlite
from sncat.storage.folder import Folder
from sncat.storage.part_lists import read_slots
from sncat.storage.places import RELEASE, RELEASE_REGISTRY
from sncat.storage.records import Part
from sncat.storage.registry import Registry
from sncat.storage.store import MISSING

RUNS = sa.select(db.runs.c.name, db.runs.c.version, db.runs.c.result).order_by(db.runs.c.id)


class Problem(NamedTuple):
    """`path` is a file in the store, or "registry". `runs` are the versions affected."""

    path: str
    cause: str
    runs: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}" + (f" ({', '.join(self.runs)})" if self.runs else "")


@dataclass(frozen=True)
class Verification:
    """What `verify` read, and what it found. `size` is in bytes."""

    files: int
    size: int
    problems: list[Problem]

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok


def verify(folder: Folder) -> Verification:
    folder.check_exists()
    problems = [*_release_problems(folder), *_registry_problems(folder.registry)]
    parts = list(dict.fromkeys(part for listed in _listed(folder).values() for part in listed))
    causes = progress(ordered_map(folder.store.damage, parts), total=len(parts), unit="files")
    if damaged := {part: cause for part, cause in zip(parts, causes, strict=True) if cause}:
        owners = defaultdict(list)
        for run, listed in _listed(folder).items():  # again, since `gc` may have removed a run meanwhile
            for part in damaged.keys() & listed:
                owners[part].append(run)
        problems += [Problem(one.path, damaged[one], tuple(owners[one])) for one in damaged if one in owners]
    return Verification(len(parts), sum(part.size for part in parts), problems)


def _listed(folder: Folder) -> dict[str, list[Part]]:
    """Return the parts of each NAME@VERSION."""
    query = RUNS.where(db.runs.c.id <= folder.tag.last_run) if folder.tag else RUNS
    runs, parts = folder.registry.rows(query), folder.registry.parts_by_result()
    return {f"{name}@{version}": parts[key] for name, version, key in runs}


def _release_problems(folder: Folder) -> Iterator[Problem]:
    if folder.place.release:
        checksums = json.loads(folder.store.get(RELEASE) or "{}").get("sha256", {RELEASE_REGISTRY: ""})
        for name, checksum in checksums.items():
            if (content := folder.store.get(name)) is None:
                yield Problem(name, MISSING)
            elif hashlib.sha256(content).hexdigest() != checksum:
                yield Problem(name, "its checksum has changed")


def _registry_problems(registry: Registry) -> Iterator[Problem]:
    runs, links = db.runs.c, db.run_inputs.c
    if isinstance(registry.engine, Sqlite):
        with registry.engine.transaction() as connection:
            found = connection.exec_driver_sql("pragma integrity_check").scalars().all()
        yield from (Problem("registry", cause) for cause in found if cause != "ok")
    with registry.engine.transaction() as connection:
        with_gaps = {key for key, slots in read_slots(connection).items() if not all(slots)}
    if affected := [f"{name}@{version}" for name, version, key in registry.rows(RUNS) if key in with_gaps]:
        yield Problem("registry", "a run's list of parts has a gap", tuple(affected))
    without_inputs = sa.select(links.run).where(links.input.not_in(sa.select(db.runs.alias().c.id)))
    faults = {
        "a run's result is missing": runs.result.not_in(sa.select(db.results.c.key)),
        "a run's input is missing": runs.id.in_(without_inputs),
        "a run is newer than the last commit": runs.id > db.write_lock.select().scalar_subquery(),
    }
    for cause, condition in faults.items():
        if rows := registry.rows(sa.select(runs.name, runs.version).where(condition)):
            yield Problem("registry", cause, tuple(f"{name}@{version}" for name, version in rows))
