"""The fits that a model's features come from."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from sncat.errors import SncatError
from sncat.jobs.fit.salt.options import FitSalt
from sncat.jobs.fit.wavelets.options import FitWavelets
from sncat.jobs.training.options import TrainingOptions
from sncat.runs.inputs import Inputs
from sncat.runs.stored import StoredRun
from sncat.schema.datasets import OBJECTS
from sncat.schema.salt import SALT_FITS
from sncat.schema.shapes import PARAMETRIC_FITS, WAVELET_FEATURES

# With these, a fit of anything but a normal Ia is poor at every redshift, which is what a classifier needs.
IA_PRIORS: Mapping[Literal["x1", "c"], tuple[float, float]] = {"x1": (0.0, 1.2), "c": (0.0, 0.12)}
KINDS = {"salt": SALT_FITS, **PARAMETRIC_FITS, "wavelets": WAVELET_FEATURES}


@dataclass(frozen=True, kw_only=True)
class Sources:
    """`fits` are by role, which starts with a key of `KINDS` and is the prefix of the fit's features.

    `redshift` is the outside redshift that the model may know: host, spec, best, or None.
    """

    dataset: StoredRun
    fits: Mapping[str, StoredRun]
    redshift: str | None
    is_default: bool


def find_sources(
    options: TrainingOptions, inputs: Inputs, redshift: str | None, *, as_ia: bool = False
) -> Sources:
    """Return the fits that the options name, or else run or reuse the default ones.

    `redshift` may also be "auto", for whichever of the host's and the spectroscopic more objects have.
    The default SALT fits have `IA_PRIORS`. Only `as_ia` do they have the model's errors too, which help to
    judge the type, and which bias the redshift because they grow in the ultraviolet.
    """
    dataset = inputs.dataset(options.dataset) if options.dataset else inputs.find(options.features[0]).dataset
    named = named_fits(options.features, inputs)
    redshift = redshift and usable_redshift(dataset, redshift)
    for fit in named.values():
        if not redshift and uses_outside_redshift(fit):
            raise SncatError(
                f"'{fit.name}' was fitted with an outside redshift. Allow that with --host-z, "
                "or use a fit with --redshift free."
            )
    wanted = {} if named else _default_fits(dataset, redshift, options, as_ia=as_ia)
    fits = named | {role: inputs.require(role, fit) for role, fit in wanted.items()}
    return Sources(dataset=dataset, fits=fits, redshift=redshift, is_default=not named)


def named_fits(names: Sequence[str], inputs: Inputs) -> dict[str, StoredRun]:
    """Return the runs by role: salt, then salt_2 for a second of that kind."""
    fits, seen = {}, Counter[str]()
    for position, name in enumerate(names):
        fit = inputs.run(f"features_{position}", name)
        kind = kind_of(fit)
        seen[kind] += 1
        fits[kind if seen[kind] == 1 else f"{kind}_{seen[kind]}"] = fit
    return fits


def kind_of(fit: StoredRun) -> str:
    """Return the key of `KINDS` whose table the run holds."""
    for kind, table in KINDS.items():
        if fit.record.result.main_table == table.name:
            return kind
    raise SncatError(f"--features takes runs of `sncat fit`, and '{fit.name}' is a run of `{fit.job}`.")


def uses_outside_redshift(fit: StoredRun) -> bool:
    """Whether more than the light curve informed the fit. An imported fit counts as informed."""
    return kind_of(fit) == "salt" and redshift_of(fit) != "free"


def redshift_of(fit: StoredRun) -> str | None:
    """Return the --redshift of a run of `fit salt`."""
    return fit.options.redshift if fit.job == FitSalt.command else None


def usable_redshift(dataset: StoredRun, asked: str) -> str:
    """Return which outside redshift to use, or refuse one that no object has."""
    redshifts = dataset.read(OBJECTS, ["z_host", "z_spec"])
    host, spec = (len(column) - column.null_count for column in redshifts.columns)
    chosen = asked if asked != "auto" else "spec" if spec > host else "host"
    if not {"host": host, "spec": spec, "best": host + spec}[chosen]:
        column = {"host": "z_host", "spec": "z_spec"}.get(asked, "z_host or z_spec")
        raise SncatError(f"no object of '{dataset.name}' has a {column}. Train without --host-z.")
    return chosen


def check_host_errors(dataset: StoredRun) -> None:
    """Refuse a data set on which a host's redshift cannot serve as a prior."""
    if not _has_host_errors(dataset):
        raise SncatError(
            f"the model weighs z_host by its error, and no object of '{dataset.name}' has a z_host_err. "
            "Ingest that column, or train without --host-z."
        )


def _has_host_errors(dataset: StoredRun) -> bool:
    errors = dataset.read(OBJECTS, ["z_host_err"])["z_host_err"]
    return errors.null_count < len(errors)


def name_stem(dataset: str) -> str:
    """Return how the names of fits made for --dataset start. An earlier version has fits of its own."""
    return dataset.replace("@", "_at_")


def points_suffix(options: TrainingOptions) -> str:
    """Return how the names of fits made for --dataset end."""
    return "" if options.reject_bad_points else "_all_points"


def _default_fits(
    dataset: StoredRun, redshift: str | None, options: TrainingOptions, *, as_ia: bool
) -> dict[str, FitSalt | FitWavelets]:
    """Return the fits by role. A name spells out what varies, so one model's fits never replace another's."""
    reference, model = str(options.dataset), options.salt_model
    prefix = f"{name_stem(reference)}_default"

    def salt(source: str) -> FitSalt:
        suffix = source + ("_ia" if as_ia else "_scan") + (f"_{Path(model).name}" if model else "")
        return FitSalt(
            name=f"{prefix}_salt_" + re.sub("[^A-Za-z0-9]", "_", suffix),
            dataset=reference,
            redshift=source,
            model=model or FitSalt.model,
            prior=IA_PRIORS,
            model_covariance=as_ia,
            quick_scan=as_ia and source == "free",  # the deeper minima do not help to tell the type
        )

    fits: dict[str, FitSalt | FitWavelets] = {
        "salt_free": salt("free"),
        "wavelets": FitWavelets(name=f"{prefix}_wavelets", dataset=reference),
    }
    if redshift:
        has_prior = redshift == "host" and _has_host_errors(dataset)
        fits["salt_host"] = salt("host-prior" if has_prior else redshift)
    return {
        role: replace(
            fit, name=fit.name + points_suffix(options), reject_bad_points=options.reject_bad_points
        )
        for role, fit in fits.items()
    }
