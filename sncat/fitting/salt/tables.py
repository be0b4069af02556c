"""A model integrated over each band, once, on a grid of redshift and phase.

Colour and dust multiply the spectrum by a smooth function of wavelength. Across one band that function is
close to the polynomial through its values at `NODES` wavelengths, so the band's flux is a weighted sum of
`NODES` integrals that depend on neither.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sncat.arrays import Floats, Singles
from sncat.curves import ZERO_POINT
from sncat.fitting.bandpass import Bandpass
from sncat.fitting.dust import Dust
from sncat.fitting.salt.surfaces import FLUX_UNIT, SaltModel, Surface
from sncat.fitting.simd.aligned import padded, zeros

MAX_REDSHIFT = 4.0
LOG_STEP = 0.005  # of the redshift grid, in ln(1 + z); the grid starts one step below z = 0
NODES = 7
# Where each thing starts among the curves of `Tables.curves`. M0 and M1 each hold the nodes' integrals, then
# their sum, which has neither colour nor dust. The error maps follow.
M0, M1 = 0, NODES + 1
V00, V01, V11, ERROR_SCALE, CURVES = range(2 * NODES + 2, 2 * NODES + 7)
PLAIN = NODES
DISPERSION = NODES  # the column of `Tables.colours` after the nodes' colour law

_REDSHIFTS = int(np.log1p(MAX_REDSHIFT) / LOG_STEP) + 5
_FINE = 5  # spectra are sampled this many times in each LOG_STEP
_AB_F_LAMBDA = 3631e-23 * 2.99792458e18  # an AB source of magnitude 0, times wavelength squared
_PER_MAGNITUDE = -0.4 * np.log(10)


class Axis(NamedTuple):
    """Evenly spaced phases, in rest-frame days."""

    first: float
    last: float
    per_day: float


class Tables(NamedTuple):
    """What the compiled code knows of a model and a list of bands.

    A curve has an empty cell, then a cell for each phase, then padding.
    """

    curves: Singles  # (band, redshift, CURVES, cells): band means of the rest-frame spectra, and error maps
    colours: Floats  # (band, redshift, NODES + 1): d ln(flux) / dc at each node, then DISPERSION
    dust: Floats  # (band, NODES + 1): d ln(flux) / d E(B-V) at each node, then 0
    scale: Floats  # (band): from a band mean to a flux
    phases: Axis
    error_phases: Axis
    has_relative_errors: bool


class _Quadrature(NamedTuple):
    """A band's weights on the spectral grid, whose point k lies at ln(wavelength) = k LOG_STEP / _FINE."""

    first: int
    weights: Floats  # (NODES, points); they sum to 1
    nodes: Floats
    scale: float


def mean_wavelength(band: Bandpass) -> float:
    """Return the mean of the transmission curve, at which SALT reads its error maps."""
    wave, transmission = _sampled(band)
    return float(np.average(wave, weights=transmission))


def build_tables(model: SaltModel, bands: Sequence[Bandpass], dust: Dust) -> Tables:
    """Integrate a model over the bands, for Milky Way dust of one law."""
    phases, error_phases = len(model.m0.phase), len(model.v00.phase)
    stretch = np.exp(LOG_STEP * (np.arange(_REDSHIFTS) - 1))
    rules = [_quadrature(band) for band in bands]
    lowest = min(rule.first for rule in rules) - _FINE * _REDSHIFTS
    highest = max(rule.first + rule.weights.shape[1] for rule in rules) + _FINE
    wave = np.exp(np.arange(lowest, highest) * LOG_STEP / _FINE)
    spectra = np.hstack([_extended(model.m0, wave), _extended(model.m1, wave)])

    curves = zeros(len(bands), _REDSHIFTS, CURVES, padded(max(phases, error_phases) + 1), dtype=np.float32)
    colours = np.zeros((len(bands), _REDSHIFTS, NODES + 1))
    for index, (band, rule) in enumerate(zip(bands, rules, strict=True)):
        # On a logarithmic grid a redshift is a shift.
        windows = sliding_window_view(spectra, rule.weights.shape[1], axis=0).transpose(0, 2, 1)
        means = rule.weights @ windows[rule.first - lowest + _FINE :: -_FINE][:_REDSHIFTS]
        means = np.concatenate([means, means.sum(axis=1, keepdims=True)], axis=1)
        curves[index, :, M0:M1, 1 : phases + 1] = means[..., :phases]
        curves[index, :, M1:V00, 1 : phases + 1] = means[..., phases:]
        rest = mean_wavelength(band) / stretch
        for place, surface in enumerate((model.v00, model.v01, model.v11, model.error_scale), V00):
            curves[index, :, place, 1 : error_phases + 1] = _at(surface, rest) if surface else 0
        colours[index, :, :NODES] = _PER_MAGNITUDE * model.colour_law(rule.nodes / stretch[:, None])
        colours[index, :, DISPERSION] = model.colour_dispersion(rest)
    return Tables(
        curves=curves,
        colours=colours,
        dust=np.pad(
            _PER_MAGNITUDE * dust.magnitudes(np.array([rule.nodes for rule in rules])), ((0, 0), (0, 1))
        ),
        scale=np.array([rule.scale for rule in rules]),
        phases=_axis(model.m0.phase),
        error_phases=_axis(model.v00.phase),
        has_relative_errors=model.error_scale is not None,
    )


