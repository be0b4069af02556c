"""The part of a light curve that a fit sees: its chosen bands, and the event among many seasons."""

from collections.abc import Sequence

import numpy as np

from sncat.arrays import Bools, Floats, Ints
from sncat.curves import Curves, offsets_from
from sncat.fitting.compiling import cached_njit

NEARBY_DAYS = 10.0
SIGMAS = 2.5


@cached_njit(nogil=True)
def _brightest(offsets: Ints, mjd: Floats, floor: Floats, found: Floats) -> None:
    for index in range(len(found)):
        start, end = offsets[index], offsets[index + 1]
        best = (-np.inf, -np.inf)
        for row in range(start, end):
            if floor[row] < best[0]:
                continue
            # The rows on either side always count, so that a sparse curve has witnesses too.
            witness = -np.inf
            for direction in (-1, 1):
                other = row + direction
                while start <= other < end and (
                    abs(other - row) == 1 or abs(mjd[other] - mjd[row]) < NEARBY_DAYS
                ):
                    witness = max(witness, floor[other])
                    other += direction
            score = (min(floor[row], witness), floor[row])
            if score > best:
                best, found[index] = score, mjd[row]


def compilable(curves: Curves) -> Curves:
    """Return the curves as writable, contiguous arrays. numba would compile everything again for others."""
    return Curves._make(np.require(column, requirements=["C", "W"]) for column in curves)


def event_mjd(curves: Curves) -> Floats:
    """Return each object's time of greatest significant flux, NaN if it has no observations.

    A point counts for no more than its brightest neighbour, so one outlier cannot pass for the event.
    """
    curves, found = compilable(curves), np.full(len(curves.offsets) - 1, np.nan)
    _brightest(curves.offsets, curves.mjd, curves.flux - SIGMAS * curves.flux_err, found)
    return found


def time_range(curves: Curves) -> tuple[Floats, Floats]:
    """Return each object's first and last MJD, NaN if it has no observations."""
    is_observed, padded = np.diff(curves.offsets) > 0, np.append(curves.mjd, np.nan)
    return (
        np.where(is_observed, padded[curves.offsets[:-1]], np.nan),
        np.where(is_observed, padded[curves.offsets[1:] - 1], np.nan),
    )


def keep_rows(curves: Curves, is_kept: Bools) -> Curves:
    """Return the same objects, with only the marked observations."""
    offsets = offsets_from(is_kept.astype(np.int64))[curves.offsets]
    return Curves._make([offsets, *(column[is_kept] for column in curves[1:])])


def in_bands(curves: Curves, names: Sequence[str], wanted: Sequence[str]) -> Curves:
    """Keep the `wanted` bands of curves whose bands are `names`, and number them as `wanted` does."""
    if list(names) == list(wanted):
        return curves
    numbers = np.array([wanted.index(name) if name in wanted else -1 for name in names], dtype=np.int64)
    band = numbers[curves.band]
    return keep_rows(curves._replace(band=band), band >= 0)


def around_event(curves: Curves, window: tuple[float, float]) -> Curves:
    """Keep the days `window` around each event. A curve no longer than the window is kept whole."""
    first, last = time_range(curves)
    is_long = last - first > window[1] - window[0]
    if not is_long.any():
        return curves
    counts = np.diff(curves.offsets)
    phase = curves.mjd - np.repeat(event_mjd(curves), counts)
    return keep_rows(curves, np.repeat(~is_long, counts) | ((phase >= window[0]) & (phase <= window[1])))
