"""How far Ia scatter between bands, beyond what their brightness, colour and noise explain."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sncat.arrays import Bools, Floats
from sncat.curves import Curves

LEAST_ERROR = 0.005  # of a band's mean flux
LARGEST_CHI2 = 9.0  # for each band beyond two; an object that is further off counts as if it were here
LARGEST_SCATTER = 2.0  # more is a sign of wrong errors or redshifts, which `measure` should refuse
SURVEY_ERROR = 0.1  # of the squared scatter, from a survey's calibration
PRIOR_ERROR = 0.5  # of the squared scatter, about 1: it holds only where few Ia have three good bands


class BandOffsets(NamedTuple):
    """[object, band]: the fraction by which a band's fluxes exceed the fit, and that fraction's variance.

    `dispersion` and `colour_law` are the model's. A band that was not fitted has an infinite variance.
    """

    offset: Floats
    variance: Floats
    dispersion: Floats
    colour_law: Floats


class Estimate(NamedTuple):
    value: float
    error: float


def band_offsets(curves: Curves, model: Floats, is_fitted: Bools, bands: int) -> tuple[Floats, Floats]:
    """Return `offset` and `variance`, from each point's model flux."""
    count = len(curves.offsets) - 1
    cell = np.repeat(np.arange(count) * bands, np.diff(curves.offsets)) + curves.band
    weight = np.where(is_fitted, model / curves.flux_err**2, 0)
    excess, precision = (
        np.bincount(cell, np.nan_to_num(weight * values), count * bands).reshape(count, bands)
        for values in (curves.flux - model, model)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.nan_to_num(excess / precision), 1 / precision + LEAST_ERROR**2


def excess_scatter(bands: BandOffsets, weight: Floats) -> Estimate:
    """Return the squared scatter, in units of the model's colour dispersion.

    It comes from what a grey shift and the colour law leave of each object's offsets.
    """
    precision = 1 / (bands.variance + bands.dispersion**2)
    design = np.stack([np.ones_like(precision), bands.colour_law], axis=-1)
    weighted = design * precision[..., None]
    curvature = design.mT @ weighted + 1e-6 * np.eye(2)
    # P, the inverse covariance with those two marginalised. With D the dispersions' variances and V the
    # noise, r P D P r has the mean tr(P D P V) + scatter^2 tr(P D P D).
    projector = precision[..., None] * np.eye(precision.shape[1]) - weighted @ np.linalg.solve(
        curvature, weighted.mT
    )
    projected, squares = np.einsum("nab,nb->na", projector, bands.offset), bands.dispersion**2
    chi2, spare = np.sum(projected * bands.offset, axis=1), np.maximum(np.sum(precision > 0, axis=1) - 2, 1)
    observed = np.sum(projected**2 * squares, axis=1) / np.maximum(chi2 / (LARGEST_CHI2 * spare), 1)
    response = np.einsum("nab,nb->na", projector**2, squares)
    noise = np.sum(response * np.where(precision > 0, bands.variance, 0), axis=1)
    information = weight @ np.sum(response * squares, axis=1) + 1e-9
    return Estimate(float(weight @ (observed - noise) / information), float(np.sqrt(2 / information)))


def next_scatter(surveys: Sequence[tuple[Estimate, Estimate, float]]) -> Estimate:
    """Return the scatter to simulate, from each survey's data, its simulation, and that one's scatter.

    The difference of the two cancels what the fit absorbs, and what dust and wrong redshifts add.
    """
    squares = [1.0, *(used**2 + data.value - simulated.value for data, simulated, used in surveys)]
    variances = [data.error**2 + simulated.error**2 + SURVEY_ERROR**2 for data, simulated, _ in surveys]
    weights = 1 / np.array([PRIOR_ERROR**2, *variances])
    square = np.clip(np.average(squares, weights=weights), 0, LARGEST_SCATTER**2)
    return Estimate(float(square**0.5), float((square + weights.sum() ** -0.5) ** 0.5 - square**0.5))
