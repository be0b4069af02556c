"""The tables at one redshift, x1 and c, and between their phases."""

import math
from typing import Any, NamedTuple

from sncat.arrays import Singles
from sncat.fitting.compiling import inlined, kernel
from sncat.fitting.salt.state import (
    BY_C,
    BY_X1,
    CURVES_C,
    CURVES_X1,
    CURVES_Z,
    FLUX,
    MAP_VARIANCE,
    MODEL_ERRORS,
    MWEBV,
    PLAIN_SUM,
    Point,
    Work,
)
from sncat.fitting.salt.tables import CURVES, LOG_STEP, M0, M1, NODES, PLAIN, V00, V01, V11, Axis, Tables
from sncat.fitting.simd.lanes import (
    WIDTH,
    Lanes,
    clip,
    double,
    exp,
    floor,
    lane,
    neighbours,
    read,
    single,
    where,
    write,
)


class Stencil(NamedTuple):
    """The cells of eight phases, and the weights of the four around each, for a value and a slope."""

    cell: Lanes
    value: Any
    slope: Any


@inlined
def _bent(left: Any, right: Any, before: Any, after: Any) -> Any:
    """Return the weights of four cells: a straight line, bent by the second differences at its two ends."""
    return before, left - 2 * before + after, right + before - 2 * after, after


@inlined
def stencil(axis: Axis, phase: Lanes) -> Stencil:
    """Return sncosmo's interpolation at the axis's nearest phases: cubic, but straight in the end cells."""
    cells = int((axis.last - axis.first) * axis.per_day + 0.5)
    position = clip((phase - axis.first) * axis.per_day, 0.0, cells)
    cell = floor(clip(position, 0.0, cells - 1))
    t, bend = single(position - cell), single(where((cell > 0.0) & (cell < cells - 1), 0.5, 0.0))
    s = 1 - t
    value = _bent(s, t, 0 - bend * t * s * s, 0 - bend * t * t * s)
    return Stencil(
        cell, value, _bent(single(-1.0), single(1.0), bend * s * (3 * t - 1), bend * t * (3 * t - 2))
    )


@inlined
def interpolate(curves: Singles, band: int, curve: int, cell: Lanes, weights: Any) -> Lanes:
    """Return one of a band's curves under a stencil's weights."""
    a, b, c, d = neighbours(curves, (band, curve, 0), cell)
    return double(weights[0] * a + weights[1] * b + (weights[2] * c + weights[3] * d))


@kernel
def nearest_tabulated(z: float, within: float) -> float:
    """Return a redshift of the tables, to which a move costs a quarter as much, or z if none is this near."""
    found = math.expm1(int(math.log1p(z) / LOG_STEP + 0.5) * LOG_STEP)
    return found if abs(found - z) < within else z


@kernel
def move_to(tables: Tables, work: Work, z: float) -> None:
    """Interpolate the tables to one redshift, for the bands that the object has."""
    if work.current[CURVES_Z] == z:
        return
    work.current[CURVES_Z], work.current[CURVES_C] = z, math.nan
    position = math.log1p(z) / LOG_STEP
    first = int(position + 1e-9)
    t = position - first
    weights = _bent(1 - t, t, -0.5 * t * (1 - t) * (1 - t), -0.5 * t * t * (1 - t))
    table, curves, needed = tables.curves, work.curves, CURVES if work.current[MODEL_ERRORS] else V00
    for band in range(len(curves)):
        if work.starts[band] == work.starts[band + 1]:
            continue
        colours = 0.0 * read(tables.colours, (band, first, 0))
        for k in range(4):
            colours += weights[k] * read(tables.colours, (band, first + k, 0))
        write(work.colours, (band, 0), colours)
        for cell in range(0, needed * curves.shape[2], WIDTH):  # through one curve after another
            value = weights[1] * read(table, (band, first + 1, 0, cell))
            if t > 1e-9:
                for k in 0, 2, 3:
                    value += weights[k] * read(table, (band, first + k, 0, cell))
            write(curves, (band, 0, cell), value)


@kernel
def fill_light_curves(tables: Tables, work: Work, point: Point) -> None:
    """Fill `work.light_curves` for a point's z, x1 and c."""
    move_to(tables, work, point.z)
    if work.current[CURVES_X1] == point.x1 and work.current[CURVES_C] == point.c:
        return
    work.current[CURVES_X1], work.current[CURVES_C] = point.x1, point.c
    curves, out, x1 = work.curves, work.light_curves, single(point.x1)
    for band in range(len(curves)):
        if work.starts[band] == work.starts[band + 1]:
            continue
        law = read(work.colours, (band, 0))
        tint = tables.scale[band] * exp(point.c * law + work.current[MWEBV] * read(tables.dust, (band, 0)))
        for cell in range(0, curves.shape[2], WIDTH):
            flux = by_x1 = by_c = single(0.0)
            for node in range(NODES):
                m1 = read(curves, (band, M1 + node, cell))
                both = read(curves, (band, M0 + node, cell)) + x1 * m1
                flux += lane(tint, node) * both
                by_x1 += lane(tint, node) * m1
                by_c += lane(tint * law, node) * both
            write(out, (band, FLUX, cell), flux)
            write(out, (band, BY_X1, cell), by_x1)
            write(out, (band, BY_C, cell), by_c)
            m0, m1 = read(curves, (band, M0 + PLAIN, cell)), read(curves, (band, M1 + PLAIN, cell))
            write(out, (band, PLAIN_SUM, cell), m0 + x1 * m1)
            cross = 2 * read(curves, (band, V01, cell)) + x1 * read(curves, (band, V11, cell))
            write(out, (band, MAP_VARIANCE, cell), read(curves, (band, V00, cell)) + x1 * cross)
