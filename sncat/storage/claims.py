"""A running job's hold on its batch of files.

The job holds the batch's lock, and keeps a record at jobs/BATCH/KEY.json with its finished steps beside it.
Whoever takes the lock of a record whose job has died may resume the batch, or delete it.
A lock ends with its process, however that ends, so it tells a running job from a killed one.
"""

import json
import re
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

import sqlalchemy as sa

from sncat.errors import SncatError, Unavailable, first_line
from sncat.storage.engine import Engine, Sqlite
from sncat.storage.files import Entry, LocalFiles, create
from sncat.storage.records import Run
from sncat.storage.store import ID_LENGTH, Store, batch_of, new_id

JOBS = "jobs"
JOB_PATH = re.compile(rf"{JOBS}/[0-9a-f]{{{ID_LENGTH}}}/[\w-]+\.(json|step)")


class Record(NamedTuple):
    """`needs` has the ids of the inputs, and `job` the command. `token` tells one holder from the next."""

    name: str
    needs: list[int]
    token: str
    job: str = ""


def step_path(batch: str, step: str) -> str:
    return f"{JOBS}/{batch}/{step}.step"


def jobs_in(entries: Mapping[str, Entry]) -> dict[str, dict[str, Entry]]:
    """Return the records and steps among the files, by batch."""
    found: dict[str, dict[str, Entry]] = {}
    for path in filter(JOB_PATH.fullmatch, entries):
        found.setdefault(batch_of(path), {})[path] = entries[path]
    return found


def read_record(store: Store, paths: Iterable[str]) -> Record | None:
    """Return the record among one job's files, unless it is gone or half written."""
    content = next((store.get(path) for path in paths if path.endswith(".json")), None)
    try:
        return Record(*json.loads(content or ""))
    except (ValueError, TypeError):
        return None


class Claim:
    """`steps` has the paths of the steps that an interrupted job with the same key finished."""

    def __init__(self, engine: Engine, store: Store, pending: Run) -> None:
        self.store, key = store, pending.result.key
        self.batch, self._lock, self.steps = _free_batch(engine, store, key)
        self.path = f"{JOBS}/{self.batch}/{key}.json"
        self._record = Record(
            pending.name, [run.id for run in pending.inputs.values()], new_id(), pending.result.job
        )
        try:
            store.put(self.path, json.dumps(self._record).encode())
        except BaseException:
            self._lock.release(for_good=not self.steps)
            raise

    def is_held(self) -> bool:
        return self._lock.take() and read_record(self.store, [self.path]) == self._record

    def confirm(self) -> None:
        if not self.is_held():
            raise SncatError("this job lost its hold on its files, and committed nothing. Run it again.")

    def has_steps(self) -> bool:
        return any(path != self.path for path in self._files())

    def finish(self, unused: Iterable[str]) -> None:
        """Delete these files, the steps and the record."""
        self.store.remove([*unused, *self._files()])
        self._lock.release(for_good=True)

    def close(self) -> None:
        self._lock.release(for_good=False)

    def _files(self) -> list[str]:
        return list(self.store.entries(f"{JOBS}/{self.batch}"))


def _free_batch(engine: Engine, store: Store, key: str) -> tuple[str, "Lock", set[str]]:
    """Lock the interrupted batch of this key that got furthest, or else a new one."""
    for batch, files in sorted(jobs_in(store.entries(JOBS)).items(), key=lambda job: -len(job[1])):
        record = f"{JOBS}/{batch}/{key}.json"
        if record in files and len(files) > 1 and (lock := lock_of(engine, batch)).take():
            if store.get(record) is not None:
                return batch, lock, files.keys() - {record}
            lock.release(for_good=True)
    while not (lock := lock_of(engine, batch := new_id())).take():
        pass
    return batch, lock, set()


class Lock(Protocol):
    def take(self) -> bool:
        """Take the lock, or make sure that it is still held. Return False if someone else has it."""

    def release(self, *, for_good: bool) -> None: ...


def lock_of(engine: Engine, batch: str) -> Lock:
    if isinstance(engine, Sqlite):
        return FileLock(engine.path.with_name("locks") / batch)
    return AdvisoryLock(engine, int.from_bytes(bytes.fromhex(batch), signed=True))


class FileLock:
    """SQLite's own lock, on an empty file: it works wherever the registry does, and between threads."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._folder = LocalFiles(path.parents[1])
        self._connection: sqlite3.Connection | None = None

    def take(self) -> bool:
        try:
            if self._connection is None:
                if not self.path.exists():  # opening and closing it would drop this process's lock on it
                    create(self.path)
                self._connection = sqlite3.connect(self.path, timeout=0, check_same_thread=False)
                self._connection.executescript("pragma journal_mode = off; begin exclusive")
        except (OSError, sqlite3.Error) as error:
            self.release(for_good=False)
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY or self._has_just_gone(error):
                return False
            raise Unavailable(f"{self._folder.url} cannot be written: {first_line(error)}.") from None
        return True

    def _has_just_gone(self, error: Exception) -> bool:
        return isinstance(error, sqlite3.Error) and not self.path.exists()

    def release(self, *, for_good: bool) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None
            if for_good:
                with suppress(OSError):
                    self._folder.delete([f"locks/{self.path.name}"])


class AdvisoryLock:
    """A lock of a PostgreSQL session. If the connection has dropped, `take` opens another."""

    def __init__(self, engine: Engine, number: int) -> None:
        self.engine = engine
        self._query = sa.select(sa.func.pg_try_advisory_lock(sa.cast(number, sa.BigInteger)))
        self._connection: sa.Connection | None = None

    def take(self) -> bool:
        if self._connection is not None:
            with suppress(sa.exc.DBAPIError):
                return self._connection.scalar(self._query)
            self.release(for_good=False)
        with self.engine.failing():
            self._connection = self.engine.database.connect().execution_options(isolation_level="AUTOCOMMIT")
            if not (is_held := self._connection.scalar(self._query)):
                self.release(for_good=False)
        return is_held

    def release(self, *, for_good: bool) -> None:
        if self._connection is not None:
            with suppress(sa.exc.SQLAlchemyError):  # a session that has ended holds nothing
                self._connection.execute(sa.select(sa.func.pg_advisory_unlock_all()))
            self._connection.close()
            self._connection = None
