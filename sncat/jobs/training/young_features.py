"""The features that a model for young light curves has beside the default ones."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from sncat.jobs.ingest.dust import DustInFluxes
from sncat.jobs.training.sources import Sources
from sncat.learning.descriptors import Named
from sncat.runs.chunks import chunks

if TYPE_CHECKING:
    from sncat.fitting.salt.problem import Problem
    from sncat.learning.ia_evidence import Population


def young_features(sources: Sources) -> Named:
    """Describe the curves that the free SALT fit saw, less Milky Way dust. `sources` hold one chunk."""
    from sncat.fitting.dust import Dust
    from sncat.fitting.events import around_event, in_bands
    from sncat.fitting.salt.tables import mean_wavelength
    from sncat.jobs.fit.bad_points import CurvesAsFitted
    from sncat.jobs.fit.salt.stored_model import stored_problem
    from sncat.learning.ages import owners
    from sncat.learning.ia_evidence import of_ia_population
    from sncat.learning.young import of_young_curves

    fit, (chunk,) = sources.fits["salt_free"], chunks(sources.dataset)
    bandpasses, problem = stored_problem(fit)
    names, bands = list(bandpasses), sorted(bandpasses)
    curves = around_event(CurvesAsFitted(fit, names)(chunk), fit.options.window)
    extinction = Dust().magnitudes(np.array([mean_wavelength(band) for band in bandpasses.values()]))
    mwebv = np.nan_to_num(DustInFluxes(sources.dataset)(chunk.objects))
    gain = 10 ** (0.4 * extinction[curves.band] * mwebv[owners(curves)])
    curves = curves._replace(flux=gain * curves.flux, flux_err=gain * curves.flux_err)
    local = of_young_curves(in_bands(curves, names, bands), bands)
    return local | of_ia_population(curves, _population(problem))


@lru_cache(maxsize=2)
def _population(problem: "Problem") -> "Population":
    from sncat.fitting.salt.flux import band_fluxes
    from sncat.learning.ia_evidence import ia_population

    return ia_population(
        lambda curves, parameters: band_fluxes(problem.tables, curves, parameters, np.zeros(len(parameters))),
        len(problem.bands),
        problem.model.mb(np.ones(1))[0],
    )
