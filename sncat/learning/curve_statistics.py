"""Features straight from a curve's points, for transients that are slower than a Ia, or are no supernovae."""

from itertools import pairwise

import numpy as np

from sncat.arrays import Bools, Floats
from sncat.curves import Curves
from sncat.fitting.events import keep_rows
from sncat.learning.descriptors import DAYS_AFTER, Named
from sncat.learning.young import of_young_curves

EVENT = (-60, 140)  # days from the peak
SEEN, DETECTED = 3.0, 4.0  # S/N


class _Points:
    """Sums and maxima over each curve's points. Days count from the peak."""

    def __init__(self, curves: Curves) -> None:
        offsets, self.days, self.band, self.flux, self.flux_err = curves
        self.count = len(offsets) - 1
        self.owner = np.repeat(np.arange(self.count), np.diff(offsets))
        self.snr = self.flux / self.flux_err

    def total(self, values: Floats | Bools) -> Floats:
        return np.bincount(self.owner, values, self.count).astype(np.float64)

    def mean(self, values: Floats | Bools, weights: Floats | Bools) -> Floats:
        return self.total(weights * values) / self.total(weights)

    def greatest(self, values: Floats, among: Bools) -> Floats:
        found = np.full(self.count, -np.inf)
        np.maximum.at(found, self.owner[among], values[among])
        return found

    def within(self, start: float, end: float) -> Bools:
        return (self.days > start) & (self.days < end)


@np.errstate(all="ignore")
def of_points(curves: Curves, bands: int) -> Named:
    """Return widths, slopes, colours and variability. Days count from the peak, and bands by number."""
    points = _Points(curves)
    floor, is_near = points.flux - points.flux_err, points.within(-40, 40)
    peaks = np.array([points.greatest(floor, is_near & (points.band == band)) for band in range(bands)])
    named = _widths(points, peaks[points.band, points.owner]) | _variability(points)
    for one, other in pairwise(range(bands)):
        named[f"peak_colour_{one}_{other}"] = np.log(peaks[one] / peaks[other])
    local_fits = of_young_curves(keep_rows(curves, points.within(*EVENT)), list(map(str, range(bands))))
    named |= {name.removeprefix("young_"): values for name, values in local_fits.items()}
    return {f"points_{name}": np.where(np.isfinite(found), found, np.nan) for name, found in named.items()}


def _widths(points: _Points, peak: Floats) -> Named:
    """Return the days above shares of each band's `peak`, and the moments of the flux in time."""
    is_event = points.within(EVENT[0], DAYS_AFTER)  # a simulated curve's later end betrays its redshift
    is_detected = is_event & (points.snr > DETECTED)
    days = {"rise": points.greatest(-points.days, is_detected)}
    for share in (0.5, 0.8):
        is_above = is_detected & (points.flux > share * peak)
        rise, fall = points.greatest(-points.days, is_above), points.greatest(points.days, is_above)
        days |= {f"rise_{share}": rise, f"fall_{share}": fall, f"width_{share}": rise + fall}
    weights = points.flux * (is_event & (points.snr > SEEN))
    days["mean_day"] = points.mean(points.days, weights)
    offsets = points.days - days["mean_day"][points.owner]
    days["day_sd"] = np.sqrt(points.mean(offsets**2, weights))
    skew = points.mean(offsets**3, weights) / (days["day_sd"] + 1) ** 3
    return {name: np.arcsinh(values / 5) for name, values in days.items()} | {"day_skew": skew}


def _variability(points: _Points) -> Named:
    """Return what tells a flare, a periodic star or an AGN from one slow event."""
    is_event, everywhere = points.within(*EVENT), np.ones(len(points.snr), bool)
    elsewhere = points.total((points.snr**2 - 1) * ~is_event)
    pulls = (points.flux - points.mean(points.flux, points.flux_err**-2)[points.owner]) / points.flux_err
    second, third, fourth = (points.mean(pulls**power, everywhere) for power in (2, 3, 4))
    faintest = points.greatest(-points.flux - points.flux_err, everywhere)
    # Steps from each point to the next in its band.
    order = np.lexsort([points.band, points.owner])
    one, other = order[:-1], order[1:]
    is_step = (points.owner[one] == points.owner[other]) & (points.band[one] == points.band[other])
    steps = np.zeros(len(order))
    steps[one] = (
        is_step * np.diff(points.flux[order]) / np.hypot(points.flux_err[one], points.flux_err[other])
    )
    return {
        "chi2_elsewhere": np.arcsinh(elsewhere / points.total(~is_event).clip(min=1)),
        "signal_elsewhere": np.arcsinh(10 * elsewhere / points.total(points.snr**2 * is_event)),
        "negative_flux": np.arcsinh(10 * faintest / points.greatest(points.flux, everywhere)),
        "share_seen": np.log(points.mean(np.abs(points.snr) > SEEN, everywhere) + 0.005),
        "skew": np.arcsinh(third / second**1.5),
        "kurtosis": np.log(fourth / second**2),
        "roughness": np.log(points.mean(steps**2, everywhere) / second + 1e-3),
    }
