"""A curve's age, its cuts, and the features of a young one."""

import numpy as np
import pytest
from scipy.special import expit, logit, logsumexp
from scipy.stats import multivariate_normal

from sncat.curves import Curves, joined
from sncat.learning import ia_evidence
from sncat.learning.ages import OLDEST, ages, drawn_ages, until
from sncat.learning.ia_evidence import DAYS, Population, of_ia_population
from sncat.learning.recalibration import Recalibration
from sncat.learning.young import SCATTER, of_young_curves


def curve(mjd, flux, flux_err=1.0, band=0):
    mjd, flux, flux_err, band = (
        np.array(column, float) for column in np.broadcast_arrays(mjd, flux, flux_err, band)
    )
    return Curves(np.array([0, len(mjd)]), mjd, band.astype(np.int64), flux, flux_err)


def test_days_count_from_the_first_point_above_five_sigma():
    curves = joined([curve([0, 3, 10, 17, 18], [5, 4, 6, 1, 9]), curve([0, 50], 2), curve([], [])])
    np.testing.assert_array_equal(ages(curves), [8, np.nan, np.nan])
    cut = until(curves, 7)
    assert (cut.offsets.tolist(), cut.mjd.tolist()) == ([0, 4, 6, 6], [0, 3, 10, 17, 0, 50])


def test_drawn_ages_cover_every_day_and_depend_on_the_name_alone():
    names = [f"SN{number}" for number in range(500)]
    drawn = drawn_ages(names, 4, seed=1)
    assert set(drawn.astype(int).ravel()) == set(range(int(OLDEST)))
    np.testing.assert_array_equal(drawn_ages(names[7:9], 4, seed=1), drawn[:, 7:9])


def test_local_fits_recover_a_rise_and_a_colour():
    days, band = np.arange(20) / 2, np.arange(20) % 2
    flux = 10 ** (-0.4 * (-9 - 0.1 * days + 0.3 * band))
    found = of_young_curves(curve(days, flux, band=band), ["g", "r"])
    assert found["young_start_slope"] == pytest.approx(-0.1 * 5, abs=0.03)  # in mag per 5 days
    assert found["young_end_colour_r"] - found["young_end_colour_g"] == pytest.approx(0.3, abs=0.01)


def test_the_evidence_for_ia_is_the_mean_of_gaussian_likelihoods():
    random = np.random.default_rng(0)
    widths, colours = random.uniform(200, 400, 5), random.normal(0, 0.1, (2, 1, 5))
    magnitudes = (-8 + DAYS[:, None] ** 2 / widths + colours).astype(np.float32)
    population = Population(magnitudes, np.full(5, -8.0), random.normal(size=(5, 3)))
    days, band, seen = np.array([0, 2, 5.5, 9]), np.array([0, 1, 0, 1]), np.array([-7.3, -7.5, -7.9, -8])
    flux = 10 ** (-0.4 * seen)
    found = of_ia_population(curve(days, flux, 0.05 * flux / 1.086, band), population)

    own = (0.05**2 + SCATTER**2) * np.eye(4)
    shared = ia_evidence.GREY**2 + ia_evidence.BY_BAND**2 * (band[:, None] == band)
    log_likelihood = np.empty((ia_evidence.PHASES, 5))
    for phase, model in np.ndindex(log_likelihood.shape):
        places = (2 * (phase + days)).astype(int)
        rise = np.diag(ia_evidence.RISE_ERROR * np.maximum(ia_evidence.RISE_END - DAYS[places], 0)) ** 2
        normal = multivariate_normal(magnitudes[band, places, model], own + shared + rise)
        log_likelihood[phase, model] = normal.logpdf(seen) - multivariate_normal(seen, own).logpdf(seen)
    evidence = logsumexp(log_likelihood) - np.log(log_likelihood.size)
    assert 3 * np.sinh(found["young_ia_evidence"]) - 9 == pytest.approx(evidence, abs=1e-3)
    weights = np.exp(log_likelihood).sum(axis=0)
    assert found["young_ia_x1"] == pytest.approx(
        np.average(population.parameters[:, 1], weights=weights), abs=1e-3
    )


def test_recalibration_trusts_a_model_as_far_as_it_is_right_at_each_age():
    random = np.random.default_rng(0)
    age, claimed = np.repeat([0.0, 45], 10_000), random.normal(0, 3, 20_000)
    true = expit(np.where(age, 0.8 * claimed, logit(0.3)))
    p = np.column_stack([expit(claimed), expit(-claimed)])
    fitted = Recalibration.fit(np.array([0.5, 0.5]), p, age, (random.random(len(age)) > true).astype(int))
    assert np.abs(fitted.apply(p, age)[:, 0] - true).mean() < 0.02
