"""Features that need only a few points: how bright a young curve is, how fast it rises, and its colours."""

import numpy as np

from sncat.arrays import Floats
from sncat.curves import Curves
from sncat.fitting.events import event_mjd, keep_rows, time_range
from sncat.learning.ages import OLDEST, first_detection, owners
from sncat.learning.descriptors import Named

SEEN = 3.0  # S/N above which a point has a magnitude
SCATTER = 0.04  # mag, added to each point's error
# Prior widths of a local fit's terms, in magnitudes and in units of its time scale.
LEVEL, SLOPE, BEND, COLOUR, COLOUR_SLOPE = 100.0, 1.5, 0.5, 0.5, 0.2


@np.errstate(all="ignore")
def of_young_curves(curves: Curves, bands: list[str]) -> Named:
    """Return the age, and local fits of the magnitudes at the start, the brightest point and the end."""
    # Days count only up to OLDEST, since a simulated curve's full length would betray its true redshift.
    seen = keep_rows(curves, curves.flux > SEEN * curves.flux_err)
    first, last = time_range(seen)
    start = np.fmin(first_detection(curves), last)
    end = np.minimum(last, start + OLDEST)
    brightest = event_mjd(seen)
    named = {
        "young_age": np.log1p(np.minimum(time_range(curves)[1] - start, OLDEST)),
        "young_days_before_detection": np.log1p(np.minimum(start - first, OLDEST)),
        "young_days_rising": np.log1p(np.clip(brightest - first, 0, OLDEST)),
        "young_days_fading": np.log1p(np.clip(last - brightest, 0, OLDEST)),
    }
    anchors = {
        "start": (first, 5.0),
        "peak": (brightest, 7.0),
        "end": (end, 6.0),
        "all": ((first + end) / 2, 15.0),
    }
    for label, (mjd, days) in anchors.items():
        named |= {
            f"young_{label}_{name}": values for name, values in _local_fit(seen, bands, mjd, days).items()
        }
    for one, other in (("start", "peak"), ("end", "peak")):
        named[f"young_{one}_less_{other}"] = (
            named[f"young_{one}_magnitude"] - named[f"young_{other}_magnitude"]
        )
    return named | _last_limit(curves, first, named["young_start_magnitude"])


def _local_fit(curves: Curves, bands: list[str], mjd: Floats, days: float) -> Named:
    """Fit a parabola in magnitudes to points within about `days` of `mjd`, and a line to each colour."""
    owner, count = owners(curves), len(mjd)
    time, in_band = (curves.mjd - mjd[owner]) / days, np.eye(len(bands))[curves.band]
    design = np.column_stack([np.ones(len(time)), time, time**2, in_band, in_band * time[:, None]])
    # The parabola is trusted less the further it reaches.
    variance = (1.086 * curves.flux_err / curves.flux) ** 2 + SCATTER**2 + (0.05 * np.abs(time) ** 3) ** 2
    weighted = design / variance[:, None]

    def totals(values: Floats) -> Floats:
        return np.column_stack([np.bincount(owner, column, count) for column in values.T])

    widths = np.array([LEVEL, SLOPE, BEND, *[COLOUR] * len(bands), *[COLOUR_SLOPE] * len(bands)])
    curvature = np.stack([totals(weighted * column[:, None]) for column in design.T], axis=1)
    covariance = np.linalg.inv(curvature + np.diag(widths**-2))
    best = (covariance @ totals(weighted * -2.5 * np.log10(curves.flux)[:, None])[:, :, None])[:, :, 0]
    colours, changes = np.split(best[:, 3:], 2, axis=1)
    has_band = totals(in_band * (np.abs(time) < 2)[:, None]) > 0
    has_colour = has_band & (has_band.sum(axis=1, keepdims=True) > 1)
    named = {
        "magnitude": best[:, 0],
        "slope": best[:, 1],
        "bend": best[:, 2],
        "log_slope_err": np.log(covariance[:, 1, 1]) / 2,
        "log_bend_err": np.log(covariance[:, 2, 2]) / 2,
    }
    for place, band in enumerate(bands):
        named[f"colour_{band}"] = np.where(has_colour[:, place], colours[:, place], np.nan)
        named[f"reddening_{band}"] = np.where(has_colour[:, place], changes[:, place], np.nan)
        named[f"log_colour_err_{band}"] = np.log(covariance[:, 3 + place, 3 + place]) / 2
    return {name: np.where(np.isnan(mjd), np.nan, values) for name, values in named.items()}


def _last_limit(curves: Curves, first: Floats, magnitude: Floats) -> Named:
    """Return how long before the first sighting the object was last missed, and how much fainter it was."""
    before = keep_rows(curves, curves.mjd < first[owners(curves)])
    days = first - time_range(before)[1]
    limit = -2.5 * np.log10(SEEN * np.append(before.flux_err, np.nan)[before.offsets[1:] - 1])
    return {
        "young_days_since_limit": np.log1p(np.minimum(days, OLDEST)),
        "young_rise_since_limit": np.where(np.isnan(days), np.nan, limit - magnitude),
    }
