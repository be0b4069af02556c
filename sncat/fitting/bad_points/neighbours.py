"""What the neighbours of a point, in time and in band, say that its flux should be.

The prediction is a Gaussian process with fixed settings: Matern 3/2 in time, with correlated bands, and as
large as the flux nearby. Its error so grows with the gaps in the curve, and shrinks if other bands fill them.
"""

import math
from typing import NamedTuple

import numpy as np

from sncat.arrays import Bools, Floats, Ints
from sncat.curves import Curves
from sncat.fitting.compiling import inlined, kernel

NIGHT = 0.5  # days
TIME_SCALE = 25.0  # days
BAND_CORRELATION = 0.9
SCATTER = 0.04  # of the flux nearby, added to every error
FAINTEST_BAND = 0.3  # a band may vary as if it had at least this share of the object's peak flux


class Kind(NamedTuple):
    """Neighbours of a point, of which the `most` nearest on each side count."""

    same_night: bool
    same_band: bool
    most: int


IN_BAND, IN_OTHER_BANDS = Kind(False, True, 3), Kind(False, False, 4)
TONIGHT_IN_BAND, TONIGHT_IN_OTHER_BANDS = Kind(True, True, 3), Kind(True, False, 3)
MOST_ROWS = 1 + 2 * sum(
    kind.most for kind in (IN_BAND, IN_OTHER_BANDS, TONIGHT_IN_BAND, TONIGHT_IN_OTHER_BANDS)
)


class Curve(NamedTuple):
    """One object's rows `start:end`, less those that are marked as bad."""

    rows: Curves
    is_bad: Bools
    start: int
    end: int


class Work(NamedTuple):
    """Scratch space, for each neighbour and then for the point itself."""

    rows: Ints
    amplitude: Floats
    whitened: Floats
    cholesky: Floats


class Scale(NamedTuple):
    """What sets the size of the variations, beside the fluxes of the nights nearby."""

    brightest: float  # the object's greatest significant flux
    tonight: float  # the share of the fluxes on the point's own night that counts


class Prediction(NamedTuple):
    """`error` is that of the point's flux less `flux`."""

    flux: float
    error: float


def new_work() -> Work:
    amplitude, whitened = np.zeros((2, MOST_ROWS))
    return Work(np.zeros(MOST_ROWS, np.int64), amplitude, whitened, np.zeros((MOST_ROWS, MOST_ROWS)))


@inlined
def is_same_night(curve: Curve, row: int, other: int) -> bool:
    return abs(curve.rows.mjd[other] - curve.rows.mjd[row]) < NIGHT


@inlined
def significant_flux(curve: Curve, row: int) -> float:
    return abs(curve.rows.flux[row]) - 2 * curve.rows.flux_err[row]


@kernel
def _gather(curve: Curve, row: int, kind: Kind, found: Ints, count: int) -> int:
    """Add the nearest rows of this kind to `found[:count]`, and return the new count."""
    same_night, same_band, most = kind
    for direction in (-1, 1):
        other, limit = row + direction, count + most
        while curve.start <= other < curve.end and count < limit:
            is_tonight = is_same_night(curve, row, other)
            if same_night and not is_tonight:
                break
            is_in_band = curve.rows.band[other] == curve.rows.band[row]
            if is_tonight == same_night and is_in_band == same_band and not curve.is_bad[other]:
                found[count] = other
                count += 1
            other += direction
    return count


@kernel
def _set_amplitudes(curve: Curve, work: Work, count: int, other_nights: int, scale: Scale) -> None:
    """Give each of the `count` rows the greatest flux of its band among them."""
    flux = work.whitened  # which is free until the factorisation
    for one in range(count):
        flux[one] = significant_flux(curve, work.rows[one]) * (1 if one < other_nights else scale.tonight)
    for one in range(count):
        work.amplitude[one] = FAINTEST_BAND * scale.brightest
        for other in range(count):
            if curve.rows.band[work.rows[other]] == curve.rows.band[work.rows[one]]:
                work.amplitude[one] = max(work.amplitude[one], flux[other])


@inlined
def _covariance(curve: Curve, work: Work, one: int, other: int) -> float:
    row, other_row = work.rows[one], work.rows[other]
    amplitudes = work.amplitude[one] * work.amplitude[other]
    if one == other:
        return amplitudes * (1 + SCATTER**2) + curve.rows.flux_err[row] ** 2
    lag = abs(curve.rows.mjd[row] - curve.rows.mjd[other_row]) * (math.sqrt(3) / TIME_SCALE)
    correlation = 1.0 if curve.rows.band[row] == curve.rows.band[other_row] else BAND_CORRELATION
    return amplitudes * correlation * (1 + lag) * math.exp(-lag)


@kernel
def _factorise(curve: Curve, work: Work, count: int) -> None:
    lower = work.cholesky
    for one in range(count):
        residual = curve.rows.flux[work.rows[one]]
        for other in range(one + 1):
            value = _covariance(curve, work, one, other)
            for earlier in range(other):
                value -= lower[one, earlier] * lower[other, earlier]
            if other < one:
                lower[one, other] = value / lower[other, other]
                residual -= lower[one, other] * work.whitened[other]
            else:
                lower[one, one] = math.sqrt(value)
        work.whitened[one] = residual / lower[one, one]


@kernel
def _from_first(work: Work, neighbours: int, point: int) -> Prediction:
    flux, variance = 0.0, 0.0
    for one in range(neighbours):
        flux += work.cholesky[point, one] * work.whitened[one]
    for one in range(neighbours, point + 1):
        variance += work.cholesky[point, one] ** 2
    return Prediction(flux, math.sqrt(variance))


@kernel
def predict(curve: Curve, row: int, scale: Scale, work: Work) -> tuple[Prediction, Prediction, Prediction]:
    """Return predictions from other nights; from those and this night's other bands; and from all."""
    other_nights = _gather(curve, row, IN_BAND, work.rows, 0)
    other_nights = _gather(curve, row, IN_OTHER_BANDS, work.rows, other_nights)
    other_bands = _gather(curve, row, TONIGHT_IN_OTHER_BANDS, work.rows, other_nights)
    point = _gather(curve, row, TONIGHT_IN_BAND, work.rows, other_bands)
    work.rows[point] = row
    _set_amplitudes(curve, work, point + 1, other_nights, scale)
    _factorise(curve, work, point + 1)
    return (
        _from_first(work, other_nights, point),
        _from_first(work, other_bands, point),
        _from_first(work, point, point),
    )
