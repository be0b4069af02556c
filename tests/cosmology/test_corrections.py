"""Bias corrections and BEAMS on made-up supernovae, whose right answers are Gaussian arithmetic."""

import json

import numpy as np
import pytest

from sncat.cosmology.beams import Corrected, SurveyModel, fit_mixture, learn_contaminants
from sncat.cosmology.combining import combine_twins, redshift_modes, variant_shifts
from sncat.cosmology.corrections import BETA, Supernovae, learn_correction
from sncat.cosmology.distances import Cosmology, distance_modulus

COLOUR_SIGMA, SCATTER = 0.07, 0.1


def supernovae(count, seed, colour_error):
    """Return perfect Tripp candles but for noise in c, which mb does not share."""
    random = np.random.default_rng(seed)
    z, true_c, zero = random.uniform(0.1, 1, count), random.normal(0, COLOUR_SIGMA, count), np.zeros(count)
    excess, error = BETA * true_c + random.normal(0, SCATTER, count), zero + colour_error
    c, step = random.normal(true_c, error), random.choice([-0.5, 0.5], count)
    return Supernovae(z, excess, zero, c, step, zero, zero + 0.01, error**2, zero, zero, zero, zero)


def test_a_noisy_colour_is_shrunk_by_its_own_error():
    errors = np.tile([0.02, 0.08], 20_000)
    simulated, data = supernovae(40_000, 1, errors), supernovae(40_000, 2, errors)
    correction = learn_correction(simulated, simulated.residual, np.ones(40_000)).correction
    corrected = data.residual - correction.bias(data)
    for error in (0.02, 0.08):
        best = np.hypot(SCATTER, BETA * COLOUR_SIGMA * error / np.hypot(COLOUR_SIGMA, error))
        assert corrected[errors == error].std() == pytest.approx(best, rel=0.025)
        assert np.sqrt(correction.variance(data)[errors == error].mean()) == pytest.approx(best, rel=0.04)


def test_a_fits_errors_do_not_pull_distances_towards_the_simulations():
    # A fainter supernova has larger errors. Data that are all 0.1 mag fainter must stay 0.1 mag fainter.
    def observed(seed, fainter):
        true, random = supernovae(40_000, seed, 0), np.random.default_rng(seed + 10)
        error = 0.07 * 10 ** (0.4 * (true.excess + fainter))
        return true._replace(excess=true.excess + fainter, c=random.normal(true.c, error), var_c=error**2)

    simulated, data = observed(1, 0.0), observed(2, 0.1)
    correction = learn_correction(simulated, simulated.residual, np.ones(40_000)).correction
    ours, theirs = (np.mean(one.residual - correction.bias(one)) for one in (data, simulated))
    assert ours - theirs == pytest.approx(0.1, abs=0.005)


def test_a_selection_by_brightness_gives_malmquists_bias():
    # Weights of exp(-k m) move a Gaussian of width sigma by -k sigma^2. Here k grows as 4 z.
    simulated = supernovae(60_000, 3, 1e-4)
    weight = np.exp(-4 * simulated.z * simulated.residual)
    correction = learn_correction(simulated, simulated.residual, weight).correction
    for low in (0.1, 0.4, 0.7):
        part = simulated.take((simulated.z > low) & (simulated.z < low + 0.3))
        assert correction.bias(part).mean() == pytest.approx(-4 * (low + 0.15) * SCATTER**2, abs=0.004)


def test_a_stored_model_gives_the_same_distances():
    simulated, p_ia = supernovae(2000, 4, 0.04), np.full(2000, 0.7)
    correction = learn_correction(simulated, simulated.residual, np.ones(2000)).correction
    contaminants = learn_contaminants(simulated, simulated.residual + 1, p_ia)
    model = SurveyModel(correction, contaminants, True, np.ones((4, 2)), np.eye(4))
    restored = SurveyModel.restored(json.loads(json.dumps(model.written())))
    np.testing.assert_equal(restored.correct(simulated, p_ia), model.correct(simulated, p_ia))


