"""A zero-mean, squared-exponential Gaussian process for each band, by maximum marginal likelihood."""

import math
from typing import NamedTuple

import numpy as np

from sncat.arrays import Floats
from sncat.fitting.bands import Bands
from sncat.fitting.compiling import entry_point, kernel
from sncat.fitting.simd import aligned, lanes
from sncat.fitting.simd.lanes import WIDTH, Lanes, Rows, clip, exp, full, lane, log, rows, sqrt

LONGEST_SCALE = 300.0  # days

_LANE = np.arange(WIDTH, dtype=float)
# Offsets in (ln amplitude, ln length) from which the gradient and the curvature follow.
_STENCIL = np.array([[0.0, 1, -1, 0, 0, 1, -1, 0], [0.0, 0, 0, 1, -1, 1, -1, 0]])
_SPACING = 2e-3
_SCANNED_LENGTHS = 2 * WIDTH
_RIVAL = 1.5  # a peak of the scan this near the highest is climbed too
_SETTLED = 2e-7  # a gain in ln likelihood too small to pursue


class Kernels(NamedTuple):
    """Each band's covariance, amplitude^2 exp(-dt^2 / (2 length_scale^2)), and its ln marginal likelihood."""

    amplitude: Floats
    length_scale: Floats
    log_likelihood: Floats


class _Band(NamedTuple):
    time: Floats
    flux: Floats
    flux_err: Floats


class _Point(NamedTuple):
    """A value along ln amplitude and one along ln length scale."""

    amplitude: float
    length: float


class _Room(NamedTuple):
    """Two packed lower triangles for each lane: the points' correlations, and a Cholesky factor."""

    correlations: Rows
    factor: Rows


def log_bounds(bands: Bands, shortest_scale: float) -> tuple[Floats, Floats]:
    """Return the (bands, 2) lower and upper bounds of ln amplitude and ln length scale."""
    first = bands.offsets[:-1]
    faintest = 1e-3 * np.minimum.reduceat(bands.flux_err, first)
    brightest = 30 * np.maximum.reduceat(np.abs(bands.flux) + bands.flux_err, first)
    return (
        np.log(np.column_stack([faintest, np.full(len(first), shortest_scale)])),
        np.log(np.column_stack([brightest, np.full(len(first), LONGEST_SCALE)])),
    )


def first_amplitude(bands: Bands) -> Floats:
    """Return the scatter of each band's fluxes about zero that noise does not explain."""
    first, weight = bands.offsets[:-1], 1 / bands.flux_err
    signal = np.add.reduceat(weight * (bands.flux**2 - bands.flux_err**2), first)
    noise = np.add.reduceat(bands.flux_err, first)
    return np.sqrt(np.maximum(signal, 0.05 * noise) / np.add.reduceat(weight, first))


def fit(bands: Bands, shortest_scale: float) -> Kernels:
    """Return each band's most likely kernel. No band may be empty."""
    best = np.empty((len(bands.offsets) - 1, 3))
    guess, profile = np.log(first_amplitude(bands)), np.empty((2, _SCANNED_LENGTHS))
    _fit(bands, guess, *log_bounds(bands, shortest_scale), profile, _workspace(bands), best)
    return Kernels(np.exp(best[:, 0]), np.exp(best[:, 1]), best[:, 2].copy())


def predict(bands: Bands, kernels: Kernels, times: Floats) -> tuple[Floats, Floats]:
    """Return the mean and the standard deviation at `times`, which is (bands, points)."""
    mean, variance = np.empty_like(times), np.empty_like(times)
    _predict(bands, kernels, times, _workspace(bands), mean, variance)
    return mean, np.sqrt(np.maximum(variance, 0))


