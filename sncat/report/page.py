"""The report: one HTML page that needs no other file."""

import base64
import json
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from sncat.errors import SncatError
from sncat.progress import progress
from sncat.report.contents import FITTED, MEANINGS, STAGES, Stage
from sncat.report.drawing import NothingToDraw, pinned_sql
from sncat.report.kinds import KINDS, MOST_ROWS
from sncat.report.lineage import datasets, measurement_steps, selections, tuning
from sncat.report.plotting import draw, main_table, suits, with_fits
from sncat.report.rendering import Plot, rendered
from sncat.runs.stored import StoredRun, fetch
from sncat.schema.cosmology import ERROR_BUDGET
from sncat.storage.database import Database
from sncat.storage.folder import Folder
from sncat.storage.records import Run, lineage, published_options
from sncat.version import VERSION

MOST_DRAWN = 3  # runs of each stage, which keeps the page readable and quick however large the catalogue
OF_FITS = ("hubble", "residuals")  # drawn from a selection's cosmology fit, where it has one
DPI, CSS_DPI = 150, 88


class Listing(NamedTuple):
    title: str
    columns: list[str]
    rows: list[tuple[Any, ...]]
    query: str


class Picture(NamedTuple):
    """`png` is in base 64, and `width` in CSS pixels."""

    caption: str
    runs: list[Run]
    command: str
    queries: list[str]
    png: str
    width: int


class Section(NamedTuple):
    """`notes` say what is not drawn, and why."""

    title: str
    listings: list[Listing]
    pictures: list[Picture]
    notes: list[str]


def report_html(folder: Folder, database: Database, names: Sequence[str], title: str | None) -> str:
    """Return the page on the named runs and all that they came from, or on the newest of every name."""
    snapshot = database.contents.snapshot
    named = [snapshot.find(name) for name in names]
    records = lineage(named or list(snapshot.newest.values()))
    steps, runs, folded = measurement_steps(snapshot.runs), [], defaultdict[str, list[Run]](list)
    for record in records:
        if record.name in steps and record not in named:
            folded[steps[record.name].of].append(record)
        else:
            runs.append(StoredRun(folder, record))
    if not runs:
        raise SncatError("the catalogue has no runs to report on.")
    current = set(lineage(named, with_earlier=False) or snapshot.newest.values())
    subjects = [run for run in runs if run.record in current]
    stages = {stage.title: [run for run in subjects if _belongs(run, stage)] for stage in STAGES}
    database = folder.database(snapshot, [run.record for run in subjects], only_lineage=True)
    sections, wanted = [], []
    for stage in (stage for stage in STAGES if stages[stage.title]):
        sections.append(section := _section(database, stage, stages[stage.title]))
        wanted += [(section, *figure) for figure in _figures(stage, stages[stage.title], subjects)]
    _add_pictures(database, wanted)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {"cell": _cell, "json": lambda value: json.dumps(value, ensure_ascii=False)}
    return environment.from_string(
        resources.files(__package__).joinpath("page.html").read_text("utf-8")
    ).render(
        title=title or f"Analysis in {Path(folder.path).name}",
        version=VERSION,
        tag=folder.tag,
        runs=[run.record for run in runs],
        stale=[run.record for run in subjects if run.record in snapshot.stale],
        folded=folded,
        listed={run.record.id for run in runs},
        results=[(run.record, _simulations(run)) for run in (*stages["Cosmology"], *stages["Measurement"])],
        meanings=MEANINGS,
        options_of=_options,
        summary_of=_summary,
        sections=sections,
    )


def _options(run: Run) -> dict[str, Any]:
    """Return the options to print. `measure` simulates at the cosmology that it finds, which may be blinded.

    Its steps are not listed, unless they are named or it stopped before its end.
    """
    is_fitted = run.result.job == "simulate" and run.options.get("matched") and run.options["cosmology"]
    return published_options(run) | ({"cosmology": "not shown"} if is_fitted else {})


def _summary(run: Run) -> dict[str, Any]:
    """Return the summary to print, without how far a `tune` found the data from its cosmology."""
    return {name: value for name, value in run.result.summary.items() if name != "change_in_mu"}


