"""The global minimum: at one redshift, and over a scan of redshifts, which also gives p(z).

A scan is an array with a row for each redshift tried, in rising order: the best point there, then the
columns from COST on.
"""

import math

import numpy as np

from sncat.arrays import Floats
from sncat.fitting.compiling import inlined, kernel
from sncat.fitting.salt.flux import TAIL_RATE
from sncat.fitting.salt.interpolation import move_to, nearest_tabulated
from sncat.fitting.salt.laplace import marginalise
from sncat.fitting.salt.solver import ROUGH, descend, polish, settle
from sncat.fitting.salt.state import (
    DATA,
    LOWER,
    MATCH_WEIGHT,
    MEAN,
    MJD,
    MODEL_ERRORS,
    PARAMETERS,
    POINTS,
    PRECISION,
    QUICK_SCAN,
    T0,
    UPPER,
    VARIANCE,
    Point,
    Solution,
    Work,
    Z,
    cost,
    point_from,
    put,
)
from sncat.fitting.salt.tables import M0, MAX_REDSHIFT, PLAIN, Tables
from sncat.fitting.simd.lanes import WIDTH, clip, double, full, neighbours, read, total, where

SCAN_DAYS = 4.0  # rest-frame spacing of the trial peaks
MAX_TRIALS = 400
PEAK_SHARE = 0.7  # a trial peak that explains this share of what the best does is worth a descent
STRETCHES = (-3.0, 3.0)  # further starts in x1
COST, LOG_MASS, X1_MEAN, C_MEAN, COLUMNS = range(PARAMETERS, PARAMETERS + 5)

SPACING = 0.025  # of the first pass, in ln(1 + z)
NUDGE = 0.25  # a new row moves to a redshift of the tables by up to this share of the room beside it
FRESH_EVERY = 6  # rows between searches that do not start from the row before
MODES = 4  # the most minima that are polished
MODE_DEPTH = 12.0  # how far above the best row a minimum between rows may seem
STEEP = 20.0  # a rise to the next row that leaves room for another narrow minimum
SETTLED_DEPTH = 25.0  # how far above the best a row may seem, and yet hide a deeper minimum
FINEST = 1e-6  # of the spacing between rows, which are stored in single precision
REFINEMENTS = 30
ROUGHNESS = 0.04  # the share of p(z) that the trapezium rule may miss in one interval
MAX_ROWS = int(math.log1p(MAX_REDSHIFT) / SPACING) + 5 + 2 * MODES + REFINEMENTS  # the last few are scratch


@kernel
def no_solution() -> Solution:
    """Return a solution that any other beats."""
    return Solution(Point(0.0, 0.0, 0.0, 0.0, 0.0), math.inf, 0.0, 0.0)


@inlined
def _match(tables: Tables, work: Work, z: float, t0: float) -> float:
    """Return the chi2 that the mean template removes if it peaks at t0, with a free height in each band."""
    axis, points, shrink, removed = tables.phases, work.points, 1 / (1 + z), 0.0
    for band in range(len(work.curves)):
        overlap = norm = full(0.0)
        for i in range(work.starts[band], work.starts[band + 1], WIDTH):
            phase = (read(points, (MJD, i)) - t0) * shrink
            nearest = (clip(phase, axis.first, axis.last) - axis.first) * axis.per_day + 0.5
            height = double(neighbours(work.curves, (band, M0 + PLAIN, 0), nearest)[1])
            height *= where(
                phase > axis.first, clip(1 - 0.6 * TAIL_RATE * (phase - axis.last), 0.0, 1.0), 0.0
            )
            weighted = height * read(points, (MATCH_WEIGHT, i))
            overlap += weighted * read(work.rows, (DATA, i))
            norm += weighted * height
        removed += max(total(overlap), 0.0) ** 2 / (total(norm) + 1e-300)
    return removed


