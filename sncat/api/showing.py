"""The part of a catalogue's interface that presents it to people."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sncat.api.reading import Reader, StrPath
from sncat.api.run import Run, html_table, summary_text
from sncat.errors import SncatError

if TYPE_CHECKING:
    import pandas as pd

    from sncat.report.dictionary import Entry, Field
    from sncat.report.rendering import Plot
    from sncat.storage.database import Database

OVERVIEW = ("run", "version", "job", "state", "summary")


class Presenter(Reader):
    def plot(
        self,
        kind: str,
        *runs: str | Run,
        object_id: str | int | Iterable[str | int] = (),
        purity: float | Iterable[float] = (),
        trial: int = 0,
        output: StrPath | None = None,
    ) -> "Plot":
        """Return a matplotlib figure of these runs, or of the newest that suit the kind.

        `sncat plot --help` lists the kinds. The figure's `queries` hold the SQL that it was drawn from.
        With `output`, it is also saved as PNG, PDF or SVG.
        """
        from sncat.report.plotting import plot, save

        objects = (
            [object_id] if isinstance(object_id, str) or not isinstance(object_id, Iterable) else object_id
        )
        purities = list(purity) if isinstance(purity, Iterable) else [purity]
        options = {"objects": list(map(str, objects)), "purities": purities, "trial": trial}
        figure = plot(self._folder, self._current_database(), kind, _references(runs), **options)
        if output is not None:
            self._folder.check_output(Path(output))
            save(figure, Path(output))
        return figure

    def report(self, output: StrPath, *runs: str | Run, title: str | None = None) -> Path:
        """Write one self-contained HTML page on these runs and their inputs, or on the whole catalogue."""
        from sncat.formats.write import replacing
        from sncat.report.page import report_html

        if Path(output).suffix.lower() not in (".html", ".htm"):
            raise SncatError(f"a report's name must end in .html, and '{Path(output).name}' does not.")
        self._folder.check_output(Path(output))
        with replacing(Path(output)) as file:
            file.write(report_html(self._folder, self._current_database(), _references(runs), title).encode())
        return Path(output)

    def object(self, name: str | int, *, dataset: str | None = None) -> "dict[str, pd.DataFrame]":
        """Return all that is known of one supernova, under this name and any other, as frames by subject.

        `objects` has its names, and `failed_cuts` every cut that it fails. `dataset` says where the name is.
        """
        from sncat.report.supernova import find_supernova, sections

        return dict(
            sections(find_supernova(self._folder, self._current_database(), str(name), dataset), self.sql)
        )

    def overview(self, *, steps: bool = False) -> list[tuple[str, int, str, str, str]]:
        """Return the rows of `sncat status`. Runs of `measure` and their fits lead, and count their steps."""
        from sncat.report.lineage import measurement_steps

        self._folder.check_exists()
        snapshot = self._folder.snapshot()
        folded = measurement_steps(snapshot.with_job("measure"))
        counts = Counter(step.of for step in folded.values())
        leading, others = list[Any](), list[Any]()
        for run in sorted(snapshot.newest.values(), key=lambda run: run.id):
            if steps or run.name not in folded:
                job, count = run.result.job, counts[run.name]
                jobs = {one.result.job for one in (run, *run.inputs.values())}
                state = "stale" if run in snapshot.stale else "current"
                job += f" ({count} step{'s' * (count > 1)})" * (job == "measure" and count > 0)
                row = run.name, run.version, job, state, summary_text(dict(run.result.summary))
                (leading if "measure" in jobs and run.name not in folded else others).append(row)
        return leading + others

    def tables(self) -> "list[Entry]":
        """Return the name, kind and contents of each table and view."""
        from sncat.report.dictionary import entries

        return entries(self._described_database())

    def columns(self, table: str) -> "list[Field]":
        """Return the name, type and meaning, with its unit, of each column of a table or view."""
        from sncat.report.dictionary import fields

        return list(fields(self._described_database(), table))

    def _described_database(self) -> "Database":
        exists = self._folder.registry.engine.exists()
        return self._current_database() if exists else self._folder.database(self._folder.snapshot(), [])

    def _repr_html_(self) -> str:
        """Show the newest runs in Jupyter."""
        rows = self.overview() if self._folder.registry.engine.exists() else []
        return html_table(f"Catalogue {self.path}", OVERVIEW, rows)


def _references(runs: Iterable[str | Run]) -> list[str]:
    return [f"{run.name}@{run.version}" if isinstance(run, Run) else run for run in runs]
