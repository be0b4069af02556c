"""From the options, and perhaps a data set to imitate, to a survey that is ready to draw."""

import math
from dataclasses import fields
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from sncat.cosmology.distances import Cosmology, distance_modulus
from sncat.curves import ZERO_POINT, joined, take
from sncat.errors import SncatError
from sncat.fitting.bandpass import Bandpass, sncosmo_bandpass
from sncat.fitting.events import in_bands
from sncat.fitting.salt.sources import load_model, pinned
from sncat.formats.surveys import PRESETS
from sncat.jobs.fit.bandpasses import dataset_bandpasses
from sncat.jobs.ingest.dust import DustInFluxes
from sncat.jobs.simulate.options import LIMITS, Simulate
from sncat.runs.chunks import chunks
from sncat.runs.stored import StoredRun
from sncat.schema.datasets import BANDPASSES, DATASETS, OBJECTS
from sncat.simulation.cadence import (
    BUILT_IN_BANDS,
    BUILT_IN_REDSHIFTS,
    Cadence,
    band_errors,
    borrowed_cadence,
    built_in_cadence,
    rolling_search,
    with_typical,
)
from sncat.simulation.follow_up import FollowUp
from sncat.simulation.ia import IaPopulation
from sncat.simulation.population import Population
from sncat.simulation.survey import Observing, Survey
from sncat.simulation.templates import load_templates

Settings = TypeVar("Settings", Population, IaPopulation, Observing, FollowUp)

MOST_VISITS = 500_000  # a larger data set lends an evenly spaced sample of its objects
FEWEST_HISTORIES = 10  # a smaller data set's are joined by its preset's typical ones
DEFAULT_REDSHIFTS = (0.01, 1.2)
NEAREST, FARTHEST = 0.002, 1.5  # redshifts, with --as-observed
MOST_LUMINOUS = -21.0  # the absolute magnitude that sets how far a survey without redshifts reaches


class Telescope(NamedTuple):
    """What a simulation takes from the data set that it imitates. `bandpass_rows` follow `bands`."""

    preset: str | None
    cadence: Cadence
    bands: list[Bandpass]
    bandpass_rows: pa.Table
    redshifts: tuple[float, float]


def prepare(options: Simulate, like: StoredRun | None) -> tuple[Telescope, Survey]:
    telescope = _borrowed(like, options) if like else _built_in()
    if options.min_bands > len(telescope.bands) and not options.as_observed:
        raise SncatError(f"--min-bands is {options.min_bands}, and the survey has {len(telescope.bands)}.")
    cosmology = Cosmology(**{str(name): value for name, value in options.cosmology.items()})
    redshifts = options.z_range or telescope.redshifts
    return telescope, Survey(
        cadence=telescope.cadence,
        bands=telescope.bands,
        ia_name=pinned(str(options.model)),
        ia_model=load_model(str(options.model)),
        templates=load_templates(options.cc_templates) if options.cc_rate[0] else [],
        population=_settings(
            Population, options, cosmology=cosmology, redshifts=redshifts, ia=ia_population(options)
        ),
        observing=_settings(Observing, options),
        follow_up=_settings(FollowUp, options),
    )


def ia_population(options: Simulate) -> IaPopulation:
    return _settings(IaPopulation, options)


def _settings(kind: type[Settings], options: Simulate, **others: Any) -> Settings:
    named = {field.name: getattr(options, field.name) for field in fields(kind) if field.name not in others}
    return kind(**named, **others)


def _built_in() -> Telescope:
    rows = pa.table({"band": list(BUILT_IN_BANDS), "sncosmo_name": list(BUILT_IN_BANDS.values())})
    bands = [sncosmo_bandpass(name) for name in BUILT_IN_BANDS.values()]
    return Telescope("built-in", built_in_cadence(), bands, rows, BUILT_IN_REDSHIFTS)


