"""How far each band of a fitted supernova lies from its fit."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sncat.arrays import as_columns
from sncat.fitting.events import around_event
from sncat.fitting.salt.flux import band_fluxes
from sncat.fitting.salt.tables import mean_wavelength
from sncat.jobs.fit.bad_points import CurvesAsFitted
from sncat.jobs.fit.salt.stored_model import stored_problem
from sncat.jobs.ingest.dust import DustInFluxes
from sncat.runs.stored import StoredRun
from sncat.runs.stored_chunks import stored_chunks
from sncat.schema.salt import PARAMETERS, SALT_FITS
from sncat.simulation.band_scatter import BandOffsets, Estimate, band_offsets, excess_scatter

ENOUGH = 3000  # supernovae


def band_scatter(fits: StoredRun, ids: pa.Array, weight: np.ndarray) -> Estimate:
    """Return the squared scatter between bands of these objects, each of which counts by its weight."""
    bandpasses, problem = stored_problem(fits)
    waves = np.array([mean_wavelength(band) for band in bandpasses.values()])
    windows, model = problem.windows(is_fixed=fits.options.fixes_redshift), problem.model
    dust, as_fitted = DustInFluxes(fits.dataset), CurvesAsFitted(fits, list(bandpasses))
    wanted = pa.table({"object_id": ids, "weight": weight})
    wanted = wanted.join(fits.read(SALT_FITS, ["object_id", *PARAMETERS]), "object_id")
    pieces, weights = [], []
    for stored in stored_chunks(fits.dataset):
        chunk = stored.read()
        rows = pc.index_in(chunk.objects["object_id"], wanted["object_id"].combine_chunks())
        own = as_columns(wanted.take(rows))  # NaN for the other objects
        curves = around_event(as_fitted(chunk), fits.options.window)
        parameters = np.nan_to_num(np.column_stack([own[name] for name in PARAMETERS]))
        flux = band_fluxes(problem.tables, curves, parameters, np.nan_to_num(dust(chunk.objects)))
        z, t0 = (np.repeat(own[name], np.diff(curves.offsets)) for name in ("z", "t0"))
        phase, (lowest, highest) = (curves.mjd - t0) / (1 + z), windows.band_redshifts[curves.band].T
        is_fitted = (
            (windows.first_phase < phase) & (phase < windows.last_phase) & (lowest < z) & (z < highest)
        )
        rest, is_own = waves / (1 + own["z"][:, None]), ~np.isnan(own["z"])
        found = *band_offsets(curves, flux, is_fitted, len(waves)), model.colour_dispersion(rest)
        pieces.append([values[is_own] for values in (*found, model.colour_law(rest))])
        weights.append(own["weight"][is_own])
        if sum(map(np.sum, weights)) > ENOUGH:
            break
    return excess_scatter(
        BandOffsets(*map(np.concatenate, zip(*pieces, strict=True))), np.concatenate(weights)
    )
