"""Every job. Its line here gives it a command, a recipe step, a method of `Catalog` and its tables."""

import importlib
from types import ModuleType

from sncat import schema
from sncat.errors import SncatError, suggestion
from sncat.fitting.parametric import MODELS
from sncat.runs.options import Options
from sncat.storage.table import Link, Table

# Each command and its folder: `FitSalt` in fit/salt/options.py declares "fit salt", and `Job` in
# fit/salt/job.py runs it. One folder may serve several commands.
COMMANDS = {
    "ingest": "ingest",
    "fit salt": "fit.salt",
    **{f"fit {model}": "fit.parametric" for model in MODELS},
    "fit wavelets": "fit.wavelets",
    "classify": "classify",
    "photoz": "photoz",
    "predict": "predict",
    "import predictions": "imports.predictions",
    "import fits": "imports.fits",
    "simulate": "simulate",
    "crossmatch": "crossmatch",
    "select": "select",
    "measure": "measure",
    "tune": "tune",
    "cosmology": "cosmology",
    "import distances": "imports.distances",
    "view": "view",
}
# The commands whose chunks or trials `--scheduler` sends to a cluster.
ON_CLUSTER = {name for name in COMMANDS if name.startswith("fit ")}
ON_CLUSTER |= {"classify", "photoz", "predict", "simulate", "measure"}


def method_name(command: str) -> str:
    return command.replace(" ", "_").replace("-", "_")


def options_class(command: str) -> type[Options]:
    if command not in COMMANDS:
        hint = suggestion(command, COMMANDS) or f" The jobs are {', '.join(COMMANDS)}."
        raise SncatError(f"no job is named '{command}'.{hint}")
    return getattr(_options_module(command), method_name(command).title().replace("_", ""))


def relations() -> dict[str, Table | Link]:
    """Return the tables of `schema/`, and any that a command declares for itself in its options.py."""
    values = (value for command in COMMANDS for value in vars(_options_module(command)).values())
    return {value.name: value for value in values if isinstance(value, Table | Link)} | schema.relations()


def _options_module(command: str) -> ModuleType:
    return importlib.import_module(f"sncat.jobs.{COMMANDS[command]}.options")