def _workspace(bands: Bands) -> Floats:
    size = int(np.diff(bands.offsets).max(initial=0)) + 2
    return aligned.zeros(2, size * (size + 1) // 2, WIDTH)


@kernel
def _band(bands: Bands, index: int) -> _Band:
    points = slice(bands.offsets[index], bands.offsets[index + 1])
    return _Band(bands.time[points], bands.flux[points], bands.flux_err[points])


@kernel
def _substitute(factor: Rows, row: int, count: int) -> Lanes:
    """Multiply `count` entries from `row` on by the factor's inverse. Return their sum of squares."""
    squares, above = full(0.0), 0
    for j in range(count):
        even, odd = factor[row + j], full(0.0)
        for k in range(0, j - 1, 2):
            even -= factor[row + k] * factor[above + k]
            odd -= factor[row + k + 1] * factor[above + k + 1]
        if j % 2:
            even -= factor[row + j - 1] * factor[above + j - 1]
        entry = (even + odd) * factor[above + j]
        factor[row + j] = entry
        squares += entry * entry
        above += j + 1
    return squares


@kernel
def _correlate(band: _Band, log_length: Lanes, room: _Room) -> None:
    decay, row = -0.5 * exp(-2.0 * log_length), 0
    for i in range(len(band.time)):
        for j in range(i):
            room.correlations[row + j] = exp(clip(decay * (band.time[i] - band.time[j]) ** 2, -60.0, 0.0))
        row += i + 1


@kernel
def _factorise(band: _Band, log_amplitude: Lanes, room: _Room) -> Lanes:
    """Return the ln likelihood of eight kernels, whose length scales are the last ones correlated.

    `room.factor` gets the packed Cholesky factor, with its diagonal inverted, and then the whitened fluxes.
    """
    count, variance, factor = len(band.time), exp(2.0 * log_amplitude), room.factor
    log_determinant, row = full(0.0), 0
    for i in range(count):
        for j in range(i):
            factor[row + j] = variance * room.correlations[row + j]
        pivot = clip(variance - _substitute(factor, row, i), 0.0, np.inf) + band.flux_err[i] ** 2
        factor[row + i] = 1.0 / sqrt(pivot)
        log_determinant += log(pivot)
        row += i + 1
    for j in range(count):
        factor[row + j] = full(band.flux[j])
    return -0.5 * (_substitute(factor, row, count) + log_determinant + count * math.log(2 * math.pi))


@kernel
def _scan(band: _Band, guess: float, lower: _Point, upper: _Point, room: _Room, profile: Floats) -> None:
    """Fill `profile` with a rough best ln amplitude (row 0) and ln likelihood (row 1) at each length."""
    spacing = (upper.length - lower.length) / (_SCANNED_LENGTHS - 1)
    for first in range(0, _SCANNED_LENGTHS, WIDTH):
        _correlate(band, lower.length + (first + lanes.load(_LANE, 0)) * spacing, room)
        below = _factorise(band, full(guess - 0.7), room)
        middle = _factorise(band, full(guess), room)
        above = _factorise(band, full(guess + 0.7), room)
        slope, bend = 0.5 * (above - below), clip(2.0 * middle - above - below, 1e-9, np.inf)
        shift = clip(slope / bend, -1.5, 1.5)
        height = middle + shift * (slope - 0.5 * bend * shift)
        for k in range(WIDTH):
            profile[0, first + k] = min(max(guess + 0.7 * lane(shift, k), lower.amplitude), upper.amplitude)
            profile[1, first + k] = lane(height, k)


@kernel
def _newton(values: Lanes, at: _Point, lower: _Point, upper: _Point, reach: float) -> tuple[_Point, float]:
    """From the stencil's values, return a point uphill that is within `reach`, and a first-order gain."""
    centre, right, left, up, down = (
        lane(values, 0),
        lane(values, 1),
        lane(values, 2),
        lane(values, 3),
        lane(values, 4),
    )
    slope_a, slope_l = (right - left) / (2 * _SPACING), (up - down) / (2 * _SPACING)
    bend_a, bend_l = (2 * centre - right - left) / _SPACING**2, (2 * centre - up - down) / _SPACING**2
    twist = 0.5 * ((2 * centre - lane(values, 5) - lane(values, 6)) / _SPACING**2 - bend_a - bend_l)
    if at.amplitude == (upper.amplitude if slope_a > 0 else lower.amplitude):
        slope_a, twist, bend_a = 0.0, 0.0, 1.0
    if at.length == (upper.length if slope_l > 0 else lower.length):
        slope_l, twist, bend_l = 0.0, 0.0, 1.0
    # Raise the lesser curvature until the step along it is within reach.
    least = 0.5 * (bend_a + bend_l) - math.hypot(0.5 * (bend_a - bend_l), twist)
    extra = max(0.0, math.hypot(slope_a, slope_l) / reach - least) + 1e-9
    bend_a, bend_l = bend_a + extra, bend_l + extra
    determinant = bend_a * bend_l - twist**2
    move_a, move_l = (
        (bend_l * slope_a - twist * slope_l) / determinant,
        (bend_a * slope_l - twist * slope_a) / determinant,
    )
    target = _Point(
        min(max(at.amplitude + move_a, lower.amplitude), upper.amplitude),
        min(max(at.length + move_l, lower.length), upper.length),
    )
    return target, move_a * slope_a + move_l * slope_l


@kernel
def _climb(band: _Band, start: _Point, lower: _Point, upper: _Point, room: _Room) -> tuple[_Point, float]:
    """Return the nearest maximum of the likelihood, and its height."""
    across, along = _SPACING * lanes.load(_STENCIL[0], 0), _SPACING * lanes.load(_STENCIL[1], 0)
    at, trial, values, reach = start, start, full(-np.inf), 0.5
    for _ in range(40):
        _correlate(band, trial.length + along, room)
        tried = _factorise(band, trial.amplitude + across, room)
        if lane(tried, 0) > lane(values, 0):
            at, values, reach = trial, tried, 2 * reach
        else:
            reach /= 4
        trial, gain = _newton(values, at, lower, upper, reach)
        if not gain > _SETTLED:
            break
    return at, lane(values, 0)


@entry_point
def _fit(
    bands: Bands, guess: Floats, lowers: Floats, uppers: Floats, profile: Floats, space: Floats, best: Floats
) -> None:
    room = _Room(rows(space[0]), rows(space[1]))
    for index in range(len(best)):
        band = _band(bands, index)
        lower, upper = _Point(lowers[index, 0], lowers[index, 1]), _Point(uppers[index, 0], uppers[index, 1])
        _scan(band, guess[index], lower, upper, room, profile)
        heights, highest, last = profile[1], -np.inf, _SCANNED_LENGTHS - 1
        for height in heights:
            highest = max(highest, height)
        best[index, 0], best[index, 1], best[index, 2] = np.nan, np.nan, -np.inf
        for k in range(_SCANNED_LENGTHS):
            if heights[k] >= max(heights[max(k - 1, 0)], heights[min(k + 1, last)], highest - _RIVAL):
                start = _Point(profile[0, k], (lower.length * (last - k) + upper.length * k) / last)
                top, height = _climb(band, start, lower, upper, room)
                if height > best[index, 2]:
                    best[index, 0], best[index, 1], best[index, 2] = top.amplitude, top.length, height


@entry_point
def _predict(
    bands: Bands, kernels: Kernels, times: Floats, space: Floats, mean: Floats, variance: Floats
) -> None:
    room = _Room(rows(space[0]), rows(space[1]))
    factor, points = room.factor, times.shape[1]
    for index in range(len(times)):
        band, amplitude, length = _band(bands, index), kernels.amplitude[index], kernels.length_scale[index]
        _correlate(band, full(math.log(length)), room)
        _factorise(band, full(math.log(amplitude)), room)
        count = len(band.time)
        whitened = count * (count + 1) // 2
        row = whitened + count
        for first in range(0, points, WIDTH):
            time = lanes.load(times[index], first)
            for j in range(count):
                lag = (time - band.time[j]) * (1 / length)
                factor[row + j] = amplitude**2 * exp(clip(-0.5 * lag * lag, -60.0, 0.0))
            unexplained, total = amplitude**2 - _substitute(factor, row, count), full(0.0)
            for j in range(count):
                total += factor[row + j] * factor[whitened + j]
            lanes.store(mean[index], first, total)
            lanes.store(variance[index], first, unexplained)