def contaminated(count, seed, *, rate, offset):
    """Return a sample whose contaminants are `rate` times as many as p_ia says, and `offset` fainter."""
    random, ones = np.random.default_rng(seed), np.ones(count)
    p_ia = random.beta(4, 1, count)
    is_ia = random.random(count) < p_ia / (p_ia + rate * (1 - p_ia))
    residual = np.where(is_ia, random.normal(0, 0.15, count), random.normal(0.3 + offset, 0.3, count))
    gaussian = np.broadcast_to([[1.0, 0.0], [0.0, 0.0], [1.0, 1.0]], (count, 3, 2))
    z, zero = random.uniform(0.1, 1, count), 0 * ones
    columns = zero.astype(int), z, zero, zero, zero, residual, 0.15**2 * ones, zero, gaussian, p_ia
    return Corrected(*columns, 0.3 * ones, 0.3 * ones), is_ia


def test_beams_finds_contaminants_that_are_commoner_and_fainter_than_simulated():
    given, is_ia = contaminated(20_000, 5, rate=3, offset=0.2)
    mixture = fit_mixture(given, 1)
    for name, true in (("log_contaminant_rate", np.log(3)), ("contaminant_offset", 0.2)):
        assert abs(mixture.named(name) - true) < 4 * mixture.errors(name) < 0.3
    found = mixture.classify(given)
    assert abs(np.average(found.residual, weights=found.ia_weight)) < 0.01  # p_ia alone leaves 0.17
    assert found.posterior.sum() == pytest.approx(is_ia.sum(), rel=0.04)


def test_a_coefficient_that_the_user_fixes_is_not_fitted_again():
    given, _ = contaminated(3000, 6, rate=1, offset=0)
    x1 = np.random.default_rng(7).normal(0, 1, 3000)
    given = given._replace(x1=x1, residual=given.residual - 0.04 * x1)
    assert fit_mixture(given, 1).named("alpha") == pytest.approx(0.04, abs=0.015)
    assert fit_mixture(given, 1, {"alpha": 0.14}).named("alpha") == pytest.approx(0, abs=1e-6)


def test_the_errors_of_beams_hold_the_doubt_about_the_contaminants():
    pulls, without = [], []
    for seed in range(60):
        given, _ = contaminated(600, seed, rate=2, offset=-0.05)
        mixture = fit_mixture(given, 1)
        found = mixture.classify(given)
        weight = found.ia_weight / found.variance
        mean, shared = (np.average(one, 0, weight) for one in (found.residual, mixture.shifts(given.z)))
        pulls.append(mean / np.sqrt(1 / weight.sum() + shared @ shared))
        without.append(mean * np.sqrt(weight.sum()))
    assert np.std(pulls) == pytest.approx(1, abs=4 / np.sqrt(2 * 60))
    assert np.std(without) > 1.25 * np.std(pulls)


@pytest.mark.parametrize("size", [0.0, 0.05])
def test_waves_in_a_photometric_hubble_diagram_become_shared_errors_but_a_cosmology_does_not(size):
    random = np.random.default_rng(6)
    z = random.uniform(0.1, 1.1, 20_000)
    cosmology = distance_modulus(z, Cosmology(0.4, w=-0.6)) - distance_modulus(z, Cosmology())
    residual = cosmology + size * np.sin(z * 2 * np.pi / 0.35) + random.normal(0, 0.15, len(z))
    found, _ = redshift_modes(z, z > 0, residual, np.full(len(z), 0.15**-2))
    assert found == pytest.approx(size, abs=0.012)


def test_twins_average_their_photometry_but_not_their_intrinsic_scatter():
    own = np.array([0.1, 0.2, 0.1]) ** 2
    first, residual, variance = combine_twins(np.array([7, 7, 9]), np.array([0, 0.5, 0.3]), own + 0.01, own)
    assert first.tolist() == [0, 2]
    assert residual == pytest.approx([0.5 * 25 / 125, 0.3])
    assert variance == pytest.approx([0.01 + 1 / 125, 0.02])


def test_a_supernova_that_a_variant_loses_moves_with_its_neighbours():
    survey, z_bin, ones = np.array([0, 0, 0, 0, 1]), np.array([0, 0, 0, 1, 0]), np.ones(5)
    moved = np.array([0.1, 0.3, np.nan, np.nan, 0.7])
    assert variant_shifts(survey, z_bin, 0 * ones, moved, (ones, ones)) == pytest.approx(
        [0.1, 0.3, 0.2, 0.2, 0.7]
    )


def test_a_variant_that_only_changes_weights_moves_the_mean():
    zero, residual = np.zeros(2, int), np.array([0.0, 0.4])
    assert variant_shifts(zero, zero, residual, residual, (np.ones(2), np.array([1.0, 0]))) == pytest.approx(
        -0.2
    )