def _axis(phase: Floats) -> Axis:
    return Axis(float(phase[0]), float(phase[-1]), float((len(phase) - 1) / (phase[-1] - phase[0])))


def _sampled(band: Bandpass) -> tuple[Floats, Floats]:
    edges = np.linspace(band.wavelength[0], band.wavelength[-1], 4001)
    wave = (edges[1:] + edges[:-1]) / 2
    return wave, np.interp(wave, band.wavelength, band.transmission)


def _quadrature(band: Bandpass) -> _Quadrature:
    wave, transmission = _sampled(band)
    photons = wave * transmission
    share = photons / photons.sum()
    nodes = _gauss_nodes(wave, share)
    position = np.log(wave) * _FINE / LOG_STEP
    first = int(position[0])
    cell, fraction = np.divmod(position - first, 1)
    cell, size = cell.astype(int), int(cell[-1]) + 2
    weights = np.zeros((NODES, size))
    for index, node in enumerate(nodes):
        others = np.delete(nodes, index)[:, None]
        part = share * np.prod((wave - others) / (node - others), axis=0)
        weights[index] = np.bincount(cell, part * (1 - fraction), size) + np.bincount(
            cell + 1, part * fraction, size
        )
    reference = _AB_F_LAMBDA * np.sum(share / wave**2)
    return _Quadrature(
        first, weights, nodes, FLUX_UNIT / reference * 10 ** (0.4 * (ZERO_POINT + band.offset))
    )


def _gauss_nodes(wave: Floats, share: Floats) -> Floats:
    """Return the nodes of Gaussian quadrature under these weights, which lie where the band transmits."""
    centred = (wave - wave.mean()) / np.ptp(wave)
    basis, _ = np.linalg.qr(np.sqrt(share)[:, None] * np.vander(centred, NODES, increasing=True))
    return np.linalg.eigvalsh(basis.T @ (wave[:, None] * basis))


def _at(surface: Surface, wave: Floats) -> Floats:
    """Return (wavelength, phase) values as sncosmo does: cubic convolution, straight in the end cells."""
    last = len(surface.wave) - 1
    position = np.interp(wave, surface.wave, np.arange(last + 1))
    cell = np.minimum(position.astype(int), last - 1)
    t = (position - cell)[:, None]
    a, b, c, d = (surface.values.T[(cell + step).clip(0, last)] for step in (-1, 0, 1, 2))
    bend = t * (t - 1) / 2 * ((1 - t) * (a - 2 * b + c) + t * (b - 2 * c + d))
    return b + t * (c - b) + bend * ((cell > 0) & (cell < last - 1))[:, None]


def _extended(surface: Surface, wave: Floats) -> Floats:
    """Return spectra that are dark bluewards of the model, and fall as wavelength^-3 redwards of it."""
    low, high = surface.wave[[0, -1]]
    inside = wave[(wave >= low) & (wave <= high)]
    edge = surface.values[:, surface.wave >= 0.98 * high].mean(axis=1)
    blue = np.zeros((np.count_nonzero(wave < low), len(edge)))
    return np.vstack([blue, _at(surface, inside), np.outer((wave[wave > high] / high) ** -3, edge)])
