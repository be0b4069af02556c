"""From a kind and the names of runs to a figure."""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import matplotlib as mpl

from sncat.errors import SncatError, suggestion
from sncat.formats.write import replacing
from sncat.progress import notice
from sncat.report.drawing import Drawing
from sncat.report.kinds import FITS, FORECAST, KINDS, MEASUREMENT, TUNED, Kind
from sncat.report.lineage import measurement_steps, selections, tuning
from sncat.report.rendering import Plot, without_collection
from sncat.report.style import RC
from sncat.runs.stored import StoredRun
from sncat.schema.cosmology import ERROR_BUDGET
from sncat.schema.learning import IMPORTANCES
from sncat.schema.photoz import LEADERBOARD
from sncat.storage.database import Database
from sncat.storage.folder import Folder

FORMATS = (".png", ".pdf", ".svg")
MOST_PANELS = 12
# Tables that only some runs have.
ALSO_READS = {"importance": IMPORTANCES, "leaderboard": LEADERBOARD, "budget": ERROR_BUDGET}
TAKEN_BY = {"objects": ("lightcurve", "supernovae", "photoz-density"), "purities": ("bias", "magnitudes")}


def plot(folder: Folder, database: Database, kind: str, names: Sequence[str], **options: Any) -> Plot:
    """Draw the named runs, or by default the newest that suit the kind. `options` are `Drawing`'s."""
    if kind not in KINDS:
        hint = suggestion(kind, KINDS) or f" The kinds are {', '.join(KINDS)}."
        raise SncatError(f"no kind of figure is named '{kind}'.{hint}")
    _check(kind, options)
    snapshot = database.contents.snapshot
    runs = [StoredRun(folder, record) for record in dict.fromkeys(map(snapshot.find, names))]
    if kind == "lightcurve" and len(runs) == 1 and suits(KINDS["supernovae"], runs[0]):
        kind = "supernovae"
    wanted = KINDS[kind]
    if len(runs) > wanted.most:
        raise SncatError(f"a {kind} figure shows at most {wanted.most} of the {len(runs)} runs named.")
    for run in (run for run in runs if not suits(wanted, run)):
        is_other_kind = main_table(run) in wanted.tables and wanted.needs == FORECAST
        is_other_kind |= run.summary.get("kind") == "forecast" and wanted.needs == MEASUREMENT
        cause = f"is a {run.summary.get('kind')}" if is_other_kind else f"comes from `{run.job}`"
        raise SncatError(f"'{run.name}' {cause}, and a {kind} figure needs {_needs(wanted)}.")

    steps = measurement_steps(snapshot.runs)
    records = sorted(snapshot.newest.values(), key=lambda record: (record.name not in steps, record.id))
    nominal = (one for one in records if one.name not in steps or steps[one.name].is_nominal)
    suitable = [run for record in nominal if suits(wanted, run := StoredRun(folder, record))]
    # A measurement's steps are drawn only where nothing else suits.
    preferred = [run for run in suitable if run.name not in steps] or suitable
    if not (runs or suitable):
        raise SncatError(f"a {kind} figure needs {_needs(wanted)}, and the catalogue has none.")
    if kind == "lightcurve":
        runs = with_fits(runs or _only_dataset(preferred), suitable)
    if kind in ALSO_READS:
        preferred.sort(key=lambda run: run.has(ALSO_READS[kind]))
    runs = runs or preferred[-wanted.most :]
    if stale := [run.name for run in runs if run.record in snapshot.stale]:
        notice(f"Warning: this figure shows stale runs, whose inputs have changed: {', '.join(stale)}.")
    return draw(database, kind, runs, **options)


def draw(database: Database, kind: str, runs: Sequence[StoredRun], **options: Any) -> Plot:
    function = resolve_name(f"sncat.report.figures.{KINDS[kind].module}:{kind.replace('-', '_')}")
    with without_collection(), mpl.rc_context(RC):
        figure = Plot(layout="constrained")
        function(Drawing(kind=kind, database=database, runs=runs, figure=figure, **options))
    return figure


def save(figure: Plot, path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise SncatError(f"{path.name} does not end in one of {', '.join(FORMATS)}, which choose the format.")
    with replacing(path) as file:
        file.write(figure.encoded(path.suffix.lower()[1:], 300))


def main_table(run: StoredRun) -> str:
    return run.record.result.main_table


def suits(kind: Kind, run: StoredRun) -> bool:
    if main_table(run) not in kind.tables:
        return False
    if kind.needs == MEASUREMENT:
        return run.summary["kind"].startswith("measurement") and bool(selections(run))
    if kind.needs == TUNED:
        return tuning(run) is not None
    return kind.needs != FORECAST or run.summary["kind"] == "forecast"


def with_fits(named: Sequence[StoredRun], known: Sequence[StoredRun]) -> list[StoredRun]:
    """Return a data set and the fits to draw on its curves: those named, or else each model's newest."""
    dataset = named[0].dataset
    for run in (run for run in named if run.record.dataset is not dataset.record):
        raise SncatError(f"'{run.name}' belongs to {run.record.dataset}, and not to {dataset.record}.")
    fits = [run for run in named if main_table(run) in FITS]
    own = (run for run in known if run.record.dataset is dataset.record and run.job.startswith("fit "))
    # The fits that a classifier ran for itself give way to the user's.
    preferred = sorted(own, key=lambda run: "_default_" not in run.name)
    return [dataset, *(fits or {run.job: run for run in preferred}.values())]


def _only_dataset(runs: Sequence[StoredRun]) -> list[StoredRun]:
    datasets = [run for run in runs if main_table(run) not in FITS]
    if len(datasets) > 1:
        names = ", ".join(run.name for run in datasets)
        raise SncatError(f"name the data set, or a fit of it. The data sets are {names}.")
    return datasets


def _needs(kind: Kind) -> str:
    return kind.needs or f"a run with {' or '.join(kind.tables)}"


def _check(kind: str, options: dict[str, Any]) -> None:
    for name, flag in (("objects", "--object"), ("purities", "--purity")):
        if options[name] and kind not in TAKEN_BY[name]:
            raise SncatError(f"{flag} applies only to {', '.join(TAKEN_BY[name])} figures.")
        if len(options[name]) > MOST_PANELS:
            raise SncatError(f"give {flag} at most {MOST_PANELS} times.")
    for purity in (purity for purity in options["purities"] if not 0 <= purity <= 1):
        raise SncatError(f"--purity is {purity:g}, and must be from 0 to 1.")
    if not (isinstance(options["trial"], int) and options["trial"] >= 0):
        raise SncatError(f"--trial is {options['trial']!r}, and must be a whole number from 0.")
