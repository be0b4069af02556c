"""The covariance of an object's points, and chi2 under it.

The covariance is diagonal, plus one term in each band for the colour dispersion, so it is never formed.
"""

import math

from sncat.arrays import Floats
from sncat.fitting.compiling import inlined, kernel
from sncat.fitting.salt.flux import FLUX_ONLY, evaluate
from sncat.fitting.salt.state import (
    DATA,
    MEAN,
    MODEL_ERRORS,
    MODEL_VARIANCE,
    PARAMETERS,
    PRECISION,
    SCATTER,
    SHARED,
    T0,
    VARIANCE,
    WEIGHT,
    X0,
    C,
    Point,
    Solution,
    Work,
    Z,
)
from sncat.fitting.salt.tables import Tables
from sncat.fitting.simd.lanes import WIDTH, any_of, full, log, read, scratch, sqrt, total, write

_SIDE = DATA + 1
_SQUARE = _SIDE * _SIDE


@kernel
def reweight(work: Work, x0: float) -> None:
    """Set the covariance to that of the last point evaluated, with this x0."""
    if not work.current[MODEL_ERRORS]:
        return
    points = work.points
    for i in range(0, work.starts[-1], WIDTH):
        weight = 1.0 / sqrt(read(points, (VARIANCE, i)) + x0 * x0 * read(points, (MODEL_VARIANCE, i)))
        write(points, (WEIGHT, i), weight)
        write(points, (SHARED, i), x0 * read(points, (SCATTER, i)) * weight)


@inlined
def _correlate(work: Work, first: int, last: int) -> None:
    """Fill `work.gram` for the parameters from `first` to `last` and the DATA, with Woodbury's identity.

    The loops over `size` have constant lengths, so the compiler unrolls them and keeps the sums in registers.
    """
    points, rows, gram, size = work.points, work.rows, work.gram, last - first + 2
    white, along, sums = scratch(_SIDE), scratch(_SIDE), scratch(_SQUARE)
    for one in range(size):
        for other in range(size):
            sums[one * _SIDE + other] = full(0.0)
    for band in range(len(work.curves)):
        length = full(0.0)
        for one in range(size):
            along[one] = full(0.0)
        for i in range(work.starts[band], work.starts[band + 1], WIDTH):
            weight, shared = read(points, (WEIGHT, i)), read(points, (SHARED, i))
            length += shared * shared
            for one in range(size):
                white[one] = weight * read(rows, (first + one if one < size - 1 else DATA, i))
                along[one] += shared * white[one]
            for one in range(size):
                for other in range(size):
                    if other <= one:
                        sums[one * _SIDE + other] += white[one] * white[other]
        if work.current[MODEL_ERRORS]:
            share = 1 / (WIDTH * (1 + total(length)))  # each lane takes an equal part
            for one in range(size):
                along[one] = full(total(along[one]))
            for one in range(size):
                for other in range(size):
                    if other <= one:
                        sums[one * _SIDE + other] -= share * along[one] * along[other]
    for one in range(size):
        for other in range(size):
            if other <= one:
                row, column = (
                    first + one if one < size - 1 else DATA,
                    first + other if other < size - 1 else DATA,
                )
                gram[row, column] = total(sums[one * _SIDE + other])


@kernel
def correlate(work: Work, first: int) -> None:
    """Fill `work.gram` for the DATA and the parameters from `first`, which is Z or T0."""
    if first == Z:
        _correlate(work, Z, C)
    else:
        _correlate(work, T0, C)


@kernel
def correlate_flux(work: Work) -> None:
    """Fill `work.gram` for the DATA and X0 alone, which is all that chi2 needs."""
    _correlate(work, X0, X0)


@kernel
def chi2_at(gram: Floats, x0: float) -> float:
    return gram[DATA, DATA] - x0 * (2 * gram[DATA, X0] - x0 * gram[X0, X0])


@kernel
def penalty_at(prior: Floats, point: Point) -> float:
    total = 0.0
    for k in range(PARAMETERS):
        total += prior[PRECISION, k] * (point[k] - prior[MEAN, k]) ** 2
    return total


@kernel
def log_det(work: Work) -> float:
    """Return ln det of the covariance, less that of the data's errors alone."""
    if not work.current[MODEL_ERRORS]:
        return 0.0
    points, logs, product, bands = work.points, 0.0, full(1.0), 1.0
    for band in range(len(work.curves)):
        length = full(0.0)
        for i in range(work.starts[band], work.starts[band + 1], WIDTH):
            weight, shared = read(points, (WEIGHT, i)), read(points, (SHARED, i))
            length += shared * shared
            product *= read(points, (VARIANCE, i)) * weight * weight
            if any_of(product < 1e-200):
                logs, product = logs + total(log(product)), full(1.0)
        bands *= 1 + total(length)
    return math.log(bands) - logs - total(log(product))


@kernel
def score_evaluated(work: Work, point: Point) -> Solution:
    """Score the last point evaluated under its own covariance."""
    reweight(work, point.x0)
    correlate_flux(work)
    return Solution(
        point, max(chi2_at(work.gram, point.x0), 0.0), penalty_at(work.prior, point), log_det(work)
    )


@kernel
def score(tables: Tables, work: Work, point: Point) -> Solution:
    """Score any point under its own covariance."""
    evaluate(tables, work, point, FLUX_ONLY)
    return score_evaluated(work, point)
