"""Random departures from the models, so that a classifier does not learn a few templates by heart."""

import numpy as np
from numpy.random import Generator

from sncat.arrays import Bools, Floats, Ints

# Each pair is for a normal Ia, and for the others.
STRETCH = (0.035, 0.15)  # scatter of ln(time scale)
TILT = (0.08, 0.35)  # of the slope of ln(flux) in ln(wavelength)
WIGGLE = (0.055, 0.11)  # of ln(flux), smooth in phase and wavelength
WIGGLE_WAVES = 4
WIGGLE_SCALES = (0.7, 0.25)  # over which it changes, in arcsinh(phase / 15 days) and ln(wavelength)
ERRORS = 0.2  # of ln(true noise / stated error)
# The share of objects with poor subtractions, the share of their points that are too bright, and by how much.
STRAY_OBJECTS, STRAY_POINTS, STRAY_SIGMAS = 0.1, 0.05, (2.0, 8.0)


def stretches(is_ia: Bools, variety: float, random: Generator) -> Floats:
    """Return the factor by which each supernova is slower than its model."""
    return random.lognormal(0, variety * np.where(is_ia, *STRETCH))


def distortions(
    is_ia: Bools, counts: Ints, phase: Floats, wavelength: Floats, variety: float, random: Generator
) -> Floats:
    """Return a factor for each point, from its rest-frame phase and wavelength. Objects have `counts` points.

    The models are least sure in the ultraviolet and far from the peak, so the wiggle grows there.
    """
    time, colour = np.arcsinh(phase / 15), np.log(wavelength / 5000)
    wiggle = np.zeros(len(phase))
    for _ in range(WIGGLE_WAVES):
        rates = np.repeat(random.standard_normal((2, len(counts))), counts, axis=1)
        shift = np.repeat(random.uniform(0, 2 * np.pi, len(counts)), counts)
        wiggle += np.cos(rates[0] * time / WIGGLE_SCALES[0] + rates[1] * colour / WIGGLE_SCALES[1] + shift)
    wiggle *= np.sqrt(2 / WIGGLE_WAVES) * (
        1 + 0.5 * np.minimum(time**2, 5) + 8 * np.clip(-0.3 - colour, 0, 0.4)
    )
    size = np.where(is_ia, *WIGGLE) * random.exponential(size=len(counts)).clip(max=2.5)
    tilt = random.normal(0, np.where(is_ia, *TILT))
    return np.exp(variety * (np.repeat(size, counts) * wiggle + np.repeat(tilt, counts) * colour))


def unruly(pulls: Floats, counts: Ints, variety: float, random: Generator) -> Floats:
    """Return standard normal noise as real errors leave it: wider or narrower, and with false detections."""
    has_strays = random.random(len(counts)) < variety * STRAY_OBJECTS
    is_stray = np.repeat(has_strays, counts) & (random.random(len(pulls)) < STRAY_POINTS)
    scale = np.repeat(random.lognormal(0, variety * ERRORS, len(counts)), counts)
    return scale * pulls + is_stray * random.uniform(*STRAY_SIGMAS, len(pulls))
