"""A light curve's age, and the curve as it was at an earlier age."""

import numpy as np

from sncat.arrays import Floats, Ints
from sncat.curves import Curves
from sncat.fitting.events import keep_rows, time_range

DETECTED = 5.0  # S/N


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
