"""A stored fit, repeated with its own settings on other light curves."""

import json
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from sncat.jobs.fit.bandpasses import as_json
from sncat.jobs.fit.bands import chosen_bands
from sncat.jobs.fit.parametric import job as parametric
from sncat.jobs.fit.salt import job as salt
from sncat.jobs.fit.salt.options import FitSalt
from sncat.jobs.fit.wavelets.job import BANDS_FILE, BASIS_FILE
from sncat.jobs.fit.wavelets.options import FitWavelets
from sncat.runs.chunks import ChunkFunction, band_names
from sncat.runs.inputs import Inputs
from sncat.runs.stored import StoredRun

SALT_BANDS = "bandpasses.json"


class Fitter(NamedTuple):
    """`rows` gives a fit's tables for a chunk. `bandpasses` are a SALT fit's, as its run stores them."""

    rows: ChunkFunction
    bandpasses: bytes | None = None


def options_like(fit: StoredRun, dataset: StoredRun, /, **changes: object) -> Any:
    """Return the fit's options for another data set, with the bands that both have."""
    options, present = fit.options, band_names(dataset)
    fitted = chosen_bands(fit.dataset, options.band)
    if changes.get("basis"):  # which fixes the bands
        changes["band"] = options.band if set(options.band) <= set(present) else ()
    elif options.band or not set(present) <= set(fitted):
        usable = json.loads(fit.load(SALT_BANDS)) if fit.job == FitSalt.command else fitted
        changes["band"] = [band for band in options.band or fitted if band in present and band in usable]
    for name in ("bandpass", "zp_offset", "wave_shift") if fit.job == FitSalt.command else ():
        changes[name] = {band: value for band, value in getattr(options, name).items() if band in present}
    return replace(options, **{"dataset": str(dataset.record)} | changes)


def fitter_like(fit: StoredRun, dataset: StoredRun, inputs: Inputs, *, with_basis: bool) -> Fitter:
    """Return what fits a chunk of `dataset`. Wavelets get their components only `with_basis`."""
    if fit.job == FitWavelets.command:
        from sncat.jobs.fit.wavelets.tables import project_chunk, smooth_chunk

        smooth = fit.options, json.loads(fit.load(BANDS_FILE))
        if with_basis:
            return Fitter(partial(project_chunk, *smooth, fit.load(BASIS_FILE)))
        return Fitter(partial(smooth_chunk, *smooth))
    own = copy(inputs)
    own.runs, own.fingerprints = {}, {}  # the data set need not be the calling job's
    job = (salt if fit.job == FitSalt.command else parametric).Job(options_like(fit, dataset), own)
    for label, digest in own.fingerprints.items():
        inputs.fingerprint(f"{label} of {fit.name}", digest)
    return Fitter(job.chunk_function(), as_json(job.bandpasses) if isinstance(job, salt.Job) else None)
