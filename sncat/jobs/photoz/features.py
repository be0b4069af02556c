"""What a redshift model sees. The only outside redshift is the host's, in the last two columns."""

from dataclasses import replace
from functools import partial

import numpy as np

from sncat.arrays import Floats, Ints
from sncat.curves import Curves, joined, take
from sncat.fitting.dust import Dust
from sncat.fitting.events import event_mjd
from sncat.fitting.salt.tables import mean_wavelength
from sncat.jobs.fit.bad_points import CurvesAsFitted
from sncat.jobs.fit.bandpasses import from_json
from sncat.jobs.ingest.dust import DustInFluxes
from sncat.jobs.photoz.options import Photoz
from sncat.jobs.training.default_features import read_smoothed
from sncat.jobs.training.features import Features, as_features, by_chunks, papers_features
from sncat.jobs.training.sample import Objects, fit_columns, outside_redshift
from sncat.jobs.training.sources import Sources
from sncat.learning.descriptors import SALT_COLUMNS, Named, for_photoz
from sncat.learning.photoz.redshift_model import HOST_FEATURES
from sncat.runs.stored_chunks import stored_chunks
from sncat.schema.salt import SALT_FITS


def redshift_features(sources: Sources, options: Photoz) -> Features:
    describe = partial(_named, options=options)
    if sources.is_default:
        return by_chunks(sources, describe)
    objects = Objects(sources.dataset)
    return as_features(sources, objects, describe(sources, objects))


def _named(sources: Sources, objects: Objects, *, options: Photoz) -> Named:
    if sources.is_default:
        scan = fit_columns(sources.fits["salt_free"], SALT_FITS, objects, SALT_COLUMNS)
        smoothed = read_smoothed(sources.fits["wavelets"], objects)
        with np.errstate(all="ignore"):  # a failed fit's NaN passes through
            named = for_photoz(smoothed, scan, shapes_only=options.shapes_only)
    else:
        named = papers_features(replace(sources, redshift=None), objects, None)
    if sources.redshift:
        named |= zip(HOST_FEATURES, outside_redshift(objects, sources.redshift), strict=True)
    return named


class PeakedCurves:
    """Curves without Milky Way dust, whose days count from `peaks` or the SALT scan's. Read when asked."""

    def __init__(self, features: Features, peaks: Floats | None = None) -> None:
        scan, objects = features.sources.fits["salt_free"], features.objects
        bandpasses = from_json(scan.load("bandpasses.json"))
        self.bands = sorted(bandpasses)
        wavelengths = np.array([mean_wavelength(bandpasses[name]) for name in self.bands])
        self._extinction = Dust(scan.options.dust, scan.options.r_v, scan.options.mwebv_scale).magnitudes(
            wavelengths
        )
        self._dust = DustInFluxes(objects.dataset)
        self._as_fitted = CurvesAsFitted(scan, self.bands)
        self._peaks = fit_columns(scan, SALT_FITS, objects, ["t0"])["t0"] if peaks is None else peaks
        self._chunks = stored_chunks(objects.dataset)
        self._starts = np.cumsum([0, *(chunk.objects.rows for chunk in self._chunks)])

    def read(self, positions: Ints) -> Curves:
        """Return the curves of the objects at these positions, of which there is at least one."""
        numbers = np.searchsorted(self._starts, positions, side="right") - 1
        pieces = [self._from_chunk(number, positions[numbers == number]) for number in np.unique(numbers)]
        return take(joined(pieces), np.argsort(np.argsort(numbers, kind="stable")))

    def _from_chunk(self, number: int, positions: Ints) -> Curves:
        chunk = self._chunks[number].read().take(positions - self._starts[number])
        curves, peaks = self._as_fitted(chunk), self._peaks[positions]
        counts, mwebv = np.diff(curves.offsets), np.nan_to_num(self._dust(chunk.objects))
        days = curves.mjd - np.repeat(np.where(np.isnan(peaks), event_mjd(curves), peaks), counts)
        gain = 10 ** (0.4 * self._extinction[curves.band] * np.repeat(mwebv, counts))
        return curves._replace(mjd=days, flux=gain * curves.flux, flux_err=gain * curves.flux_err)