@kernel
def _likely_peaks(tables: Tables, work: Work, z: float) -> tuple[float, float, float]:
    """Return up to three times at which the template matches well, best first. The rest are NaN."""
    move_to(tables, work, z)
    points, low, high = work.points, work.prior[LOWER, T0], work.prior[UPPER, T0]
    for i in range(work.starts[-1]):
        points[MATCH_WEIGHT, i] = 1 / (points[VARIANCE, i] + (0.1 * work.rows[DATA, i]) ** 2)
    trials = min(int((high - low) / (SCAN_DAYS * (1 + z))) + 1, MAX_TRIALS)
    spacing = (high - low) / trials
    best = second = third = (-1.0, np.nan)
    earlier = current = -1.0
    for trial in range(trials + 2):
        later = _match(tables, work, z, low + trial * spacing) if trial <= trials else -1.0
        if earlier < current >= later:
            shift = (
                0.5 * (later - earlier) / (2 * current - earlier - later) if min(earlier, later) >= 0 else 0.0
            )
            peak = (current, low + (trial - 1 + shift) * spacing)
            if current > best[0]:
                best, second, third = peak, best, second
            elif current > second[0]:
                second, third = peak, second
            elif current > third[0]:
                third = peak
        earlier, current = current, later
    enough = PEAK_SHARE * best[0] - 4
    return best[1], second[1] if second[0] > enough else np.nan, third[1] if third[0] > enough else np.nan


@kernel
def _is_unique(work: Work, solution: Solution) -> bool:
    """Return whether a fit is good and was seen on both sides of its peak, which leaves no other minimum."""
    point, before, after = solution.point, 0, 0
    for i in range(work.starts[-1]):
        phase = (work.points[MJD, i] - point.t0) / (1 + point.z)
        before += -15 < phase < -3
        after += 5 < phase < 30
    return min(before, after) >= 3 and abs(point.x1) < 3 and solution.chi2 < 2 * work.current[POINTS]


@kernel
def search(tables: Tables, work: Work, z: float) -> Solution:
    """Return the best of the rough minima that descents from likely peaks reach."""
    best = no_solution()
    for t0 in _likely_peaks(tables, work, z):
        if not math.isnan(t0):
            found = descend(tables, work, Point(z, t0, 0.0, 0.0, 0.0), False, ROUGH)
            best = found if cost(found) < cost(best) else best
    if cost(best) < math.inf and not _is_unique(work, best):
        _, t0, x0, x1, c = best.point
        for stretch in STRETCHES:
            if abs(stretch - x1) > 1.5:
                found = descend(tables, work, Point(z, t0, x0, stretch, c), False, ROUGH)
                best = found if cost(found) < cost(best) else best
    return best


@kernel
def _try(tables: Tables, work: Work, row: Floats, start: Point) -> bool:
    """Descend at a row's redshift from another point, and keep the result if it is better."""
    point = Point(row[Z], start.t0, start.x0, start.x1, start.c)
    found = descend(tables, work, point, False, ROUGH)
    if not cost(found) < row[COST]:
        return False
    is_news = cost(found) < row[COST] - 1
    put(row, found.point)
    row[COST] = cost(found)
    row[LOG_MASS], row[X1_MEAN], row[C_MEAN] = marginalise(work, found)
    return is_news


@kernel
def _insert(scan: Floats, count: int, z: float) -> int:
    """Make an empty row for a redshift among the first `count`, and return its place."""
    place = count
    while place > 0 and scan[place - 1, Z] > z:
        for column in range(COLUMNS):
            scan[place, column] = scan[place - 1, column]
        place -= 1
    for column in range(COLUMNS):
        scan[place, column] = 0.0
    scan[place, Z], scan[place, COST], scan[place, LOG_MASS] = z, math.inf, -math.inf
    return place


@kernel
def _row_for(scan: Floats, count: int, z: float) -> tuple[int, int]:
    """Return the place of a redshift's row, which is made if need be, and the new number of rows."""
    for place in range(count):
        if abs(scan[place, Z] - z) < FINEST:
            return place, count
    return _insert(scan, count, z), count + 1


@kernel
def _sweep(tables: Tables, work: Work, scan: Floats) -> int:
    """Fill an even grid of redshifts, following each good solution up and down. Return the rows used."""
    prior = work.prior
    low, high = prior[LOWER, Z], prior[UPPER, Z]
    span = math.log((1 + high) / (1 + low))
    count = max(int(span / SPACING) + 2, 3)
    for place in range(count):
        z = min(low + (1 + low) * math.expm1(span * place / (count - 1)), high)
        _insert(scan, place, nearest_tabulated(z, NUDGE * min(z - low, high - z)))
    anchor = 0
    if prior[PRECISION, Z] > 0:
        anchor, count = _row_for(scan, count, min(max(prior[MEAN, Z], low), high))

    least = math.inf
    for direction in (1, -1):
        place = anchor if direction == 1 else anchor - 1
        while 0 <= place < count:
            row = scan[place]
            if prior[PRECISION, Z] * (row[Z] - prior[MEAN, Z]) ** 2 > least + 30:
                break  # the prior alone rules out the rest
            if place != anchor:
                _try(tables, work, row, point_from(scan[place - direction]))
            if (place - anchor) % FRESH_EVERY == 0:
                fresh, back = search(tables, work, row[Z]), place
                if cost(fresh) < row[COST] - 1 and _try(tables, work, row, fresh.point):
                    while 0 <= back - direction < count and place != anchor:
                        if not _try(tables, work, scan[back - direction], point_from(scan[back])):
                            break
                        back -= direction
            least = min(least, row[COST])
            place += direction
    return count


