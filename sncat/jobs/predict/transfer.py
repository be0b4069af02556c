"""The fits of another data set that match a model's own."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sncat.errors import SncatError
from sncat.jobs.fit.options import ShapeOptions
from sncat.jobs.fit.repeating import options_like
from sncat.jobs.photoz.options import Photoz
from sncat.jobs.predict.options import Predict
from sncat.jobs.training.chunk_sources import can_refit
from sncat.jobs.training.sample import fitted_bands
from sncat.jobs.training.sources import (
    Sources,
    check_host_errors,
    name_stem,
    named_fits,
    redshift_of,
    usable_redshift,
)
from sncat.runs.chunks import band_names
from sncat.runs.inputs import Inputs
from sncat.runs.stored import StoredRun
from sncat.schema.datasets import BANDPASSES

WAVELENGTH_TOLERANCE = 0.02
# Options that leave the features as they are. A wavelet basis is compared apart.
INCIDENTAL = ("name", "dataset", "samples", "basis")


def check_inputs(trained: StoredRun, like: Sources, dataset: StoredRun) -> None:
    """Refuse a data set that lacks the redshifts or the bands that the model needs."""
    if like.redshift:
        usable_redshift(dataset, like.redshift)
    combines_host = trained.job == Photoz.command and like.redshift
    if combines_host or "host-prior" in map(redshift_of, like.fits.values()):
        check_host_errors(dataset)
    for original in like.fits.values():
        _check_bands(trained, original, dataset)


def matching_sources(like: Sources, dataset: StoredRun, options: Predict, inputs: Inputs) -> Sources:
    """Return the named fits in their roles, and run or reuse the others with the settings of `like`."""
    fits: dict[str, StoredRun] = {}
    for fit in named_fits(options.features, inputs).values():
        wanted = {role: original for role, original in like.fits.items() if role not in fits}
        fits[_role_of(fit, wanted, compare_basis=not like.is_default)] = fit
    for role, original in like.fits.items():
        if role not in fits:
            refit = _refit(original, dataset, options.dataset, with_basis=not like.is_default)
            fits[role] = inputs.require(role, refit)
    return replace(like, dataset=dataset, fits={role: fits[role] for role in like.fits})


def _refit(original: StoredRun, dataset: StoredRun, reference: str, *, with_basis: bool) -> ShapeOptions:
    """Return the options of a fit like `original`. `reference` is how the user named the data set."""
    if not can_refit(original):
        raise SncatError(
            f"'{original.name}' cannot be repeated on '{reference}'. Name its like with --features."
        )
    # The name is one that a user's own fits of the data set are unlikely to have.
    stem = original.name.removeprefix(f"{original.dataset.name}_")
    suffix = stem if stem.startswith("default_") else f"like_{original.name}"
    changes = {"name": f"{name_stem(reference)}_{suffix}", "dataset": reference}
    if with_basis and original.job == "fit wavelets":
        changes["basis"] = _basis(original)
    return options_like(original, dataset, **changes)


def _role_of(fit: StoredRun, wanted: Mapping[str, StoredRun], *, compare_basis: bool) -> str:
    """Return the role whose original has this fit's settings."""
    problem = f"the model needs no further run of `{fit.job}`, such as '{fit.name}'"
    for role, original in wanted.items():
        if original.job != fit.job:
            continue
        theirs, ours = (
            _settings(run, band_names(fit.dataset), with_basis=compare_basis) for run in (original, fit)
        )
        differing = next((name for name in theirs if theirs[name] != ours.get(name)), None)
        if differing is None:
            return role
        problem = (
            f"'{fit.name}' was fitted with --{differing.replace('_', '-')} {ours.get(differing)}, "
            f"and the model's features with {theirs[differing]}"
        )
    raise SncatError(f"{problem}. Without --features, the matching fits are run.")


def _settings(fit: StoredRun, present: list[str], *, with_basis: bool) -> dict[str, object]:
    if not fit.job.startswith("fit "):
        return {}
    settings = {name: value for name, value in fit.options.written().items() if name not in INCIDENTAL}
    settings["band"] = ", ".join(band for band in fitted_bands(fit) if band in present)
    if with_basis and fit.job == "fit wavelets":
        settings["basis"] = _basis(fit)
    return settings


def _basis(fit: StoredRun) -> str:
    """Return the run that found a wavelet fit's principal components."""
    return _basis(fit.input("basis")) if fit.options.basis else f"{fit.name}@{fit.version}"


def _check_bands(trained: StoredRun, fit: StoredRun, dataset: StoredRun) -> None:
    """Refuse a data set that has none of the fit's bands, or other curves under their names."""
    theirs = fitted_bands(fit)
    ours = [name for name in theirs if name in band_names(dataset)]
    if not ours:
        raise SncatError(
            f"'{trained.name}' was trained on the bands {', '.join(theirs)}, and '{dataset.name}' has "
            f"{', '.join(band_names(dataset)) or 'none'}. Train on a data set with its bands."
        )
    curves = [
        run.read(BANDPASSES, filters=[("band", "in", ours)]).sort_by("band").to_pylist()
        for run in (fit.dataset, dataset)
    ]
    for pair in zip(*curves, strict=True):
        if pair[0] != pair[1]:
            old, new = map(_mean_wavelength, pair)
            if abs(new / old - 1) > WAVELENGTH_TOLERANCE:
                raise SncatError(
                    f"band '{pair[0]['band']}' is centred on {new:.0f} Angstrom in '{dataset.name}', and "
                    f"'{trained.name}' was trained at {old:.0f}. Train on a data set with its bands."
                )


def _mean_wavelength(band: Mapping) -> float:
    """Return the centre of a row of `bandpasses`, NaN if it has no curve."""
    from sncat.fitting.bandpass import sncosmo_bandpass

    wavelength, transmission = band["wavelength"], band["transmission"]
    if wavelength is None:
        if band["sncosmo_name"] is None:
            return np.nan
        curve = sncosmo_bandpass(band["sncosmo_name"])
        wavelength, transmission = curve.wavelength, curve.transmission
    return np.average(wavelength, weights=np.gradient(wavelength) * transmission)
