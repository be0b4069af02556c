"""The rule for a bad point: a spike or a dip, on one night, that its neighbours rule out.

No type of supernova is assumed. A point between its band's fluxes on the nights before and after is never
rejected, so rises, declines and the ends of plateaus all stay.
"""

import math
from typing import NamedTuple

import numpy as np

from sncat.arrays import Bools, Floats
from sncat.curves import Curves
from sncat.fitting.bad_points.neighbours import (
    NIGHT,
    Curve,
    Scale,
    Work,
    is_same_night,
    new_work,
    predict,
    significant_flux,
)
from sncat.fitting.compiling import entry_point, inlined, kernel
from sncat.fitting.events import compilable
from sncat.fitting.simd.references import by_reference

SIGMAS = 4.5  # from the prediction, whose error includes how much a supernova can change
NIGHT_SIGMAS = 6.0  # the same, from other nights alone
BRIGHTEST_SIGMAS = 2.5  # for a spike above all the rest: a curve has only one, and it does the most harm
SPIKE_SIGMAS = 2.5  # from the night before or the night after, for a point to be judged at all
DETECTION_SIGMAS = 4.0
FADING_DAYS = 17.0  # a peak is taken to fade as exp(-(days / this)^2), which is as fast as a Ia in B
# A source with more bad nights than this, or more bad points, varies in truth, and keeps them all.
MOST_NIGHTS, MOST_SHARE, MOST_POINTS = 3, 0.05, 50


class Screened(NamedTuple):
    """For each row of the curves. `expected` and `sigmas` mean nothing unless `is_bad`."""

    is_bad: Bools
    expected: Floats
    sigmas: Floats


class Test(NamedTuple):
    """A point's limits, as `SIGMAS` and `NIGHT_SIGMAS`, and the `Scale.tonight` of its prediction."""

    sigmas: float
    night_sigmas: float
    tonight: float


KEEP = Test(math.inf, math.inf, 0.0)


def screen(curves: Curves) -> Screened:
    """Find the bad points. No object's depend on another's, nor on the unit of flux."""
    found = Screened(np.zeros(len(curves.mjd), bool), *np.zeros((2, len(curves.mjd))))
    _screen_objects(compilable(curves), new_work(), found)
    return found


@inlined
def _next_night(curve: Curve, row: int, direction: int) -> int:
    """Return the band's nearest row on an earlier or a later night, or -1."""
    other = row + direction
    while curve.start <= other < curve.end:
        if curve.rows.band[other] == curve.rows.band[row] and not is_same_night(curve, row, other):
            return other
        other += direction
    return -1


@inlined
def _step(curve: Curve, row: int, other: int) -> float:
    """Return by how many sigma `row` is brighter than `other`."""
    flux, error = curve.rows.flux, curve.rows.flux_err
    return (flux[row] - flux[other]) / math.sqrt(error[row] ** 2 + error[other] ** 2)


@inlined
def _is_above(curve: Curve, row: int, other: int) -> bool:
    """Whether `row` is brighter than `other` by over a tenth."""
    return curve.rows.flux[row] > curve.rows.flux[other] + 0.1 * abs(curve.rows.flux[other])


@inlined
def _is_detected(curve: Curve, row: int) -> bool:
    return row >= 0 and curve.rows.flux[row] > DETECTION_SIGMAS * curve.rows.flux_err[row]


@kernel
def _peaks_beyond(curve: Curve, spike: int, trough: int) -> bool:
    """Whether the band brightens again past `trough`: on two nights, or to a quarter of the spike."""
    flux, first = curve.rows.flux, -1
    direction = 1 if trough > spike else -1
    row = trough + direction
    while trough >= 0 and curve.start <= row < curve.end:
        is_brighter = _is_above(curve, row, trough) and _step(curve, row, trough) > SPIKE_SIGMAS
        is_in_band = curve.rows.band[row] == curve.rows.band[spike] and not curve.is_bad[row]
        if is_in_band and is_brighter and _is_detected(curve, row):
            if flux[row] > flux[spike] / 4 or (first >= 0 and not is_same_night(curve, row, first)):
                return True
            first = row
        row += direction
    return False


@kernel
def _is_seen_on_another_night(curve: Curve, row: int) -> bool:
    for other in range(curve.start, curve.end):
        if _is_detected(curve, other) and not (curve.is_bad[other] or is_same_night(curve, row, other)):
            return True
    return False


@kernel
def _is_shock_cooling(curve: Curve, row: int, before: int, after: int) -> bool:
    """Whether a spike starts the curve, fades without vanishing, and shows in another band too."""
    flux = curve.rows.flux
    if not (_is_detected(curve, after) and flux[after] > 0.15 * flux[row]):
        return False
    if _is_detected(curve, before) and flux[before] > flux[after] / 3:
        return False
    fading = (flux[row] / flux[after]) ** (1 / 3)  # in magnitudes, a red band may fade a third as fast
    for other in range(curve.start, curve.end):
        if is_same_night(curve, row, other) and curve.rows.band[other] != curve.rows.band[row]:
            later = _next_night(curve, other, 1)
            if _is_detected(curve, other) and (
                later < 0 or (flux[other] > fading * flux[later] and _step(curve, other, later) > 2)
            ):
                return True
    return False


@kernel
def _is_watched(curve: Curve, row: int) -> bool:
    """Whether any other observation was made on the point's night, or before a peak could fade."""
    mjd = curve.rows.mjd
    return (row > curve.start and mjd[row] - mjd[row - 1] < NIGHT) or (
        row + 1 < curve.end and mjd[row + 1] - mjd[row] < FADING_DAYS
    )


