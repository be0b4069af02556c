"""A light curve's age, and the curve as it was at an earlier age."""

import zlib
from collections.abc import Sequence

import numpy as np

from sncat.arrays import Bools, Floats, Ints
from sncat.curves import Curves
from sncat.fitting.events import event_mjd, keep_rows, time_range

DETECTED = 5.0  # S/N
# Days. A curve of an age between YOUNG and OLDEST is finished once it reaches FADING past its peak.
YOUNG, FADING, OLDEST = 20.0, 15.0, 45.0
GOLDEN = 0.618034  # steps of this size spread an object's ages evenly


def owners(curves: Curves) -> Ints:
    """Return the position of each observation's object."""
    return np.repeat(np.arange(len(curves.offsets) - 1), np.diff(curves.offsets))


def first_detection(curves: Curves) -> Floats:
    """Return the MJD of each object's first point with S/N > 5, NaN if it has none."""
    return time_range(keep_rows(curves, curves.flux > DETECTED * curves.flux_err))[0]


def ages(curves: Curves) -> Floats:
    """Return the days from each object's first detection to its last point, NaN if it is not detected."""
    return time_range(curves)[1] - first_detection(curves)


def until(curves: Curves, days: float | Floats) -> Curves:
    """Drop the points that came over `days` after the first detection. An undetected object loses none."""
    return keep_rows(curves, ~(curves.mjd > (first_detection(curves) + days)[owners(curves)]))


def is_unfinished(curves: Curves) -> Bools:
    """Return which curves end within 20 days of their detection, or before they have had time to fade.

    An undetected object counts from its first observation.
    """
    first, last = time_range(curves)
    age = np.where(np.isnan(since := ages(curves)), last - first, since)
    return (age < YOUNG) | ((age < OLDEST) & (last - event_mjd(curves) < FADING))


def drawn_ages(names: Sequence[str], count: int, seed: int) -> Floats:
    """Return (count, objects) ages, one in each of `count` spans. An object's depend on its name alone."""
    hashes = np.array([zlib.crc32(f"{seed} {name}".encode()) for name in names])
    shares = (hashes / 2**32 + GOLDEN * np.arange(count)[:, None]) % 1
    # Ages crowd towards the start, where a day tells the most.
    return OLDEST * ((np.arange(count)[:, None] + shares) / count) ** 1.5
