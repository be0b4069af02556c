"""A run's stored models, and the record of what their features came from."""

import json
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sncat.errors import SncatError
from sncat.jobs.training.sources import Sources
from sncat.runs.output import Output
from sncat.runs.stored import StoredRun

MANIFEST = "models.json"


class Manifest(NamedTuple):
    """`fits` maps each role in `Sources` to its role among the run's inputs. `models` counts those kept."""

    features: list[str]
    fits: dict[str, str]
    redshift: str | None
    is_default: bool
    models: int


def save_manifest(output: Output, sources: Sources, features: Sequence[str], models: int) -> None:
    """Record what `predict` needs to rebuild the features."""
    inputs = list(sources.fits) if sources.is_default else [f"features_{n}" for n in range(len(sources.fits))]
    manifest = Manifest(
        list(features),
        dict(zip(sources.fits, inputs, strict=True)),
        sources.redshift,
        sources.is_default,
        models,
    )
    output.save(MANIFEST, json.dumps(manifest._asdict()).encode())


def load_manifest(run: StoredRun) -> Manifest:
    return Manifest(**json.loads(run.load(MANIFEST)))


def trained_sources(run: StoredRun, manifest: Manifest) -> Sources:
    """Return the fits that the run's features came from."""
    return Sources(
        dataset=run.dataset,
        fits={role: run.input(name) for role, name in manifest.fits.items()},
        redshift=manifest.redshift,
        is_default=manifest.is_default,
    )


def save_model(output: Output, trial: int, model: object) -> None:
    from sncat.learning.storage import dump_model

    output.save(f"model_{trial}.zip", dump_model(model))


def check_stored(run: StoredRun, manifest: Manifest, trial: int) -> None:
    """Refuse a trial whose model was not kept."""
    if trial >= manifest.models:
        kept = f"models for trials 0 to {manifest.models - 1} only" if manifest.models else "no model"
        raise SncatError(
            f"'{run.name}' stored {kept}. For trial {trial}, train with --trials and --keep-models above it."
        )


def stored_model(run: StoredRun, trial: int, trust: Collection[str]) -> Any:
    from sncat.learning.storage import load_model

    released = f"model_{trial}.skops"  # as sncat 0.1 named it
    return load_model(run.load(released if run.has_file(released) else f"model_{trial}.zip"), trust)