@kernel
def _refine(tables: Tables, work: Work, scan: Floats, count: int) -> int:
    """Halve the intervals across which p(z) changes most, until the trapezoid rule can be trusted."""
    for _ in range(REFINEMENTS):
        peak = -math.inf
        for place in range(count):
            peak = max(peak, scan[place, LOG_MASS])
        total, doubt, worst, left = 0.0, 0.0, 0, math.exp(scan[0, LOG_MASS] - peak)
        for place in range(1, count):
            right, width = math.exp(scan[place, LOG_MASS] - peak), scan[place, Z] - scan[place - 1, Z]
            total += 0.5 * width * (left + right)
            if width * abs(right - left) > doubt and width > 2 * FINEST:
                doubt, worst = width * abs(right - left), place
            left = right
        if not doubt > ROUGHNESS * total:
            break
        low, high = scan[worst - 1, Z], scan[worst, Z]
        place = _insert(scan, count, nearest_tabulated(0.5 * (low + high), NUDGE * 0.5 * (high - low)))
        count += 1
        better = place - 1 if scan[place - 1, COST] < scan[place + 1, COST] else place + 1
        _try(tables, work, scan[place], point_from(scan[better]))
    return count


@kernel
def _next_minimum(scan: Floats, count: int, above: float) -> int:
    """Return the lowest local minimum whose cost exceeds `above`, or -1."""
    found = -1
    for place in range(count):
        here = scan[place, COST]
        is_minimum = here <= min(scan[max(place - 1, 0), COST], scan[min(place + 1, count - 1), COST])
        if is_minimum and above < here < (scan[found, COST] if found >= 0 else math.inf):
            found = place
    return found


@kernel
def _polish_around(tables: Tables, work: Work, scan: Floats, place: int) -> Solution:
    """Polish a row. A good fit to bright data has minima closer than the rows, so try its neighbours too."""
    best = polish(tables, work, point_from(scan[place]))
    for other in place - 1, place + 1:
        if (
            0 <= other < len(scan)
            and cost(best) + STEEP < scan[other, COST] < math.inf
            and best.chi2 < 3 * work.current[POINTS]
        ):
            found = polish(tables, work, point_from(scan[other]))
            best = found if cost(found) < cost(best) else best
    return best


@kernel
def _deepest(tables: Tables, work: Work, scan: Floats, best: Solution) -> Solution:
    """Return a deeper minimum if one lies where the model is most certain, to which descents are blind."""
    rival = no_solution()
    for row in scan:
        if row[COST] < cost(best) + SETTLED_DEPTH:
            found = settle(tables, work, point_from(row))
            rival = found if cost(found) < cost(rival) else rival
    if cost(rival) < cost(best) + 1:
        rival = polish(tables, work, rival.point)
    return rival if cost(rival) < cost(best) else best


@kernel
def scan_redshifts(tables: Tables, work: Work, scan: Floats) -> tuple[Solution, int]:
    """Return the best solution at any redshift, and the number of rows of `scan` that were filled."""
    count = _sweep(tables, work, scan)
    best, above, modes = no_solution(), -math.inf, 0
    for _ in range(MODES):
        place = _next_minimum(scan, count, above)
        if place < 0 or scan[place, COST] > 1.03 * cost(best) + MODE_DEPTH:
            break
        above, modes = scan[place, COST], modes + 1
        found = _polish_around(tables, work, scan[:count], place)
        best = found if cost(found) < cost(best) else best
        put(scan[-1 - modes], found.point)
    if work.current[MODEL_ERRORS] and work.prior[PRECISION, Z] == 0 and not work.current[QUICK_SCAN]:
        best = _deepest(tables, work, scan[:count], best)
    for mode in range(1, modes + 1):
        place, count = _row_for(scan, count, scan[-1 - mode, Z])
        _try(tables, work, scan[place], point_from(scan[-1 - mode]))
    return best, _refine(tables, work, scan, count)
