"""The scatter between bands, on made-up offsets and on simulated light curves."""

import numpy as np
import pytest

import sncat
from sncat.jobs.tune.band_offsets import band_scatter
from sncat.runs.stored import find_run
from sncat.simulation.band_scatter import BandOffsets, Estimate, excess_scatter, next_scatter


@pytest.mark.parametrize("scatter", [0, 0.6, 1.3])
def test_brightness_colour_noise_and_missing_bands_are_not_taken_for_scatter(scatter):
    random, shape = np.random.default_rng(0), (6000, 5)
    law, dispersion = (
        np.tile([1.2, 0, -1, -1.5, -2], (6000, 1)),
        np.tile([0.06, 0.02, 0.01, 0.02, 0.03], (6000, 1)),
    )
    variance = random.uniform(0.005, 0.05, shape) ** 2
    offset = random.normal(0, 0.1, (6000, 1)) + random.normal(0, 0.1, (6000, 1)) * law
    offset += random.normal(0, np.sqrt(variance + (scatter * dispersion) ** 2))
    variance[random.random(shape) < 0.2] = np.inf
    found = excess_scatter(BandOffsets(offset, variance, dispersion, law), np.ones(6000))
    assert found.error < 0.05
    assert found.value == pytest.approx(scatter**2, abs=4 * found.error * max(scatter**2, 1))


def test_a_survey_that_tells_nothing_leaves_the_models_own_dispersion():
    assert next_scatter([(Estimate(30, 1e3), Estimate(1, 1e2), 1.0)]).value == pytest.approx(1, abs=1e-3)


def test_the_scatter_of_simulated_light_curves_comes_back(tmp_path):
    catalog, found = sncat.open(tmp_path), {}
    for name, scatter in (("data", 0.5), ("simulation", 1.0)):
        catalog.simulate(
            name=name,
            count=700,
            colour_scatter=scatter,
            cc_rate=(0, 0),
            z_range=(0.05, 0.3),
            spec_z_fraction=1,
        )
        fits = catalog.fit_salt(
            dataset=name, name=f"{name}_fits", model="hsiao-salt", redshift="spec"
        ).frame()
        ids = fits.query("status == 'ok'").object_id.tolist()
        found[name] = band_scatter(find_run(catalog._folder, f"{name}_fits"), ids, np.ones(len(ids)))
    scatter = next_scatter([(found["data"], found["simulation"], 1.0)])
    assert scatter.error < 0.1
    assert scatter.value == pytest.approx(0.5, abs=4 * scatter.error)
