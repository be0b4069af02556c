"""The best fit of a model to each band, by bounded Levenberg-Marquardt descent from many starts."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sncat.arrays import Floats, Ints
from sncat.errors import SncatError
from sncat.fitting.bands import Bands
from sncat.fitting.compiling import entry_point, kernel
from sncat.fitting.parametric.definition import (
    MAX_PARAMETERS,
    Kind,
    Model,
    Outline,
    Parameter,
    between,
    log_between,
)
from sncat.fitting.parametric.derivatives import UNDEFINED, derivatives_of
from sncat.fitting.simd import aligned
from sncat.fitting.simd.lanes import (
    WIDTH,
    Lanes,
    Rows,
    address,
    any_of,
    clip,
    exp,
    full,
    load,
    log,
    rows,
    scratch,
    store,
    where,
)

_FIRST_DAMPING = 0.1
_TOLERANCE = 1e-4  # a fall in chi2 too small to pursue
_SIDE = MAX_PARAMETERS + 4  # a row of `sums`: the residual, the parameters, and room for a block's overrun
_SUMS = _SIDE * _SIDE
_LOG_FLUX, _TIME_SCALE = int(Kind.LOG_FLUX), int(Kind.TIME_SCALE)
_STARTS_AT_ONCE = 32_768  # bounds the memory that starts take


class Band(NamedTuple):
    """One band's data. `weight` is 1 / flux_err^2."""

    time: Floats
    flux: Floats
    weight: Floats


class Box(NamedTuple):
    """Each parameter's bounds, longest step and `Kind`."""

    lower: Floats
    upper: Floats
    step: Floats
    kind: Ints


@kernel
def _sum_products(terms: Rows, band: Band, size: int, sums: Rows) -> None:
    """Sum the weighted products of the residual (0) and the derivatives (1 on), into a lower triangle."""
    for point in range(len(band.time)):
        terms[point * (size + 1)] = band.flux[point] - terms[point * (size + 1)]
    for i in range(size + 1):
        for j in range(0, i + 1, 4):  # four sums at a time keep the processor busy
            first = second = third = fourth = full(0.0)
            for point in range(len(band.time)):
                row = point * (size + 1)
                weighted = terms[row + i] * band.weight[point]
                first += weighted * terms[row + j]
                second += weighted * terms[row + j + 1]
                third += weighted * terms[row + j + 2]
                fourth += weighted * terms[row + j + 3]
            at = i * _SIDE + j
            sums[at], sums[at + 1], sums[at + 2], sums[at + 3] = first, second, third, fourth


@kernel
def _solve(sums: Rows, x: Rows, damping: Lanes, box: Box, move: Rows) -> Lanes:
    """Solve the damped normal equations by LDL' for `move`. Return the fall in chi2 that it promises."""
    size = len(box.kind)
    factor, scaled, inverse = scratch(_SUMS), scratch(_SIDE), scratch(_SIDE)
    # Damping by the step holds back a parameter that the data do not feel, the more so far from a fit.
    stiffness = 10.0 + 0.2 * sums[0]
    promised = full(0.0)
    for i in range(size):
        downhill, pivot = sums[(i + 1) * _SIDE], sums[(i + 1) * _SIDE + i + 1]
        is_pinned = ((x[i] > box.upper[i] - 1e-9) & (downhill > 0.0)) | (
            (x[i] < box.lower[i] + 1e-9) & (downhill < 0.0)
        )
        step = x[i] * box.step[i] if box.kind[i] == _TIME_SCALE else full(box.step[i])
        pivot += damping * (0.01 * pivot + stiffness / (step * step))
        for j in range(i):
            entry = sums[(i + 1) * _SIDE + j + 1]
            for k in range(j):
                entry -= scaled[k] * factor[j * _SIDE + k]
            scaled[j], factor[i * _SIDE + j] = entry, entry * inverse[j]
            pivot -= entry * factor[i * _SIDE + j]
            downhill -= factor[i * _SIDE + j] * move[j]
        inverse[i], move[i] = where(is_pinned, 0.0, 1.0 / pivot), downhill
        promised += downhill * downhill * inverse[i]
    for i in range(size - 1, -1, -1):
        move[i] *= inverse[i]
        for j in range(i + 1, size):
            move[i] -= factor[j * _SIDE + i] * move[j]
        move[i] = where(inverse[i] > 0.0, move[i], 0.0)
    return promised


