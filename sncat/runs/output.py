"""What a job writes. None of it is visible to others until the run is committed."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

from sncat.parallel import ordered_map
from sncat.progress import notice, progress
from sncat.runs.steps import KEPT, Done, Steps, Values
from sncat.runs.stored import fetch
from sncat.storage.claims import Claim
from sncat.storage.folder import Folder
from sncat.storage.records import READ, Part, Run
from sncat.storage.store import Store, batch_of
from sncat.storage.table import Table

if TYPE_CHECKING:
    import pyarrow as pa

    from sncat.storage.database import Database, Parameters
    from sncat.storage.parquet import Rows


class Batch:
    """The writing that a step may do, on this machine or on a worker."""

    def __init__(self, store: Store, batch: str) -> None:
        self.store = store
        self.batch = batch
        self.parts: list[Part] = []
        self._drafts: list[Part] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return Batch, (self.store, self.batch)

    def draft(self, table: Table, rows: "Rows", row_group_size: int | None = None) -> Part:
        """Write a part from any thread. `keep` then gives it its place in the run."""
        self._drafts.append(part := self.store.write(self.batch, table, rows, row_group_size))
        return part

    def keep(self, parts: Iterable[Part]) -> None:
        """Add drafts, or parts of an earlier run, to this run. A step's join it in the steps' order."""
        KEPT.get(self.parts).extend(parts)

    def write(self, table: Table, rows: "Rows", row_group_size: int | None = None) -> Part:
        """Add the rows as one part. NaN, and a column left out, become NULL."""
        self.keep([part := self.draft(table, rows, row_group_size)])
        return part

    def read_part(self, part: Part, columns: Sequence[str] | None = None) -> "pa.Table":
        return self.store.read(part, columns)

    def save(self, name: str, content: bytes) -> None:
        """Store a file, such as a trained model, for `StoredRun.load`."""
        self._drafts.append(part := self.store.save(self.batch, name, content))
        self.keep([part])


class Output(Batch):
    def __init__(self, folder: Folder, pending: Run, claim: Claim, scheduler: str | None) -> None:
        super().__init__(folder.store, claim.batch)
        self.folder = folder
        self.pending = pending
        self.summary: dict[str, Any] = {}
        self._claim = claim
        self._scheduler = scheduler
        self._loops: list[Generator[Done, None, None]] = []
        self._database: tuple[list[Part], Database] | None = None

    @property
    def is_clustered(self) -> bool:
        """Whether `steps` run on a Dask cluster."""
        return bool(self._scheduler)

    def steps(
        self, function: Callable[[int], Values], names: Sequence[str], unit: str, *, parallel: bool = True
    ) -> Iterator[Values]:
        """Yield `function(number)` for each name in order: from threads, workers or an interrupted job.

        The function may write through this object. Unless `parallel`, steps run here, one at a time.
        """
        labels = [f"{len(self._loops)}-{name}" for name in names]
        steps = Steps(function, labels, self.store, self.batch, self._claim.steps)
        self._loops.append(loop := self._outcomes(steps, parallel))
        resumed = 0
        with closing(loop):
            for done in progress(loop, total=len(names), unit=unit):
                self.keep(done.parts)
                self._drafts.extend(done.parts)
                resumed += done.was_resumed
                yield done.values
        if resumed:
            notice(f"Resumed {resumed:,} of {len(names):,} {unit} from an interrupted job.")

    def _outcomes(self, steps: Steps, parallel: bool) -> Generator[Done, None, None]:
        numbers = range(len(steps.names))
        if self._scheduler and parallel:
            from sncat.runs.cluster import cluster_map

            return cluster_map(self._scheduler, steps, self._claim.path)
        if self._scheduler:
            notice("This method does its own parallel work, so it runs here and not on the cluster.")
        return ordered_map(steps, numbers) if parallel else (steps(number) for number in numbers)

    def report(self, **summary: Any) -> None:
        """Add counts, figures or text to the summary that is stored and printed."""
        for label, value in summary.items():
            plain = value.item() if hasattr(value, "item") else value
            self.summary[label] = None if isinstance(plain, float) and not math.isfinite(plain) else plain

    def query(self, sql: str, parameters: "Parameters" = None) -> "pa.Table":
        """Run SQL in which the tables and views show only this run, as written so far, and its inputs."""
        if self._database is None or self._database[0] != self.parts:
            snapshot, inputs = self.folder.snapshot(), self.pending.inputs
            roles = sorted(inputs, key=lambda role: not role.startswith(READ))  # a given version prevails
            shown = list({run.name: run for run in (*map(inputs.__getitem__, roles), self.pending)}.values())
            own = {self.pending.result.key: list(self.parts)}
            self._database = list(self.parts), self.folder.database(snapshot, shown, own, only_lineage=True)
        return fetch(self._database[1], sql, parameters)

    def stop(self) -> None:
        """End any steps that a failure left under way."""
        for loop in self._loops:
            loop.close()

    def written(self) -> set[str]:
        """Return the paths of the files that this job wrote, kept or not."""
        return {part.path for part in self._drafts if batch_of(part.path) == self.batch}
