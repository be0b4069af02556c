"""A fit's settings, and what they mean for each object."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sncat.arrays import Bools, Floats
from sncat.curves import Curves
from sncat.fitting.bandpass import Bandpass
from sncat.fitting.dust import Dust
from sncat.fitting.events import around_event, compilable, time_range
from sncat.fitting.salt.objects import Windows
from sncat.fitting.salt.state import LOWER, MEAN, PARAMETERS, PRECISION, T0, UPPER, Point, Targets, Z
from sncat.fitting.salt.surfaces import SaltModel
from sncat.fitting.salt.tables import MAX_REDSHIFT, build_tables, mean_wavelength

Pair = tuple[float, float]

BOUNDS = {"z": (0.01, 1.5), "x0": (0.0, 10.0), "x1": (-5.0, 5.0), "c": (-0.6, 1.5)}
T0_MARGIN = (40.0, 20.0)  # days by which the peak may precede the first point, and follow the last
PRIOR_SIGMAS = 5  # the default bounds on z widen to hold this much of a prior
LOWEST_REDSHIFT = 1e-4


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to fit. A bound on t0 counts from the first observation in the event's `window`.

    `priors` maps x1 or c to a Gaussian's mean and standard deviation. The ranges are in the rest frame.
    """

    bounds: Mapping[str, Pair] = field(default_factory=dict)
    priors: Mapping[str, Pair] = field(default_factory=dict)
    model_covariance: bool = True
    quick_scan: bool = False
    dust: Dust = field(default_factory=Dust)
    phase_range: Pair | None = None
    wave_range: Pair | None = None
    window: Pair = (-60.0, 140.0)


class Redshifts(NamedTuple):
    """What is known of each object's redshift. An `error` of 0 fixes it, and infinity frees it.

    Any other error makes a Gaussian prior. An object with a NaN gets a status and no fit.
    `spread` is the uncertainty of a fixed redshift, which the other parameters' errors then include.
    """

    value: Floats
    error: Floats
    spread: Floats | None = None

    @staticmethod
    def fixed(value: Floats) -> "Redshifts":
        return Redshifts(value, np.zeros(len(value)))

    @staticmethod
    def free(count: int) -> "Redshifts":
        return Redshifts(np.zeros(count), np.full(count, np.inf))


class Problem:
    """A model, its bands and the settings, ready for any number of objects. Threads may share it."""

    def __init__(self, model: SaltModel, bands: Sequence[Bandpass], settings: Settings) -> None:
        self.model, self.bands, self.settings = model, bands, settings
        self.tables = build_tables(model, bands, settings.dust)
        self._mean_waves = np.array([mean_wavelength(band) for band in bands])

    def windows(self, *, is_fixed: bool) -> Windows:
        """Return the rule for points. Only a fixed redshift drops, unasked, what the model does not cover."""
        settings, surface = self.settings, self.model.m0
        phases = surface.phase[[0, -1]] if is_fixed else (-math.inf, math.inf)
        first, last = settings.phase_range or phases
        shortest, longest = settings.wave_range or (self.model.trusted_waves if is_fixed else (0, math.inf))
        lowest, highest = self._mean_waves / longest, self._mean_waves / max(shortest, 1)
        if is_fixed:
            blue, red = np.array([band.wavelength[[0, -1]] for band in self.bands]).T
            lowest, highest = (
                np.maximum(lowest, red / surface.wave[-1]),
                np.minimum(highest, blue / surface.wave[0]),
            )
        return Windows(float(first), float(last), np.column_stack([lowest, highest]) - 1)

    def targets(self, curves: Curves, mwebv: Floats, redshifts: Redshifts) -> Targets:
        """Return each object's event and prior. The bounds on z are NaN where it has no usable redshift."""
        curves = around_event(curves, self.settings.window)
        priors = np.zeros((len(mwebv), 4, PARAMETERS))
        for name, bounds in {**BOUNDS, **self.settings.bounds}.items():
            priors[:, [LOWER, UPPER], Point._fields.index(name)] = bounds
        for name, (mean, sigma) in self.settings.priors.items():
            priors[:, [MEAN, PRECISION], Point._fields.index(name)] = mean, sigma**-2

        first, last = time_range(curves)
        if "t0" in self.settings.bounds:
            priors[:, [LOWER, UPPER], T0] += first[:, None]
        else:
            priors[:, LOWER, T0], priors[:, UPPER, T0] = first - T0_MARGIN[0], last + T0_MARGIN[1]

        (value, error, _), z = redshifts, priors[:, :, Z]
        has_prior = (error > 0) & (error < np.inf)
        z[has_prior, MEAN], z[has_prior, PRECISION] = (
            value[has_prior],
            np.maximum(error[has_prior], 1e-6) ** -2,
        )
        if "z" not in self.settings.bounds:
            low, high = (value[has_prior] + side * PRIOR_SIGMAS * error[has_prior] for side in (-1, 1))
            z[has_prior, LOWER] = low.clip(LOWEST_REDSHIFT, BOUNDS["z"][0])
            z[has_prior, UPPER] = high.clip(BOUNDS["z"][1], MAX_REDSHIFT)
        z[error == 0, LOWER] = z[error == 0, UPPER] = value[error == 0]
        z[~is_usable(redshifts) | np.isnan(first), LOWER] = np.nan
        return Targets(compilable(curves), np.nan_to_num(mwebv), priors)


def is_usable(redshifts: Redshifts) -> Bools:
    """Return which objects can be fitted with what is known of their redshift."""
    value, error, _ = redshifts
    return (error >= 0) & (value <= MAX_REDSHIFT) & np.where(error == 0, value > 0, np.isfinite(value))
