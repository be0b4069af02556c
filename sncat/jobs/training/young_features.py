"""The features that a model for young light curves has beside the default ones."""

import numpy as np

from sncat.jobs.ingest.dust import DustInFluxes
from sncat.jobs.training.sources import Sources
from sncat.learning.descriptors import Named
from sncat.runs.chunks import chunks


def young_features(sources: Sources) -> Named:
    """Describe the curves that the free SALT fit saw, less Milky Way dust. `sources` hold one chunk."""
    from sncat.fitting.dust import Dust
    from sncat.fitting.events import around_event
    from sncat.fitting.salt.tables import mean_wavelength
    from sncat.jobs.fit.bad_points import CurvesAsFitted
    from sncat.jobs.fit.bandpasses import from_json
    from sncat.learning.ages import owners
    from sncat.learning.young import of_young_curves

    fit, (chunk,) = sources.fits["salt_free"], chunks(sources.dataset)
    bandpasses = from_json(fit.load("bandpasses.json"))
    bands = sorted(bandpasses)
    curves = around_event(CurvesAsFitted(fit, bands)(chunk), fit.options.window)
    extinction = Dust().magnitudes(np.array([mean_wavelength(bandpasses[band]) for band in bands]))
    mwebv = np.nan_to_num(DustInFluxes(sources.dataset)(chunk.objects))
    gain = 10 ** (0.4 * extinction[curves.band] * mwebv[owners(curves)])
    return of_young_curves(curves._replace(flux=gain * curves.flux, flux_err=gain * curves.flux_err), bands)