def _simulations(run: StoredRun) -> list[str]:
    """Return the simulated data sets among those that a run's distances come from."""
    sources = selections(run) or [run.input(role) for role in run.record.inputs]
    behind = (one for source in sources for one in datasets(source))
    return _simulated(*behind)


def _simulated(*runs: StoredRun) -> list[str]:
    return sorted({run.name for run in runs if run.job == "simulate" or run.summary.get("with_truth")})


def _belongs(run: StoredRun, stage: Stage) -> bool:
    """A selection that `--calibration` ran on the simulation is a step of the measurement, not a result."""
    if (run.job == "measure") != (stage.title == "Measurement"):
        return False
    return main_table(run) in stage.tables and not run.record.options.get("calibrating")


def _section(database: Database, stage: Stage, runs: list[StoredRun]) -> Section:
    section = Section(stage.title, [], [], [])
    for title, template in stage.summaries.items():
        tunings = [one for run in runs if title == FITTED and (one := tuning(run))]
        rows = fetch(database, query := pinned_sql(template, [*runs, *tunings]))
        if len(rows):
            values = [tuple(row.values()) for row in rows.to_pylist()]
            section.listings.append(Listing(title, rows.column_names, values, query))
    if simulated := _simulated(*(run.dataset for run in runs if stage.is_scored)):
        section.notes.append(
            f"Scores on {', '.join(simulated)} are of simulated objects, and not of real ones."
        )
    if len(runs) > MOST_DRAWN:
        section.notes.append(
            f"Most figures show the newest {MOST_DRAWN} of these {len(runs)} runs. For others, name them: "
            "sncat report RUN."
        )
    return section


def _add_pictures(database: Database, wanted: list[tuple[Section, str, list[StoredRun]]]) -> None:
    """Give each section its figure of a kind and some runs, or a note of why there is none."""
    drawn: list[tuple[Section, Picture]] = []

    def figures() -> Iterator[Plot]:
        for section, kind, runs in progress(wanted, unit="figures"):
            try:
                figure = draw(database, kind, runs)
            except NothingToDraw as error:
                section.notes.append(str(error))
                continue
            records, width = [run.record for run in runs], int(figure.get_figwidth() * CSS_DPI)
            command = shlex.join(["sncat", "plot", kind, *map(str, records)])
            drawn.append((section, Picture(KINDS[kind].caption, records, command, figure.queries, "", width)))
            yield figure

    for png, (section, picture) in zip(rendered(figures(), len(wanted), DPI), drawn, strict=True):
        section.pictures.append(picture._replace(png=base64.b64encode(png).decode()))


def _figures(
    stage: Stage, runs: list[StoredRun], everything: list[StoredRun]
) -> Iterator[tuple[str, list[StoredRun]]]:
    fits = (run for run in everything if run.job == "cosmology")
    fitted = {source for run in fits for source in run.record.inputs.values()}
    measured = {one.record for run in everything if run.job == "measure" for one in datasets(run)}
    for name in stage.figures:
        kind = KINDS[name]
        suited = [run for run in runs if suits(kind, run) and not (name in OF_FITS and run.record in fitted)]
        if name == "hubble":
            suited = list({_diagram(run): run for run in suited}.values())
        if name == "residuals":  # which hardly differ between fits of the same supernovae
            suited = list({tuple(one.record for one in selections(run)): run for run in suited}.values())
        if name == "budget":
            suited = [run for run in suited if run.has(ERROR_BUDGET)]
        if name == "lightcurve":
            # A measurement shows its own light curves.
            groups = (with_fits([run], everything) for run in suited[-MOST_DRAWN:])
            yield from ((name, group) for group in groups if group[1:] or group[0].record not in measured)
        elif kind.most == 1:
            yield from ((name, [run]) for run in suited[-MOST_DRAWN:])
        elif kind.most == MOST_ROWS and len(suited) > 1:
            yield name, suited[-MOST_ROWS:]
        elif kind.most != MOST_ROWS and suited:
            yield name, suited[-MOST_DRAWN:]


def _diagram(run: StoredRun) -> Run:
    """Forecasts of one selection share its Hubble diagram."""
    is_forecast = run.job == "cosmology" and run.summary["kind"].startswith("forecast")
    return run.record.inputs["selection"] if is_forecast else run.record


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.1f}" if abs(value) >= 100 else f"{value:.4f}"
    return "" if value is None else str(value)