@kernel
def _advance(x: Rows, move: Rows, box: Box, trial: Rows) -> None:
    for i in range(len(box.kind)):
        moved = x[i] * exp(move[i] / x[i]) if box.kind[i] == _TIME_SCALE else x[i] + move[i]
        trial[i] = clip(moved, box.lower[i], box.upper[i])


@kernel
def _match_brightness(model: Any, band: Band, box: Box, x: Rows, terms: Rows) -> None:
    """Scale each start's fluxes by the factor that fits the data best."""
    model(x, address(band.time), len(band.time), terms)
    overlap, power = full(0.0), full(1e-100)
    for point in range(len(band.time)):
        flux = terms[point * (len(box.kind) + 1)]
        overlap += flux * (band.flux[point] * band.weight[point])
        power += flux * flux * band.weight[point]
    # A start that runs against the data is dimmed to about the noise.
    factor = clip(where(overlap > 0.0, overlap / power, 1.0 / (power + 10.0)), 1e-9, 30.0)
    for i in range(len(box.kind)):
        if box.kind[i] == _LOG_FLUX:
            x[i] = clip(x[i] + log(factor), box.lower[i], box.upper[i])


@kernel
def _descend(model: Any, band: Band, box: Box, x: Rows, terms: Rows, steps: int) -> Lanes:
    """Move `x` downhill until every lane settles, or for `steps` steps. Return its chi2."""
    size = len(box.kind)
    sums, trial_sums, trial, move = scratch(_SUMS), scratch(_SUMS), scratch(_SIDE), scratch(_SIDE)
    model(x, address(band.time), len(band.time), terms)
    _sum_products(terms, band, size, sums)
    damping = full(_FIRST_DAMPING)
    for _ in range(steps):
        promised = _solve(sums, x, damping, box, move)
        if not any_of(promised > _TOLERANCE):
            break
        _advance(x, move, box, trial)
        model(trial, address(band.time), len(band.time), terms)
        _sum_products(terms, band, size, trial_sums)
        gain = (sums[0] - trial_sums[0]) / promised
        is_better = trial_sums[0] < sums[0]
        damping *= where(gain > 0.6, 0.25, where(gain > 0.25, 0.8, where(is_better, 2.0, 5.0)))
        damping = clip(damping, 1e-9, np.inf)
        for i in range(size):
            x[i] = where(is_better, trial[i], x[i])
        for i in range(size + 1):
            for at in range(i * _SIDE, i * _SIDE + i + 1):
                sums[at] = where(is_better, trial_sums[at], sums[at])
    return sums[0]


class Fits(NamedTuple):
    """`parameters` is (bands, parameters)."""

    parameters: Floats
    chi2: Floats


def fit(model: Model, bands: Bands, priors: str = "wide") -> Fits:
    """Return each band's least chi2 inside the prior. No band may be empty."""
    count = len(bands.offsets) - 1
    fits = Fits(np.empty((count, len(model.parameters))), np.empty(count))
    block = _STARTS_AT_ONCE // model.rounds[0][0]
    for first in range(0, count, block):
        chosen = np.arange(first, min(first + block, count))
        fits.parameters[chosen], fits.chi2[chosen] = _fit_block(model, bands.take(chosen), priors)
    return fits


def workspace(model: Model, points: int) -> Floats:
    """Return room for a model's terms at this many times, and for the solver to read a block past them."""
    return aligned.zeros(points * (len(model.parameters) + 1) + 4, WIDTH)


def _fit_block(model: Model, bands: Bands, priors: str) -> Fits:
    lower, upper = model.bounds(bands, priors)
    outline = _outline(bands)
    starts = np.empty((len(lower), len(model.parameters), model.rounds[0][0]))
    unit, kind = _halton(model.rounds[0][0]), np.array([each.kind for each in model.parameters], np.int64)
    guesses = model.guess(unit, outline) if model.guess else _guesses(model, unit, outline)
    for index, guess in enumerate(guesses):
        starts[:, index] = np.clip(guess, lower[:, index, None], upper[:, index, None])
    step = np.where(kind == Kind.FLUX, outline.peak_flux, 1.0) * [_step(each) for each in model.parameters]
    data, boxes = Band(bands.time, bands.flux, bands.flux_err**-2.0), Box(lower, upper, step, kind)
    chi2, terms = np.empty((len(starts), starts.shape[2])), workspace(model, np.diff(bands.offsets).max())
    with derivatives_of(model) as function:
        _descend_in_rounds(function, bands.offsets, data, boxes, np.array(model.rounds), starts, chi2, terms)
    if (chi2[:, 0] > UNDEFINED**1.5).any():  # beyond any chi2 of real numbers
        raise SncatError("the model's flux is not finite at any start. Check its formula and bounds.")
    return Fits(starts[:, :, 0], chi2[:, 0])