@kernel
def _outshines_all(curve: Curve, row: int, neighbour: float, is_end: bool) -> bool:
    """Whether a strong spike is the brightest detection: by a margin, or by far on its night.

    The second counts only at the end of a band, which has a `neighbour` on one side alone.
    """
    flux, rival, tonight = curve.rows.flux, 0.0, 0.0
    for other in range(curve.start, curve.end):
        if other != row and not curve.is_bad[other] and _is_detected(curve, other):
            rival = max(rival, flux[other])
            if is_same_night(curve, row, other):
                tonight = max(tonight, flux[other])
    has_margin = flux[row] > max(1.15 * rival, 1.5 * neighbour, 10 * curve.rows.flux_err[row])
    return has_margin or (is_end and flux[row] > rival and 0 < 2.5 * tonight < flux[row])


@kernel
def _spike_test(curve: Curve, row: int, before: int, after: int) -> Test:
    if _is_shock_cooling(curve, row, before, after) or not _is_seen_on_another_night(curve, row):
        return KEEP
    mjd, flux = curve.rows.mjd, curve.rows.flux
    neighbour = max(flux[before if before >= 0 else after], flux[after if after >= 0 else before])
    sigmas = BRIGHTEST_SIGMAS if _outshines_all(curve, row, neighbour, min(before, after) < 0) else SIGMAS
    if _peaks_beyond(curve, row, before) or _peaks_beyond(curve, row, after):
        return Test(sigmas, NIGHT_SIGMAS, 0.0)
    # This may be the true peak, as far as it can have faded by the band's next night.
    if after >= 0 and mjd[after] - mjd[row] < FADING_DAYS:
        faded = math.exp(-(((mjd[after] - mjd[row]) / FADING_DAYS) ** 2)) * abs(flux[row])
        return Test(sigmas, NIGHT_SIGMAS, min(1.0, (abs(flux[after]) + curve.rows.flux_err[after]) / faded))
    # Nothing follows it in its band, so it may be on the rise. Only the other bands can say that it is not.
    return Test(sigmas, math.inf, 1.0) if _is_watched(curve, row) and neighbour > flux[row] / 4 else KEEP


@inlined
def _test_for(curve: Curve, row: int) -> tuple[Test, bool]:
    """Return the test that the point must pass, and whether it is a spike."""
    before, after = _next_night(curve, row, -1), _next_night(curve, row, 1)
    if before < 0 and after < 0:
        return KEEP, False
    one, other = before if before >= 0 else after, after if after >= 0 else before
    if _is_above(curve, row, one) and _is_above(curve, row, other):
        is_clear = max(_step(curve, row, one), _step(curve, row, other)) > SPIKE_SIGMAS
        return _spike_test(curve, row, before, after) if is_clear else KEEP, True
    if not (_is_above(curve, one, row) and _is_above(curve, other, row)):
        return KEEP, False
    # A curve may start from nothing, or end by falling off a plateau.
    may_be_real = one == other and curve.rows.flux[row] > -DETECTION_SIGMAS * curve.rows.flux_err[row]
    is_clear = min(_step(curve, one, row), _step(curve, other, row)) > SPIKE_SIGMAS
    return Test(SIGMAS, NIGHT_SIGMAS, 0.0) if is_clear and not may_be_real else KEEP, False


@inlined
def _judge(curve: Curve, row: int, brightest: float, work: Work, found: Screened) -> float:
    """Return how far off the point is, as a multiple of the limit."""
    test, is_spike = _test_for(curve, row)
    if test.sigmas == math.inf:
        return 0.0
    by_nights, by_bands, by_all = predict(curve, row, Scale(brightest, test.tonight), work)
    worst = 0.0
    for prediction, limit in ((by_nights, test.night_sigmas), (by_bands, test.sigmas), (by_all, test.sigmas)):
        sigmas = (curve.rows.flux[row] - prediction.flux) / prediction.error
        if (sigmas > 0) == is_spike and abs(sigmas) / limit > worst:
            worst, found.expected[row], found.sigmas[row] = abs(sigmas) / limit, prediction.flux, sigmas
    return worst


@kernel
def _reject_worst(curve: Curve, work: Work, found: Screened) -> bool:
    """Mark only the worst point, since it makes its neighbours look bad too. Return whether there was one."""
    brightest, worst, worst_row = 0.0, 1.0, -1
    for row in range(curve.start, curve.end):
        if not curve.is_bad[row]:
            brightest = max(brightest, significant_flux(curve, row))
    for row in range(curve.start, curve.end):
        badness = 0.0 if curve.is_bad[row] else _judge(curve, row, brightest, work, found)
        if badness > worst:
            worst, worst_row = badness, row
    if worst_row >= 0:
        curve.is_bad[worst_row] = True
    return worst_row >= 0


@inlined
def _nights(curve: Curve, only_bad: bool) -> int:
    count, last = 0, -1
    for row in range(curve.start, curve.end):
        if (curve.is_bad[row] or not only_bad) and (last < 0 or not is_same_night(curve, row, last)):
            count, last = count + 1, row
    return count


@entry_point
def _screen_objects(curves: Curves, work: Work, found: Screened) -> None:
    work, found = by_reference(work), by_reference(found)
    for index in range(len(curves.offsets) - 1):
        curve = by_reference(
            Curve(by_reference(curves), found.is_bad, curves.offsets[index], curves.offsets[index + 1])
        )
        points = 0
        most_nights = MOST_NIGHTS + MOST_SHARE * _nights(curve, False)
        while _reject_worst(curve, work, found):
            points += 1
            if points > MOST_POINTS or _nights(curve, True) > most_nights:
                for row in range(curve.start, curve.end):
                    curve.is_bad[row] = False
                break