def _borrowed(dataset: StoredRun, options: Simulate) -> Telescope:
    known = dataset.read(OBJECTS, ["n_obs", "z_spec", "z_host"])
    counts, z_spec, z_host = (column.to_numpy() for column in known.columns)
    if not counts.any():
        raise SncatError(f"--like: '{dataset.name}' has no observations to take a cadence from.")
    try:
        bands = dataset_bandpasses(dataset, model=str(options.model), needs_all=False)
    except SncatError as error:
        raise SncatError(f"{error} For --like, do so when you ingest '{dataset.name}'.") from None
    is_lent = np.zeros(len(counts), bool)
    is_lent[np.flatnonzero(counts)[:: math.ceil(counts.sum() / MOST_VISITS)]] = True
    objects, curves, first = [], [], 0
    for chunk in chunks(dataset):
        visits, own = (
            in_bands(chunk.curves, chunk.bands, list(bands)),
            is_lent[first : first + len(chunk.objects)],
        )
        own &= np.diff(visits.offsets) > 0
        objects.append(chunk.objects.filter(own))
        curves.append(take(visits, np.flatnonzero(own)))
        first += len(chunk.objects)
    # A model of redshifts is scored against z_spec, so a simulation to train it on must not read that.
    z = z_host if options.as_observed else np.where(np.isnan(z_spec), z_host, z_spec)
    rows = pa.concat_tables(objects)
    lenders = {name: rows[name].to_numpy() for name in ("ra", "dec", "host_logmass", "z_host_err")}
    lenders |= {"z": z[is_lent], "mwebv": DustInFluxes(dataset)(rows)}
    preset = dataset.read(DATASETS, ["survey"])["survey"][0].as_py()
    cadence = borrowed_cadence(joined(curves), len(bands), lenders, as_observed=options.as_observed)
    is_small = len(rows) < FEWEST_HISTORIES and (options.as_observed or not options.matched)
    if typical := is_small and _typical(preset, list(bands), cadence):
        cadence = with_typical(cadence, typical)
    has_reach = (z > 0).any() and not typical and (options.matched or not options.as_observed)
    return Telescope(
        preset=preset,
        cadence=cadence,
        bands=list(bands.values()),
        bandpass_rows=dataset.read(BANDPASSES, filters=[("band", "in", list(bands))]),
        redshifts=_reach(z) if has_reach else _visible(cadence, len(bands)),
    )


def _reach(z: np.ndarray) -> tuple[float, float]:
    """Return a range that holds all but the data set's most distant objects, which may have wrong hosts."""
    highest = math.ceil(20 * np.quantile(z[z > 0], 0.99)) / 20
    return DEFAULT_REDSHIFTS[0], min(highest, LIMITS["z_range"][1][1])


def _visible(cadence: Cadence, band_count: int) -> tuple[float, float]:
    """Return the redshifts at which a luminous supernova is bright enough for the survey."""
    if cadence.appearance:
        lowest, highest, faintest = NEAREST, FARTHEST, np.quantile(cadence.appearance.peak_mag, 0.99)
    else:
        lowest, highest = DEFAULT_REDSHIFTS
        faintest = ZERO_POINT - 2.5 * np.log10(5 * band_errors(cadence.visits, band_count).min())
    z = np.arange(1, round(20 * highest) + 1) / 20
    place = int(np.searchsorted(distance_modulus(z, Cosmology()), faintest - MOST_LUMINOUS))
    return lowest, float(z[min(place, len(z) - 1)])


def _typical(preset: str | None, bands: list[str], own: Cadence) -> Cadence | None:
    """Return the preset's usual observing in these bands. One that it does not list keeps its own depth."""
    survey = PRESETS.get(preset or "")
    if not (survey and survey.revisit and survey.depths.keys() & bands):
        return None
    seen = ZERO_POINT - 2.5 * np.log10(5 * band_errors(own.visits, len(bands)))
    depths = [survey.depths.get(band, depth) for band, depth in zip(bands, seen, strict=True)]
    return rolling_search(np.array(depths), survey.revisit)
