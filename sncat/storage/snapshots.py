"""The registry's runs at one moment, each read when it is first needed.

After thousands of nightly appends nearly all runs are old versions, which a job or a query never asks for.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import fields
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from sncat.errors import SncatError
from sncat.storage import metadata as db
from sncat.storage.records import DATASET, EARLIER, Result, Run, Snapshot
from sncat.storage.registry import Registry

RESULT_COLUMNS = [db.results.c[field.name] for field in fields(Result)]
RUNS = db.runs.c

# These runs and all that they came from, short of the versions that were appended to, with their inputs.
LINKS = """
    with recursive wanted (id) as (
        select id from runs where id in ({ids})
        union
        select input from wanted inner join run_inputs on run = id where role <> :earlier
    )
    select id, role, input from wanted left join run_inputs on run = id
"""


class _AppendInputs(Mapping[str, Run]):
    """The inputs of an append. The version that it added to is read when it is asked for."""

    def __init__(self, others: dict[str, Run], earlier: Callable[[], Run]) -> None:
        self._others, self._earlier = others, earlier

    def __getitem__(self, role: str) -> Run:
        return self._earlier() if role == EARLIER else self._others[role]

    def __contains__(self, role: object) -> bool:
        return role == EARLIER or role in self._others

    def __iter__(self) -> Iterator[str]:
        return iter(sorted([EARLIER, *self._others]))

    def __len__(self) -> int:
        return len(self._others) + 1

    def __reduce__(self) -> tuple[Any, ...]:
        return _AppendInputs, (self._others, _not_on_a_worker)


def _not_on_a_worker() -> Run:
    raise RuntimeError("a worker has no registry, and so no earlier versions")


class RegistrySnapshot(Snapshot):
    """The runs with ids up to `last_run`. A run is one object, however it is reached."""

    def __init__(self, registry: Registry, last_run: int) -> None:
        self.last_run = last_run
        self._registry = registry
        self._read: dict[int, Run] = {}
        self._read_ahead = 1

    @cached_property
    def runs(self) -> Sequence[Run]:
        self._where()
        return sorted(self._read.copy().values(), key=lambda run: run.id)

    @cached_property
    def newest(self) -> dict[str, Run]:
        last = sa.select(sa.func.max(RUNS.id)).group_by(RUNS.name).order_by(sa.func.min(RUNS.id))
        return {run.name: run for run in self._found(last)}

    def version(self, name: str, version: int) -> Run | None:
        read = (run for run in self._read.copy().values() if (run.name, run.version) == (name, version))
        return next(read, None) or next(iter(self._where(RUNS.name == name, RUNS.version == version)), None)

    def with_id(self, id: int) -> Run:
        return self._load([id])[0]

    def with_results(self, keys: Collection[str]) -> list[Run]:
        """Return the runs that name any of these results, oldest first."""
        return self._where(RUNS.result.in_(keys))

    def with_job(self, job: str) -> list[Run]:
        return self._where(RUNS.result.in_(sa.select(db.results.c.key).where(db.results.c.job == job)))

    def made_from(self, keys: Collection[str], job: str) -> list[Run]:
        """Return a job's runs on the data sets that have these results, oldest first."""
        datasets, links = db.runs.alias(), db.run_inputs.c
        takers = sa.select(links.run).join_from(datasets, db.run_inputs, links.input == datasets.c.id)
        takers = takers.where(datasets.c.result.in_(keys), links.role == DATASET)
        is_of_job = sa.exists().where(db.results.c.key == RUNS.result, db.results.c.job == job)
        return self._where(RUNS.id.in_(takers), is_of_job)

    def _where(self, *conditions: sa.ColumnElement[bool]) -> list[Run]:
        return self._found(sa.select(RUNS.id).where(*conditions).order_by(RUNS.id))

    def _found(self, ids: sa.Select) -> list[Run]:
        rows = self._registry.rows(ids.where(RUNS.id <= self.last_run)) if self.last_run else []
        return self._load([id for (id,) in rows])

    def _load(self, ids: Sequence[int]) -> list[Run]:
        """Return those that still exist. Inputs are read first, so a run that `gc` spares has all of its."""
        if unread := [id for id in ids if id not in self._read]:
            inputs: dict[int, dict[str, int]] = defaultdict(dict)
            links = sa.text(LINKS.format(ids=_listed(unread))).bindparams(earlier=EARLIER)
            for id, role, source in self._registry.rows(links):
                inputs[id] |= {role: source} if role else {}
            query = sa.select(RUNS.id, RUNS.name, RUNS.version, RUNS.options, RUNS.created, *RESULT_COLUMNS)
            query = query.outerjoin_from(db.runs, db.results).order_by(RUNS.id)
            wanted = sa.text(f"runs.id in ({_listed({*unread, *inputs} - self._read.copy().keys())})")
            for row in self._registry.rows(query.where(wanted)):
                self._read.setdefault(row.id, self._run(row, inputs[row.id]))
        return [self._read[id] for id in ids if id in self._read]

    def _run(self, row: sa.Row, sources: dict[str, int]) -> Run:
        id, name, version, options, created, *values = row
        earlier = sources.pop(EARLIER, None)
        if row.key is None or any(source not in self._read for source in sources.values()):
            raise SncatError(f"{name}@{version} has lost its result or an input. Run `sncat verify`.")
        others = {role: self._read[source] for role, source in sorted(sources.items())}
        return Run(
            id=id,
            name=name,
            version=version,
            result=Result(
                **{column.name: value for column, value in zip(RESULT_COLUMNS, values, strict=True)}
            ),
            options=options,
            inputs=_AppendInputs(others, lambda: self._earlier(earlier, name, version))
            if earlier
            else others,
            created=created,
        )

    def _earlier(self, id: int, name: str, version: int) -> Run:
        """Return the version that an append added to. A walk back through many reads ever more at a time."""
        if id not in self._read:
            self._read_ahead *= 4
            self._where(RUNS.name == name, RUNS.version.between(max(version - self._read_ahead, 0), version))
        if not (found := self._load([id])):
            raise SncatError(f"{name}@{version} has lost its earlier version. Run `sncat verify`.")
        return found[0]


def _listed(ids: Collection[int]) -> str:
    """Return the numbers as SQL, since there may be more than a statement can have parameters."""
    return ", ".join(f"{id:d}" for id in ids) or "null"
