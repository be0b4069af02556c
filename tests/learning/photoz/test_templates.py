import numpy as np
import pytest
from scipy.stats import multivariate_normal

from sncat.curves import Curves, joined, offsets_from, take
from sncat.learning.photoz.densities import (
    bin_edges,
    centres,
    cumulative,
    gaussian_mass,
    histogram,
    interpolate_rows,
    normalised,
)
from sncat.learning.photoz.pooling import PooledDensity
from sncat.learning.photoz.template_likelihood import (
    PEAK_SIGMA,
    PHASES,
    SLOPE,
    SURFACES,
    WIDTH,
    match,
    phase_sums,
)
from sncat.learning.photoz.template_surfaces import fit_surfaces, nodes_for, placed
from sncat.learning.photoz.templates import Templates
from tests.support.statistics import fraction_tolerance

BANDS, POINTS = 3, 45


def survey(count, seed, *, colour_slope=1.5):
    """Two kinds of event, quick and slow, which fade with z and whose colours go opposite ways with it."""
    random = np.random.default_rng(seed)
    z, is_slow = random.uniform(0.2, 1, (count, 1)), random.random((count, 1)) < 0.5
    day, band = (
        np.sort(random.uniform(-40, 90, (count, POINTS))),
        np.tile(np.arange(POINTS) % BANDS, (count, 1)),
    )
    phase = (day - random.normal(0, 3, z.shape)) / (1 + z)
    shape = np.exp(-0.5 * (phase / np.where(phase < 0, 7, np.where(is_slow, 35, 12))) ** 2)
    colour = np.where(is_slow, -colour_slope, colour_slope) * (z - 0.6) + random.normal(0, 0.03, z.shape)
    flux = 60 * z**-2 * random.lognormal(0, 0.5, z.shape) * shape * np.exp(colour * (band - 1))
    flux += random.normal(0, 3, flux.shape)
    offsets = offsets_from(np.full(count, POINTS))
    return Curves(offsets, day.ravel(), band.ravel(), flux.ravel(), np.full(flux.size, 3.0)), z[:, 0]


@pytest.fixture(scope="module")
def trained():
    curves, z = survey(600, 0)
    templates = Templates(bands=BANDS)
    return templates, templates.train(curves, z, bin_edges(z)), z


def error(mass, edges, z):
    return np.sqrt(np.mean((mass @ centres(edges) - z) ** 2))


@pytest.mark.parametrize("seed", range(5))
def test_a_match_is_scipys_gaussian_density(seed):
    random, z, scatter = np.random.default_rng(seed), 0.25, 0.1
    table = np.zeros((BANDS, len(PHASES), WIDTH), np.float32)
    table[..., : SLOPE + 1] = random.normal(0, 2, (BANDS, len(PHASES), SLOPE + 1))
    table[..., 0] += 30
    band, node = random.integers(BANDS, size=200), np.sort(random.integers(len(PHASES) - 1, size=200))
    rows, flux_err = table[band, node].astype(float), random.uniform(1, 2, 200)
    # The residuals leave the mean's least-squares amplitude at 1, which is where the match linearises.
    residuals = rows[:, 1:SURFACES] @ random.normal(0, 1, SURFACES - 1) + random.normal(0, flux_err)
    residuals -= rows[:, 0] * np.average(residuals / rows[:, 0], weights=(rows[:, 0] / flux_err) ** 2)
    curves = Curves(np.array([0, 200]), PHASES[node] * (1 + z), band, rows[:, 0] + residuals, flux_err)
    found = match(curves, np.array([0]), table.reshape(1, -1), scatter, np.array([z]), np.zeros(1))
    loadings = rows[:, : SLOPE + 1] * [scatter, *[1] * (SURFACES - 1), PEAK_SIGMA / (1 + z)]
    expected = multivariate_normal(cov=np.diag(flux_err**2) + loadings @ loadings.T).logpdf(residuals)
    expected -= multivariate_normal(cov=np.diag(flux_err**2)).logpdf(np.zeros(200))
    guard = 1e-5 * np.sum((curves.flux / flux_err) ** 2)  # against single precision
    assert found.log_likelihood[0] == pytest.approx(expected - guard, abs=0.1)


