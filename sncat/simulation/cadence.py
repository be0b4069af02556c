"""When, where and how deeply a survey looks."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sncat.arrays import Columns, Floats, Ints
from sncat.curves import ZERO_POINT, Curves, joined, offsets_from, take
from sncat.fitting.bad_points.screen import screen
from sncat.fitting.events import event_mjd, keep_rows
from sncat.simulation.appearance import Appearance, appearance_of, with_unlisted_visits
from sncat.simulation.noise import SourceNoise, split_errors

# The built-in survey: sncosmo's name for each band, and the AB magnitude of a 5 sigma point on a usual night.
BUILT_IN_BANDS = {"B": "bessellb", "V": "bessellv", "R": "bessellr", "I": "besselli"}
BUILT_IN_DEPTHS = np.array([24.8, 24.7, 24.6, 24.4])
BUILT_IN_REVISIT = 5.0  # days
BUILT_IN_REDSHIFTS = (0.02, 0.8)
# The share of a data set's objects, and the fewest, that count as being at a similar redshift.
NEIGHBOURS, FEWEST_NEIGHBOURS = 0.2, 20
TYPICAL_SPREAD = 0.7  # mag, about the peaks of a data set that has few objects
KNOWN = ("ra", "dec", "mwebv", "z", "host_logmass", "z_host_err")  # of a history's own object


class Cadence(NamedTuple):
    """Observing histories. A simulated supernova borrows one, and peaks near its `peak_mjd`.

    `visits` holds the error of empty sky as its `flux_err`; its fluxes are zero. The rest is what was
    known of the history's own object, and may be NaN.
    """

    visits: Curves
    peak_mjd: Floats
    ra: Floats
    dec: Floats
    mwebv: Floats
    source_noise: SourceNoise
    z: Floats
    host_logmass: Floats
    z_host_err: Floats
    appearance: Appearance | None = None

    def near(self, z: Floats, random: Generator) -> Ints:
        """Return, for each redshift, the history of an object at a similar one."""
        known = np.flatnonzero(self.z > 0)
        if len(known) < len(self.z) / 2:
            return random.integers(len(self.z), size=len(z))
        known = known[np.argsort(self.z[known], kind="stable")]
        width = min(max(int(NEIGHBOURS * len(known)), FEWEST_NEIGHBOURS), len(known))
        first = np.clip(np.searchsorted(self.z[known], z) - width // 2, 0, len(known) - width)
        return known[first + random.integers(width, size=len(z))]


def borrowed_cadence(curves: Curves, band_count: int, objects: Columns, *, as_observed: bool) -> Cadence:
    """Return the histories of real objects, each of which has observations, less their own light."""
    sky, source_noise = split_errors(curves, band_count)
    visits = curves._replace(flux=np.zeros(len(sky)), flux_err=sky)
    known = objects | {"mwebv": np.nan_to_num(objects["mwebv"])}
    good = keep_rows(curves, ~screen(curves).is_bad)
    appearance = appearance_of(good, band_count) if as_observed else None
    if appearance:
        visits = with_unlisted_visits(visits, curves, appearance)
    return Cadence(
        visits=visits, peak_mjd=event_mjd(good), source_noise=source_noise, appearance=appearance, **known
    )


def built_in_cadence() -> Cadence:
    return rolling_search(BUILT_IN_DEPTHS, BUILT_IN_REVISIT)


def rolling_search(depths: Floats, revisit: float) -> Cadence:
    """Return a visit in each band every `revisit` days, one in five of them lost to cloud."""
    histories, first_season, bands = 500, 60_000.0, len(depths)
    random = np.random.default_rng(0)
    peak_mjd = first_season + random.uniform(0, 1000, histories)
    days = np.arange(-40.0, 85.0, revisit)
    nights = peak_mjd[:, None] + days + random.uniform(-1, 1, (histories, len(days)))
    is_clear = random.random(nights.shape) < 0.8
    mjd = (nights[is_clear][:, None] + 0.01 * np.arange(bands)).ravel()
    depth = (depths + random.normal(0, 0.3, (is_clear.sum(), 1))).ravel()
    visits = Curves(
        offsets=offsets_from(bands * is_clear.sum(axis=1)),
        mjd=mjd,
        band=np.arange(len(mjd)) % bands,
        flux=np.zeros(len(mjd)),
        flux_err=10 ** (0.4 * (ZERO_POINT - depth)) / 5,
    )
    unknown = np.full(histories, np.nan)
    return Cadence(
        visits=visits,
        peak_mjd=peak_mjd,
        ra=random.uniform(30, 60, histories),
        dec=random.uniform(-30, 0, histories),
        mwebv=random.uniform(0.01, 0.05, histories),
        source_noise=SourceNoise(poisson=np.full(bands, 0.02), floor=np.full(bands, 0.01)),
        z=unknown,
        host_logmass=unknown,
        z_host_err=unknown,
    )


def with_typical(own: Cadence, typical: Cadence) -> Cadence:
    """Return a few objects' histories and a survey's typical ones, as about half each.

    The typical ones take what is known of the objects, such as their positions and brightness.
    """
    lender = np.arange(2 * len(typical.peak_mjd)) % len(own.peak_mjd)
    is_own = np.arange(len(lender)) < len(typical.peak_mjd)
    appearance = own.appearance and Appearance._make(column[lender] for column in own.appearance)
    if appearance:
        spread = ~is_own * np.random.default_rng(0).normal(0, TYPICAL_SPREAD, len(lender))
        appearance = appearance._replace(
            peak_mag=appearance.peak_mag + spread,
            is_rising=appearance.is_rising & is_own,
            is_declining=appearance.is_declining & is_own,
        )
    known = {name: getattr(own, name)[lender] for name in KNOWN}
    return Cadence(
        visits=joined([take(own.visits, lender[is_own]), typical.visits]),
        peak_mjd=np.concatenate([own.peak_mjd[lender[is_own]], typical.peak_mjd]),
        source_noise=typical.source_noise,
        appearance=appearance,
        **known,
    )


def band_errors(visits: Curves, band_count: int) -> Floats:
    """Return each band's median error, which is infinite for a band that was never visited."""
    errors = (visits.flux_err[visits.band == band] for band in range(band_count))
    return np.array([np.median(own) if len(own) else np.inf for own in errors])