def _guesses(model: Model, unit: Floats, band: Outline) -> Iterator[Floats]:
    """Yield starting values that suit each parameter's kind."""
    for parameter, spread in zip(model.parameters, unit, strict=False):
        yield {
            Kind.LOG_FLUX: np.log(band.peak_flux),
            Kind.FLUX: band.peak_flux * spread,
            Kind.TIME_SCALE: log_between(spread, 1, 60),
            Kind.EPOCH: band.peak_time + between(spread, -30, 20),
        }.get(parameter.kind, between(spread, *parameter.wide))


def _step(parameter: Parameter) -> float:
    lower, upper = parameter.wide
    return parameter.step or {Kind.PLAIN: (upper - lower) / 8, Kind.EPOCH: 10.0}.get(parameter.kind, 1.0)


def _outline(bands: Bands) -> Outline:
    first, counts = bands.offsets[:-1], np.diff(bands.offsets)
    floor = bands.flux - 1.5 * bands.flux_err
    is_peak = floor == np.repeat(np.maximum.reduceat(floor, first), counts)
    peak = np.maximum.reduceat(np.arange(len(floor)) * is_peak, first)
    peak_flux = np.maximum(bands.flux[peak], bands.flux_err[peak])
    facts = bands.time[first], bands.time[first + counts - 1], bands.time[peak], peak_flux
    return Outline(*(fact[:, None] for fact in facts))


@cache
def _halton(count: int) -> Floats:
    """Return (MAX_PARAMETERS, count) evenly spread numbers. Base 2 is left for models to alternate starts."""
    bases = np.array([3, 5, 7, 11, 13, 17, 19, 23])[:, None]
    multipliers = np.array([1, 2, 3, 7, 5, 11, 8, 14])[:, None]  # these scramble the digits of large bases
    index = np.arange(1, count + 1)
    places = bases ** np.arange(9)[:, None, None]
    return (index // places * multipliers % bases / (places * bases)).sum(axis=0)


@entry_point
def _descend_in_rounds(
    model: Any,
    offsets: Ints,
    data: Band,
    boxes: Box,
    rounds: Ints,
    starts: Floats,
    chi2: Floats,
    terms: Floats,
) -> None:
    """Improve each band's (parameters, starts) in place, and leave the best first."""
    x = scratch(MAX_PARAMETERS)
    for index in range(len(starts)):
        points = slice(offsets[index], offsets[index + 1])
        band = Band(data.time[points], data.flux[points], data.weight[points])
        box = Box(boxes.lower[index], boxes.upper[index], boxes.step[index], boxes.kind)
        trials = starts[index]
        for number in range(len(rounds)):
            n_starts, steps = rounds[number, 0], rounds[number, 1]
            for first in range(0, n_starts, WIDTH):
                for i in range(len(trials)):
                    x[i] = load(trials[i], first)
                if number == 0:
                    _match_brightness(model, band, box, x, rows(terms))
                store(chi2[index], first, _descend(model, band, box, x, rows(terms), steps))
                for i in range(len(trials)):
                    store(trials[i], first, x[i])
            n_kept = rounds[number + 1, 0] if number + 1 < len(rounds) else 1
            _best_first(trials, chi2[index, :n_starts], n_kept)


@kernel
def _best_first(trials: Floats, chi2: Floats, places: int) -> None:
    """Bring the starts of least chi2 to the first places."""
    for place in range(places):
        best = place
        for other in range(place + 1, len(chi2)):
            if chi2[other] < chi2[best]:
                best = other
        chi2[place], chi2[best] = chi2[best], chi2[place]
        for i in range(len(trials)):
            trials[i, place], trials[i, best] = trials[i, best], trials[i, place]