def test_surfaces_that_precise_curves_follow_are_recovered():
    random, count = np.random.default_rng(0), 3000
    z = random.uniform(0.1, 1, count)
    at, factors = placed(z, nodes_for(z), 100.0), np.column_stack([np.ones(count), random.normal(size=count)])

    def truth(root_z, band, phase):
        return np.stack(np.broadcast_arrays(1 + root_z * band + phase / 100, root_z * phase / 50), axis=-1)

    phase = np.sort(random.uniform(PHASES[0], PHASES[-1], (count, POINTS)))
    band = random.integers(BANDS, size=phase.shape)
    flux = at.flux[:, None] * (truth(np.sqrt(z)[:, None], band, phase) * factors[:, None]).sum(axis=2)
    columns = (phase * (1 + z[:, None]), band, flux, np.full(flux.shape, 0.1))
    curves = Curves(offsets_from(np.full(count, POINTS)), *(column.ravel() for column in columns))
    sums = phase_sums(curves, np.arange(count), z, np.zeros(count), BANDS)
    found = fit_surfaces(sums, at, factors, factors[:, :, None] * factors[:, None, :])
    knots = np.linspace(*np.sqrt(nodes_for(z)[[0, -1]]), len(found))
    assert found == pytest.approx(truth(knots[:, None, None], np.arange(BANDS)[:, None], PHASES), abs=0.01)


def test_two_kinds_are_found_without_labels_and_out_of_fold_errors_are_those_of_new_objects(trained):
    templates, out_of_fold, z = trained
    curves, new_z = survey(600, 1)
    new = error(templates.scans(curves).mass, templates.edges_, new_z)
    assert new < 0.04  # the colours' scatter alone gives 0.02, and brightness alone 0.13
    assert error(out_of_fold.mass, templates.edges_, z) == pytest.approx(new, rel=0.25)


def test_a_scan_depends_on_neither_the_threads_nor_the_other_objects(trained, monkeypatch):
    templates, out_of_fold, z = trained
    curves = survey(600, 0)[0]
    monkeypatch.setenv("SNCAT_THREADS", "3")
    assert np.array_equal(Templates(bands=BANDS).train(curves, z, bin_edges(z)).mass, out_of_fold.mass)
    alone = templates.scans(take(curves, np.array([7]))).mass[0]
    assert alone == pytest.approx(templates.scans(curves).mass[7], rel=1e-12)


def test_senseless_curves_get_a_density_and_do_not_spoil_training(trained):
    curves, z = survey(600, 0)
    one = take(curves, np.array([0]))
    senseless = [
        one._replace(flux=one.flux * 1e30),
        one._replace(flux=one.flux * 1e6),
        one._replace(flux=-1e4 * np.abs(one.flux)),
        one._replace(flux=0 * one.flux, flux_err=1e-30 * one.flux_err),
        one._replace(flux=np.where(np.arange(POINTS) == 20, 1e5, one.flux)),
        one._replace(mjd=np.full(POINTS, np.nan)),
    ]
    templates, all_z = Templates(bands=BANDS), np.append(z, np.linspace(0.3, 0.9, len(senseless)))
    found = templates.train(joined([curves, *senseless]), all_z, bin_edges(z))
    assert np.isfinite(found.misfit).all()
    assert found.mass.sum(axis=1) == pytest.approx(1)
    assert error(found.mass[:600], templates.edges_, z) < 1.25 * error(trained[1].mass, templates.edges_, z)


@pytest.mark.parametrize(("colour_slope", "sigma", "bound"), [(1.5, 0.2, 0.04), (0, 0.02, 0.022)])
def test_the_pool_follows_the_better_density_and_covers_the_truth(colour_slope, sigma, bound):
    (curves, z), (new_curves, new_z) = (survey(size, size, colour_slope=colour_slope) for size in (600, 2000))
    edges, random = bin_edges(z), np.random.default_rng(2)
    networks = [
        normalised(gaussian_mass(edges, random.normal(true, sigma), np.full_like(true, sigma)))
        for true in (z, new_z)
    ]
    pool = PooledDensity(Templates(bands=BANDS))
    pool.train(curves, z, edges, networks[0], histogram(edges, z))
    found = pool.estimate(new_curves, networks[1])
    assert error(found.mass, edges, new_z) < bound
    below = interpolate_rows(new_z[:, None], edges, cumulative(found.mass))
    assert np.mean(np.abs(below - 0.5) < 0.34) == pytest.approx(0.68, abs=fraction_tolerance(0.68, 600, 2000))


def test_each_type_that_has_enough_objects_gets_templates_of_its_own():
    curves, z = survey(280, 2)
    is_slow = np.add.reduceat(curves.flux * (curves.mjd > 35), curves.offsets[:-1]) > 0.1 * np.add.reduceat(
        curves.flux, curves.offsets[:-1]
    )
    types = np.where(np.arange(280) < 5, "rare", np.where(is_slow, "slow", "quick"))
    blind, typed = Templates(bands=BANDS), Templates(bands=BANDS)
    edges = bin_edges(z)
    without, with_types = blind.train(curves, z, edges), typed.train(curves, z, edges, types)
    assert (len(blind.surfaces_), len(typed.surfaces_)) == (1, 2)
    assert error(with_types.mass, edges, z) < 0.7 * error(without.mass, edges, z)
