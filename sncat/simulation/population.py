"""Which supernovae explode: their rates, redshifts, shapes and brightness."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.integrate import cumulative_trapezoid

from sncat.arrays import Floats, Ints
from sncat.cosmology.distances import HUBBLE_DISTANCE, Cosmology, comoving_distance
from sncat.errors import SncatError
from sncat.simulation.ia import MASS_STEP_AT, IaDraws, IaPopulation, Pair, two_sided
from sncat.simulation.templates import KINDS, Template

IA = 0  # the index of the Ia model; the templates follow it

CC_SIGMAS = 2.5  # where the other types' luminosity functions end
HOST_LOGMASS_SIGMA = 0.8
# The luminosity functions in `KINDS` give a sample limited by brightness too many IIn and too few other
# type II, beside ZTF's Bright Transient Survey. These factors mend that.
SEEN_BY_BRIGHTNESS = {"IIP": 2.0, "IIL": 2.0, "IIn": 0.3}
LENSING_SKEW = 0.5  # the width of the lognormal that magnifications follow


@dataclass(frozen=True, kw_only=True)
class Population:
    """The fields are as the options. A rate (r, p) is r (1 + z)^p a comoving Mpc^3 and rest-frame year."""

    cosmology: Cosmology
    redshifts: Pair
    ia: IaPopulation
    ia_rate: Pair
    cc_rate: Pair
    cc_offset: float
    lensing: float = 0.0
    redshift_efficiency: Sequence[Pair] = ()


class Explosions(NamedTuple):
    """`magnitude` is absolute: peak B for a Ia, and for the rest peak V before the host's dust, `c`.

    It includes lensing. `ia` has a row for every explosion, and means something only for the Ia.
    """

    model: Ints
    z: Floats
    x1: Floats
    c: Floats
    magnitude: Floats
    host_logmass: Floats
    ia: IaDraws

    def take(self, rows: Ints) -> "Explosions":
        ia = IaDraws._make(column[rows] for column in self.ia)
        return Explosions._make([*(column[rows] for column in self[:-1]), ia])


class Universe:
    """Draws explosions in proportion to how often an observer sees them happen."""

    def __init__(self, population: Population, templates: Sequence[Template]) -> None:
        self.population = population
        self._z = np.linspace(*population.redshifts, 2001)
        per_z = _volume_per_redshift(self._z, population.cosmology) / (1 + self._z)
        per_z *= np.exp(log_efficiency(self._z, population.redshift_efficiency))
        self._ia_below, self._cc_below = (
            cumulative_trapezoid(rate * (1 + self._z) ** power * per_z, self._z, initial=0)
            for rate, power in (population.ia_rate, population.cc_rate)
        )
        types = [template.type for template in templates]
        kinds = [KINDS[kind] for kind in types]
        shares = np.array([1.0, *(KINDS[kind].share / types.count(kind) for kind in types)])
        self._has_ia_rate = np.array([True, *(kind.is_thermonuclear for kind in kinds)])
        core_collapses = self._cc_below[-1] * shares / (shares[~self._has_ia_rate].sum() or 1)
        counts = np.where(self._has_ia_rate, self._ia_below[-1] * shares, core_collapses)
        self._chances, self._per_z = counts / counts.sum(), per_z
        self._bright_chances = self._chances * [1.0, *(SEEN_BY_BRIGHTNESS.get(kind, 1.0) for kind in types)]
        self._magnitudes = np.array([0.0, *(kind.magnitude for kind in kinds)]) + population.cc_offset
        self._sigmas = np.array([0.0, *(kind.sigma for kind in kinds)])

    def redshifts(self, count: int, random: Generator) -> tuple[Ints, Floats]:
        """Return the models and redshifts of explosions, with those of each model together."""
        model = np.repeat(np.arange(len(self._chances)), random.multinomial(count, self._chances))
        rank = random.random(count)
        ia_z, cc_z = (
            np.interp(rank * below[-1], below, self._z) for below in (self._ia_below, self._cc_below)
        )
        return model, np.where(self._has_ia_rate[model], ia_z, cc_z)

    def at_every_distance(self, count: int, random: Generator) -> tuple[Ints, Floats, Floats]:
        """Return models and redshifts that are even in ln z, and the weights that give the true rates.

        Luminous models are drawn more often, since they are seen in a larger volume.
        """
        population, magnitudes = self.population, self._magnitudes.copy()
        magnitudes[IA] = population.ia.ia_magnitude
        seen = self._bright_chances * 10 ** (-0.6 * (magnitudes - magnitudes[IA]))
        seen = np.sqrt(seen / seen.sum())
        model = np.repeat(np.arange(len(seen)), random.multinomial(count, seen / seen.sum()))
        low, high = np.log(population.redshifts)
        z = np.exp(random.uniform(low, high, count))
        ia_density, cc_density = (
            rate * (1 + z) ** power * np.interp(z, self._z, self._per_z) / (below[-1] or 1)
            for (rate, power), below in (
                (population.ia_rate, self._ia_below),
                (population.cc_rate, self._cc_below),
            )
        )
        density = np.where(self._has_ia_rate[model], ia_density, cc_density)
        return model, z, z * density * self._bright_chances[model] / seen[model]

    def draw(self, model: Ints, z: Floats, host_logmass: Floats, random: Generator) -> Explosions:
        """Return the explosions in full. Where `host_logmass` is NaN, it is drawn."""
        population, count, is_ia = self.population, len(z), model == IA
        drawn_mass = random.normal(MASS_STEP_AT, HOST_LOGMASS_SIGMA, count)
        host_logmass = np.where(np.isnan(host_logmass), drawn_mass, host_logmass)
        ia = population.ia.draw(host_logmass >= MASS_STEP_AT, random)
        deviates = two_sided(random.random(count), 0, 1, 1, (-CC_SIGMAS, CC_SIGMAS))
        others = self._magnitudes[model] + self._sigmas[model] * deviates
        lensing = population.lensing * z * _magnification(count, random.spawn(1)[0])
        return Explosions(
            model=model,
            z=z,
            x1=np.where(is_ia, ia.x1, 0.0),
            c=np.where(is_ia, ia.c, ia.host_ebv),
            magnitude=np.where(is_ia, population.ia.magnitude(ia), others) - lensing,
            host_logmass=host_logmass,
            ia=ia,
        )


def log_efficiency(z: Floats, knots: Sequence[Pair]) -> Floats:
    """Return ln(efficiency), which is straight in ln z between the (z, efficiency) knots and flat beyond."""
    return np.interp(np.log(z), *np.log(sorted(knots)).T) if knots else np.zeros(len(z))


def _magnification(count: int, random: Generator) -> Floats:
    """Draw from a distribution of mean 0 and variance 1 with a long bright tail, as lensing has."""
    lognormal = random.lognormal(-(LENSING_SKEW**2) / 2, LENSING_SKEW, count)
    return (lognormal - 1) / np.sqrt(np.expm1(LENSING_SKEW**2))


def _volume_per_redshift(z: Floats, cosmology: Cosmology) -> Floats:
    """Return dV/dz for a steradian, in Mpc^3."""
    distance = comoving_distance(z, cosmology)
    if not np.all(distance > 0):
        raise SncatError(f"this --cosmology has no distances out to z = {z[-1]:g}. Change it, or --z-range.")
    omega_k = 0.0 if cosmology.omega_de is None else 1 - cosmology.omega_m - cosmology.omega_de
    curvature = np.sqrt(1 + omega_k * (distance / HUBBLE_DISTANCE) ** 2)
    return distance**2 * np.abs(np.gradient(distance, z)) / curvature
