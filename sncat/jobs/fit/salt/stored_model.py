"""A run's SALT model: as part of its key, and ready to evaluate once it is stored."""

from functools import lru_cache
from importlib.metadata import version
from typing import TYPE_CHECKING

from sncat.fitting.bandpass import Bandpass
from sncat.fitting.dust import Dust
from sncat.fitting.salt.sources import OFFLINE, load_model, model_folder, pinned
from sncat.fitting.salt.tables import Tables
from sncat.jobs.fit.bandpasses import from_json
from sncat.jobs.fit.salt.options import Pair
from sncat.runs.inputs import Inputs
from sncat.runs.stored import StoredRun

if TYPE_CHECKING:
    from sncat.fitting.salt.problem import Problem


def fingerprint_model(inputs: Inputs, model: str) -> str:
    """Key the run by the model's contents, and return its name with its version."""
    if model == OFFLINE:
        inputs.fingerprint("model", f"{OFFLINE} from sncosmo {version('sncosmo')}")
    else:
        inputs.file("model", model_folder(model))
    return pinned(model)


def stored_problem(run: StoredRun) -> tuple[dict[str, Bandpass], "Problem"]:
    """Return the bandpasses that the run was fitted with, and its model and its windows in those bands."""
    options = run.options
    model = run.summary["model"], run.record.result.fingerprints.get("model")
    dust = options.dust, options.r_v, options.mwebv_scale
    return _problem(model, run.load("bandpasses.json"), dust, options.phase_range, options.wave_range)


@lru_cache(maxsize=2)  # each chunk of a data set asks again, and the tables take 0.1 s to build
def _problem(
    model: tuple[str, str | None], curves: bytes, dust: tuple, phases: Pair | None, waves: Pair | None
) -> tuple[dict[str, Bandpass], "Problem"]:
    """`model` is a name, and the fingerprint of its contents."""
    from sncat.fitting.salt.problem import Problem, Settings  # loads the compiler

    bandpasses, settings = from_json(curves), Settings(dust=Dust(*dust), phase_range=phases, wave_range=waves)
    return bandpasses, Problem(load_model(model[0]), list(bandpasses.values()), settings)


def stored_model(run: StoredRun) -> tuple[dict[str, Bandpass], Tables]:
    """Return those bandpasses, and the model's tables."""
    bandpasses, problem = stored_problem(run)
    return bandpasses, problem.tables
