"""A survey, made one block of candidates at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sncat.arrays import Columns, Floats, Ints
from sncat.cosmology.distances import SPEED_OF_LIGHT, distance_modulus
from sncat.curves import ZERO_POINT, Curves, between, offsets_from, take
from sncat.fitting.bandpass import Bandpass
from sncat.fitting.dust import Dust
from sncat.fitting.salt.flux import band_fluxes
from sncat.fitting.salt.surfaces import SaltModel
from sncat.fitting.salt.tables import build_tables, mean_wavelength
from sncat.formats.sky import cmb_redshift, heliocentric_redshift
from sncat.parallel import ordered_map
from sncat.simulation import variety
from sncat.simulation.appearance import Appearance, equally_bright
from sncat.simulation.cadence import Cadence, band_errors
from sncat.simulation.follow_up import LOWEST_REDSHIFT, FollowUp
from sncat.simulation.ia import Pair
from sncat.simulation.population import IA, Explosions, Population, Universe
from sncat.simulation.templates import Template

ROWS_PER_BLOCK = 200_000
# Days between a simulated peak and that of the history's own object: as a rule, and with `matched`.
PEAK_SPREAD, MATCHED_PEAK_SPREAD = 8.0, 3.0
POOL = 30  # explosions for each candidate, among which to find one of the right brightness
SHALLOW = 6.0  # times the errors of the deepest band
OPTICAL = np.linspace(3500.0, 7000.0, 30)  # rest-frame Angstrom, where fits measure the colour
LARGEST_DISPERSION = 0.5  # SALT's colour dispersion grows without limit in the ultraviolet


@dataclass(frozen=True, kw_only=True)
class Observing:
    """The fields are as the options."""

    min_snr: float
    min_bands: int
    colour_scatter: float
    vpec_error: float
    noise: bool
    matched: bool
    variety: float
    selection: Pair | None


class Block(NamedTuple):
    """The candidates that were detected, in a random order, with the columns of `objects` and `truth`."""

    objects: Columns
    truth: Columns
    curves: Curves


@dataclass(kw_only=True)
class Survey:
    """Everything but the seed. Threads may share it."""

    cadence: Cadence
    bands: Sequence[Bandpass]
    ia_name: str
    ia_model: SaltModel
    templates: Sequence[Template]
    population: Population
    observing: Observing
    follow_up: FollowUp

    def __post_init__(self) -> None:
        models = [self.ia_model, *(template.model for template in self.templates)]
        self._tables = list(ordered_map(lambda model: build_tables(model, self.bands, Dust()), models))
        self._universe = Universe(self.population, self.templates)
        self._mean_waves = np.array([mean_wavelength(band) for band in self.bands])
        self._names = np.array([self.ia_name, *(template.name for template in self.templates)], object)
        self._types = np.array(["Ia", *(template.type for template in self.templates)], object)
        visits = self.cadence.visits
        self._depths = np.add.reduceat(-2.5 * np.log10(visits.flux_err), visits.offsets[:-1]) / np.diff(
            visits.offsets
        )
        # A band far shallower than the best seldom holds an object's surest bright point.
        sky = band_errors(visits, len(self.bands))
        self._is_deep = sky < SHALLOW * sky.min()
        self._extinction = Dust().magnitudes(self._mean_waves[self._is_deep]).mean()
        self.candidates_per_block = 1 + int(ROWS_PER_BLOCK / np.diff(self.cadence.visits.offsets).mean())

    def block(self, seed: int, index: int) -> Block:
        """Return one block. It depends on no other, so blocks may be made in any order."""
        random, cadence, count = np.random.default_rng([seed, index]), self.cadence, self.candidates_per_block
        matched, appearance = self.observing.matched, cadence.appearance
        drawn, history, t0 = self._as_observed(appearance, random) if appearance else self._at_rates(random)
        ra, dec, mwebv = cadence.ra[history], cadence.dec[history], cadence.mwebv[history]

        z_cmb = (1 + drawn.z) * (1 + random.normal(0, self.observing.vpec_error / SPEED_OF_LIGHT, count)) - 1
        z_helio = np.where(np.isnan(ra + dec), z_cmb, heliocentric_redshift(z_cmb, ra, dec))
        z_helio = np.maximum(z_helio, LOWEST_REDSHIFT)

        visits = take(cadence.visits, history)
        if self.observing.variety:
            flux = self._varied_fluxes(drawn, z_helio, t0, mwebv, visits, random)
        else:
            flux = self._fluxes(drawn, z_helio, t0, mwebv, visits)
        curves, peak_mag, detected = self._observe(visits, history, flux, self._tints(drawn, random), random)
        kept = random.permutation(detected)
        known_mass = cadence.host_logmass[history] if matched and not appearance else drawn.host_logmass
        objects = {"ra": ra, "dec": dec, "mwebv": mwebv, "host_logmass": known_mass}
        truth = self._truth(drawn) | {"t0": t0, "peak_mag": peak_mag, "sky_depth": self._depths[history]}
        objects, truth = ({name: column[kept] for name, column in one.items()} for one in (objects, truth))
        block = Block(objects, truth, take(curves, kept))
        host = cadence.near(drawn.z, random) if matched and appearance else history
        z_host_err = cadence.z_host_err[host[kept]] if matched else np.full(len(kept), np.nan)
        block.objects.update(self._followed_up(block, z_helio[kept], z_host_err, random))
        return block

    def _at_rates(self, random: Generator) -> tuple[Explosions, Ints, Floats]:
        """Return explosions in order of model, with their histories and times of peak."""
        cadence, count = self.cadence, self.candidates_per_block
        model, z = self._universe.redshifts(count, random)
        if matched := self.observing.matched:
            history = cadence.near(z, random)
            drawn = self._universe.draw(model, z, cadence.host_logmass[history], random)
        else:
            drawn = self._universe.draw(model, z, np.full(count, np.nan), random)
            history = random.integers(len(cadence.peak_mjd), size=count)
        spread = MATCHED_PEAK_SPREAD if matched else PEAK_SPREAD
        return drawn, history, random.normal(cadence.peak_mjd[history], spread)

    def _as_observed(self, appearance: Appearance, random: Generator) -> tuple[Explosions, Ints, Floats]:
        """As `_at_rates`, but each explosion is drawn from those as bright as its history's own object."""
        cadence, count, bands = self.cadence, self.candidates_per_block, len(self.bands)
        model, z, weight = self._universe.at_every_distance(POOL * count, random)
        pool, zeros = self._universe.draw(model, z, np.full(len(z), np.nan), random), np.zeros(len(z))
        blank = np.zeros(len(z) * bands)
        at_peak = Curves(
            offsets_from(np.full(len(z), bands)), blank, np.arange(len(blank)) % bands, blank, blank
        )
        flux = self._fluxes(pool, z, zeros, zeros, at_peak).reshape(-1, bands)[:, self._is_deep].max(axis=1)
        history = random.integers(len(cadence.peak_mjd), size=count)
        days, wanted = appearance.peaks(history, random)
        wanted -= self._extinction * cadence.mwebv[history]
        rows = equally_bright(ZERO_POINT - 2.5 * np.log10(flux.clip(min=1e-9)), weight, wanted, random)
        order = np.argsort(rows, kind="stable")
        return pool.take(rows[order]), history[order], (cadence.peak_mjd[history] + days)[order]

    def _varied_fluxes(
        self, drawn: Explosions, z: Floats, t0: Floats, mwebv: Floats, visits: Curves, random: Generator
    ) -> Floats:
        is_ia, counts, amount = drawn.model == IA, np.diff(visits.offsets), self.observing.variety
        peak, dilation = np.repeat(t0, counts), np.repeat(1 + z, counts)
        days = (visits.mjd - peak) / np.repeat(variety.stretches(is_ia, amount, random), counts)
        flux = self._fluxes(drawn, z, t0, mwebv, visits._replace(mjd=peak + days))
        waves = self._mean_waves[visits.band] / dilation
        return flux * variety.distortions(is_ia, counts, days / dilation, waves, amount, random)

    def _fluxes(self, drawn: Explosions, z: Floats, t0: Floats, mwebv: Floats, visits: Curves) -> Floats:
        """Return the models' own fluxes. `z` is heliocentric."""
        apparent = drawn.magnitude + distance_modulus(drawn.z, self.population.cosmology, z)
        x0 = 10 ** (-0.4 * (apparent - np.where(drawn.model == IA, self.ia_model.mb_constant, 0)))
        parameters = np.column_stack([z, t0, x0, drawn.x1, drawn.c])
        fluxes, ends = [], np.searchsorted(drawn.model, np.arange(len(self._tables) + 1))
        for tables, first, end in zip(self._tables, ends, ends[1:], strict=False):
            own = between(visits, first, end)
            fluxes.append(band_fluxes(tables, own, parameters[first:end], mwebv[first:end]))
        return np.concatenate(fluxes)

    def _tints(self, drawn: Explosions, random: Generator) -> Floats:
        """Return a factor for each object and band: the Ia model's colour dispersion, and host dust."""
        rest_waves = self._mean_waves / (1 + drawn.z[:, None])
        sigma = self.ia_model.colour_dispersion(rest_waves)
        sigma = np.minimum(sigma, LARGEST_DISPERSION) * self.observing.colour_scatter
        tints = np.exp(sigma * random.standard_normal(sigma.shape))
        if not self.population.ia.host_rv:
            return tints
        ia = drawn.ia
        usual_ebv, usual_rv = self.population.ia.usual_dust(ia.c)
        # SALT is trained to be the mean supernova of each colour, so the intrinsic colour law cancels what
        # usual dust adds to it. That leaves out the part which a fit takes for colour and brightness.
        law = self.ia_model.colour_law
        absorbed = np.polyfit(law(OPTICAL), self._beyond_colour_law(OPTICAL, usual_rv), 1)
        usual = self._beyond_colour_law(rest_waves, usual_rv) - np.polyval(absorbed, law(rest_waves))
        own = ia.host_ebv[:, None] * self._beyond_colour_law(rest_waves, ia.host_rv[:, None])
        return tints * 10 ** (-0.4 * (drawn.model == IA)[:, None] * (own - usual_ebv[:, None] * usual))

    def _beyond_colour_law(self, rest_waves: Floats, r_v: Floats | float) -> Floats:
        """Return the extinction for E(B-V) = 1 that c and the magnitude, which include dust, leave out.

        It is small, so one wavelength a band does.
        """
        return _host_dust(rest_waves, r_v) - (r_v + 1) - self.ia_model.colour_law(rest_waves)

    def _observe(
        self, visits: Curves, history: Ints, flux: Floats, tints: Floats, random: Generator
    ) -> tuple[Curves, Floats, Ints]:
        """Return the measured curves, their true brightest magnitudes, and the positions of those kept."""
        curve = np.repeat(np.arange(0, tints.size, len(self.bands)), np.diff(visits.offsets)) + visits.band
        flux *= tints.ravel()[curve]
        peak_mag = ZERO_POINT - 2.5 * np.log10(np.maximum.reduceat(flux, visits.offsets[:-1]).clip(min=1e-9))
        error = np.sqrt(visits.flux_err**2 + self.cadence.source_noise.variance(flux, visits.band))
        appearance = self.cadence.appearance
        if self.observing.noise:
            pulls, counts = random.standard_normal(len(flux)), np.diff(visits.offsets)
            if appearance:
                pulls *= np.repeat(appearance.noise_scale[history], counts)
            if self.observing.variety:
                pulls = variety.unruly(pulls, counts, self.observing.variety, random)
            flux += error * pulls
        is_seen = np.zeros(tints.shape, bool)
        is_seen.ravel()[curve[flux > self.observing.min_snr * error]] = True
        curves, needed = visits._replace(flux=flux, flux_err=error), np.array(self.observing.min_bands)
        if appearance:
            curves = appearance.listed(curves, history)
            needed = np.minimum(needed, appearance.bands_detected[history])
        is_kept = (is_seen.sum(axis=1) >= needed) & (np.diff(curves.offsets) > 0)
        if self.observing.selection:
            is_kept &= random.random(len(tints)) < np.exp(log_selected(peak_mag, self.observing.selection))
        return curves, peak_mag, np.flatnonzero(is_kept)

    def _truth(self, drawn: Explosions) -> Columns:
        is_ia = drawn.model == IA
        of_ia = {name: np.where(is_ia, column, np.nan) for name, column in drawn.ia._asdict().items()}
        return of_ia | {
            "type": self._types[drawn.model],
            "is_ia": is_ia,
            "z": drawn.z,
            "mu": distance_modulus(drawn.z, self.population.cosmology),
            "template": self._names[drawn.model],
            "massive_host": drawn.ia.massive_host,
            "host_ebv": drawn.ia.host_ebv,
        }

    def _followed_up(self, block: Block, z_helio: Floats, z_host_err: Floats, random: Generator) -> Columns:
        (objects, truth, curves), count = block, len(z_helio)
        peak = np.maximum.reduceat(curves.flux - curves.flux_err, curves.offsets[:-1])
        is_typed = self.follow_up.choose_typed(-2.5 * np.log10(np.maximum(peak, 1e-9)), random)
        found = self.follow_up.redshifts(z_helio, is_typed, z_host_err, self.population.redshifts[1], random)
        return found | {
            "z_cmb": cmb_redshift(found["z_spec"], objects["ra"], objects["dec"]),
            "vpec": np.zeros(count),
            "vpec_err": np.full(count, self.observing.vpec_error),
            "spec_type": np.where(is_typed, truth["type"], np.array(None)),
            "spec_is_ia": np.where(is_typed, truth["is_ia"].astype(object), np.array(None)),
        }


def log_selected(peak_mag: Floats, selection: Pair | None) -> Floats:
    """Return ln of the chance of being followed up, a logistic function of (half-way magnitude, width)."""
    return (
        -np.logaddexp(0, (peak_mag - selection[0]) / selection[1]) if selection else np.zeros(len(peak_mag))
    )


def _host_dust(rest_waves: Floats, r_v: Floats | float) -> Floats:
    """Return the extinction for E(B-V) = 1 by O'Donnell's law, which is linear in R_V."""
    at_2, at_3 = (Dust("od94", value).magnitudes(rest_waves.clip(1000, 33_000)) for value in (2.0, 3.0))
    return at_2 + (r_v - 2) * (at_3 - at_2)
