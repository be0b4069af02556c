"""Finding and removing what no tag, kept run or running job needs."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime, timedelta

from sncat.storage.claims import JOBS, Record, jobs_in, lock_of, read_record
from sncat.storage.files import Entry
from sncat.storage.folder import Folder
from sncat.storage.places import check_owner
from sncat.storage.records import EARLIER, Run, Snapshot, lineage
from sncat.storage.store import PART_PATH, batch_of
from sncat.storage.writer import now


@dataclass(frozen=True)
class Garbage:
    """What `gc` removed, or would remove. `files` has each one's size in bytes.

    `running` and `resumable` name the jobs whose files it left. `unknown` has the files that it left because
    neither the registry nor a job's record accounts for them.
    """

    runs: list[str]
    files: dict[str, int]
    running: list[str]
    resumable: list[str]
    unknown: list[str]

    @property
    def size(self) -> int:
        return sum(self.files.values())


def collect(
    folder: Folder, *, delete: bool, keep_versions: int | None, grace_hours: float, unknown: bool
) -> Garbage:
    """The order matters: files are listed, then jobs, then what the registry lists.

    A job writes its record before any part and deletes it after its commit, so a listed file that is still
    wanted shows up in one of the two later steps. One that shows up in neither may belong to a run that the
    registry has lost, as a restored backup has, so it goes only with `unknown`.
    """
    folder.check_exists()
    folder.check_writable()
    check_owner(folder.place)
    store, registry = folder.store, folder.registry
    files = {path: entry for path, entry in store.entries().items() if PART_PATH.fullmatch(path)}
    running: dict[str, str] = {}
    resumable: dict[str, str] = {}
    records: list[Record] = []
    with ExitStack() as locks:
        jobs = jobs_in(store.entries(JOBS))
        for batch, own in jobs.items():
            lock = lock_of(registry.engine, batch)
            is_dead, record = lock.take(), read_record(store, own)
            if not is_dead:
                running[batch] = record.name if record else batch
            elif record and len(own) > 1 and _hours_idle(own) < grace_hours:
                resumable[batch] = record.name
                lock.release(for_good=False)
            else:
                locks.callback(lock.release, for_good=delete or record is None)
                files |= own  # last, so that an interrupted `gc` leaves no part without its record
                continue
            records += [record] if record else []
        spared = running | resumable
        with registry.writing() as writer:
            snapshot = folder.snapshot()
            tagged = max((tag.last_run for tag in registry.tags().values()), default=0)
            needs = {run.id for run in snapshot.runs if run.id <= tagged}
            needs.update(run.id for record in records for run in _read_by(record, snapshot))
            kept = _kept(snapshot, needs, keep_versions, now() - timedelta(hours=grace_hours))
            if len(kept) < len(snapshot.runs):
                kept = set(folder.needed_by(kept))
            doomed = [run for run in snapshot.runs if run not in kept]
            parts = registry.parts_by_result()
            if delete:
                writer.remove_runs(doomed)
        wanted = {part.path for run in kept for part in parts[run.result.key]}
        known = {batch_of(part.path) for listed in parts.values() for part in listed} | jobs.keys()
        left = set() if unknown else {path for path in files if batch_of(path) not in known}
        wanted |= left
        unused = {
            path: entry.size
            for path, entry in files.items()
            if path not in wanted and batch_of(path) not in spared
        }
        if delete:
            store.remove(unused)
    return Garbage(
        list(map(str, doomed)), unused, sorted(running.values()), sorted(resumable.values()), sorted(left)
    )


def _read_by(record: Record, snapshot: Snapshot) -> list[Run]:
    """Return the runs that a job may read: its inputs, and its own results from before an append."""
    inputs = [run for run in snapshot.runs if run.id in record.needs]
    earlier = {run.inputs[EARLIER].result.key for run in lineage(inputs) if EARLIER in run.inputs}
    alike = (run for run in snapshot.runs if run.result.job == record.job)
    return [*inputs, *(run for run in alike if run.dataset.result.key in earlier)]


def _hours_idle(files: Mapping[str, Entry]) -> float:
    return max(time.time() - max(entry.modified for entry in files.values()), 0) / 3600


def _kept(snapshot: Snapshot, needs: Iterable[int], versions: int | None, since: datetime) -> set[Run]:
    """Return the runs that are needed, recent, or were a name's newest since then, with their inputs."""
    ids, newer = set(needs), Counter[str]()
    replaced: dict[str, datetime] = {}
    for run in reversed(snapshot.runs):
        if versions is None or newer[run.name] < versions or replaced[run.name] > since:
            ids.add(run.id)
        newer[run.name] += 1
        replaced[run.name] = run.created
    return set(lineage(run for run in snapshot.runs if run.id in ids))
