"""Band fluxes, their derivatives and their errors, from the tables."""

import math

import numpy as np

from sncat.arrays import Bools, Floats
from sncat.curves import Curves
from sncat.fitting.compiling import entry_point, inlined, kernel
from sncat.fitting.salt.interpolation import Stencil, fill_light_curves, interpolate, stencil
from sncat.fitting.salt.state import (
    BY_C,
    BY_X1,
    FLUX,
    MAP_VARIANCE,
    MJD,
    MODEL_ERRORS,
    MODEL_VARIANCE,
    PLAIN_SUM,
    SCATTER,
    T0,
    X0,
    X1,
    C,
    Point,
    Targets,
    Work,
    Z,
    load,
    new_work,
    point_from,
)
from sncat.fitting.salt.tables import DISPERSION, ERROR_SCALE, M0, MAX_REDSHIFT, PLAIN, Axis, Tables
from sncat.fitting.simd.lanes import WIDTH, Lanes, any_of, clip, exp, read, where, write
from sncat.fitting.simd.references import by_reference

TAIL_RATE = 0.025 * 0.4 * math.log(10)  # after its last phase the model fades by 0.025 mag a day
TAIL_ERROR = 0.01  # relative error that each day after the model's last phase adds
# sncosmo's and snfit's values where an error map, or the model itself, is negative.
NEGATIVE_VARIANCE, NEGATIVE_FLUX = 1e-4, 1e4
Z_STEP = 2e-4  # for the derivative in redshift
FLUX_ONLY, WITH_SLOPES = False, True


@inlined
def _height(axis: Axis, phase: Lanes, shrink: float) -> Lanes:
    """Return the factor from a light curve at its nearest phase to the flux."""
    height = where(phase < axis.first, 0.0, shrink)
    if any_of(phase > axis.last):
        height *= exp(TAIL_RATE * clip(axis.last - phase, -math.inf, 0.0))
    return height


@inlined
def _relative_variance(tables: Tables, work: Work, band: int, phase: Lanes, at: Stencil) -> Lanes:
    cell, weights, _ = stencil(tables.error_phases, phase)
    variance = interpolate(work.light_curves, band, MAP_VARIANCE, cell, weights)
    variance = where(variance < 0.0, NEGATIVE_VARIANCE, variance)
    if tables.has_relative_errors:
        m0 = interpolate(work.curves, band, M0 + PLAIN, at.cell, at.value)
        scale = m0 * interpolate(work.curves, band, ERROR_SCALE, cell, weights)
        variance *= scale * scale
    mean = interpolate(work.light_curves, band, PLAIN_SUM, at.cell, at.value)
    tail = TAIL_ERROR * clip(phase - tables.phases.last, 0.0, math.inf)
    return where(mean > 0.0, variance / (mean * mean) + tail * tail, NEGATIVE_FLUX)


@kernel
def evaluate(tables: Tables, work: Work, point: Point, with_slopes: bool) -> None:
    """Fill the current object's row X0 and the model's errors, and `with_slopes` rows T0, X1 and C."""
    fill_light_curves(tables, work, point)
    axis, curves, points, rows = tables.phases, work.light_curves, work.points, work.rows
    shrink = 1 / (1 + point.z)
    for band in range(len(curves)):
        for i in range(work.starts[band], work.starts[band + 1], WIDTH):
            phase = (read(points, (MJD, i)) - point.t0) * shrink
            height, at = _height(axis, phase, shrink), stencil(axis, phase)
            flux = height * interpolate(curves, band, FLUX, at.cell, at.value)
            if with_slopes:
                rate = axis.per_day * height * interpolate(curves, band, FLUX, at.cell, at.slope)
                write(rows, (T0, i), -shrink * where(phase > axis.last, -TAIL_RATE * flux, rate))
                write(rows, (X1, i), height * interpolate(curves, band, BY_X1, at.cell, at.value))
                write(rows, (C, i), height * interpolate(curves, band, BY_C, at.cell, at.value))
            write(rows, (X0, i), flux)
            if work.current[MODEL_ERRORS]:
                write(
                    points,
                    (MODEL_VARIANCE, i),
                    flux * flux * _relative_variance(tables, work, band, phase, at),
                )
                write(points, (SCATTER, i), flux * work.colours[band, DISPERSION])


@kernel
def differentiate_z(tables: Tables, work: Work, point: Point) -> None:
    """Fill row Z for `point`, which must be the last one evaluated."""
    fill_light_curves(tables, work, Point(point.z + Z_STEP, point.t0, point.x0, point.x1, point.c))
    axis, shrink = tables.phases, 1 / (1 + point.z + Z_STEP)
    for band in range(len(work.curves)):
        for i in range(work.starts[band], work.starts[band + 1], WIDTH):
            phase = (read(work.points, (MJD, i)) - point.t0) * shrink
            cell, weights, _ = stencil(axis, phase)
            flux = _height(axis, phase, shrink) * interpolate(work.light_curves, band, FLUX, cell, weights)
            write(work.rows, (Z, i), (flux - read(work.rows, (X0, i))) * (1 / Z_STEP))


@entry_point
def _fill(
    tables: Tables, work: Work, targets: Targets, is_used: Bools, parameters: Floats, flux: Floats
) -> None:
    tables, work, targets = by_reference(tables), by_reference(work), by_reference(targets)
    for index in range(len(parameters)):
        load(work, targets, index, is_used)
        evaluate(tables, work, point_from(parameters[index]), FLUX_ONLY)
        for i in range(work.starts[-1]):
            if work.origins[i] >= 0:
                flux[work.origins[i]] = parameters[index, X0] * work.rows[X0, i]


def band_fluxes(tables: Tables, curves: Curves, parameters: Floats, mwebv: Floats) -> Floats:
    """Return the model's flux at each time and band of `curves`, whose own fluxes are not read.

    `parameters` has a row (z, t0, x0, x1, c) for each object, and `mwebv` a value.
    """
    parameters, counts = np.array(parameters, dtype=np.float64, order="C"), np.diff(curves.offsets)
    if parameters.shape != (len(counts), 5) or len(mwebv) != len(counts):
        raise ValueError("each object needs five parameters and an E(B-V)")
    if not (
        np.isfinite(parameters).all() and np.all((parameters[:, Z] >= 0) & (parameters[:, Z] <= MAX_REDSHIFT))
    ):
        raise ValueError(f"parameters must be finite, with redshifts from 0 to {MAX_REDSHIFT:g}")
    band, flux = np.array(curves.band, dtype=np.int64), np.zeros(len(curves.mjd))
    if np.any((band < 0) | (band >= len(tables.scale))):
        raise ValueError("a band is not in the tables")
    blank = Curves(np.array(curves.offsets, np.int64), np.array(curves.mjd, np.float64), band, flux, flux)
    work = new_work(tables, counts.max(initial=0), model_errors=False)
    targets = Targets(blank, np.array(mwebv, dtype=np.float64), np.zeros((len(counts), *work.prior.shape)))
    _fill(tables, work, targets, np.ones(len(flux), bool), parameters, flux)
    return flux
