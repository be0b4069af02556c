"""What the registry knows, as plain values."""

import re
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import PurePath
from typing import Any, NamedTuple

from sncat.errors import SncatError, suggestion

DATASET = "dataset"  # the role of the input that holds a run's objects
EARLIER = "earlier"  # the role of the version that `--append` adds to
READ = "read "  # begins the role of a run that a query read
VIEW_JOB = "view"  # a saved view is a run, whose `query` option is its SQL


class Part(NamedTuple):
    """An immutable file. `kind` is its table, or "file:NAME" for a model or the like."""

    kind: str
    path: str
    rows: int
    size: int
    sha256: str


@dataclass(frozen=True, kw_only=True)
class Result:
    """What a job computed for one key. Any number of runs may name it."""

    key: str
    job: str
    main_table: str
    algorithm: int
    code_version: str
    fingerprints: Mapping[str, str]
    summary: Mapping[str, Any]
    seconds: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Run:
    """One version of a name. `id` rises with each commit, and is 0 until then."""

    id: int
    name: str
    version: int
    result: Result
    options: Mapping[str, Any]
    inputs: Mapping[str, "Run"]
    created: datetime

    @property
    def dataset(self) -> "Run":
        """The data set that this run worked on. A run that took none stands for its own."""
        return self.inputs.get(DATASET, self)

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"


def lineage(runs: Iterable[Run], *, with_earlier: bool = True) -> list[Run]:
    """Return the runs and all that they came from, oldest first.

    Unless `with_earlier`, that leaves out the versions that were appended to: a data set has all their rows.
    """
    found, waiting = dict[int, Run](), deque(runs)
    while waiting:  # by ID, since runs that were read at different moments are different objects
        if (run := waiting.popleft()).id not in found:
            found[run.id] = run
            waiting += (run.inputs[role] for role in run.inputs if with_earlier or role != EARLIER)
    return sorted(found.values(), key=lambda run: run.id)


class Stale:
    """Contains the runs with an input, however far upstream, whose name now stands for another result."""

    def __init__(self, newest: Mapping[str, Run]) -> None:
        self._newest = newest
        self._known: dict[Run, bool] = {}

    def __contains__(self, run: object) -> bool:
        assert isinstance(run, Run)
        if run not in self._known:
            sources = (run.inputs[role] for role in run.inputs if role != EARLIER)
            others = [source for source in sources if source.name != run.name]
            is_replaced = any(self._newest.get(one.name, one).result.key != one.result.key for one in others)
            self._known[run] = is_replaced or any(one in self for one in others)
        return self._known[run]


class Snapshot:
    """The runs of a catalogue at one moment, oldest first."""

    def __init__(self, runs: Iterable[Run]) -> None:
        self._runs = tuple(runs)

    @property
    def runs(self) -> Sequence[Run]:
        return self._runs

    @cached_property
    def newest(self) -> dict[str, Run]:
        return {run.name: run for run in self.runs}

    @cached_property
    def stale(self) -> Stale:
        return Stale(self.newest)

    def version(self, name: str, version: int) -> Run | None:
        return next((run for run in self.runs if (run.name, run.version) == (name, version)), None)

    def find(self, reference: str, noun: str = "run") -> Run:
        """Return the run that `NAME` or `NAME@VERSION` refers to."""
        name, _, version = reference.partition("@")
        if name not in self.newest:
            hint = suggestion(name, self.newest)
            raise SncatError(f"no {noun} is named '{name}'.{hint} `sncat status` lists them.")
        if name == reference:
            return self.newest[name]
        if re.fullmatch("[1-9][0-9]{0,8}", version) and (run := self.version(name, int(version))):
            return run
        raise SncatError(f"'{name}' has no version '{version}'. Its newest is {self.newest[name].version}.")

    def showing(self, runs: Iterable[Run]) -> list[Run]:
        """Return the newest version of each name, but with these runs standing for theirs."""
        return list((self.newest | {run.name: run for run in runs}).values())


class Tag(NamedTuple):
    """A name for the catalogue up to the run with id `last_run`, with the views' SQL of that day."""

    name: str
    last_run: int
    views: Mapping[str, str]
    created: datetime


# The options, of any job, that may hold paths. A release or a report shows their names, and not the folders.
PATH_OPTIONS = (
    "path",
    "paths",
    "objects",
    "covariance",
    "precision",
    "bandpass",
    "model",
    "salt_model",
    "bao",
    "calibrators",
    "systematics",
    "kcor",
    "dust_map",
)


def published_options(run: Run) -> dict[str, Any]:
    return {name: _names(value) if name in PATH_OPTIONS else value for name, value in run.options.items()}


def published(runs: list[Run]) -> Snapshot:
    """Return a lineage with its published options."""
    made: dict[Run, Run] = {}
    for run in runs:
        inputs = {role: made[source] for role, source in run.inputs.items()}
        made[run] = replace(run, options=published_options(run), inputs=inputs)
    return Snapshot(made.values())


def _names(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _names(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_names, value))
    return (PurePath(value).name or value) if isinstance(value, str) else value
