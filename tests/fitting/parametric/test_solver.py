from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba import njit
from scipy.optimize import least_squares

from sncat.errors import SncatError
from sncat.fitting.parametric.bazin import MODEL as BAZIN
from sncat.fitting.parametric.derivatives import derivatives_of
from sncat.fitting.parametric.karpenka import MODEL as KARPENKA
from sncat.fitting.parametric.newling import MODEL as NEWLING
from sncat.fitting.parametric.solver import fit, workspace
from sncat.fitting.simd import aligned, lanes
from tests.support.shapes import bands_of, noisy_band

TIME = np.linspace(0, 120, 31)
TRUTHS = {
    "newling": (NEWLING, [5.0, 17.0, 1.8, 1.2, 3.0]),
    "karpenka": (KARPENKA, [5.0, -5.5, 30.0, 52.0, 3.0, 14.0]),
    "bazin": (BAZIN, [5.0, 35.0, 4.0, 22.0, 6.0]),
}
each_model = pytest.mark.parametrize(("model", "truth"), TRUTHS.values(), ids=TRUTHS)


@njit
def _call(function, x, time, out):
    function(lanes.rows(x), lanes.address(time), len(time), lanes.rows(out))


def test_newling_is_the_papers_formula():
    a, phi, sigma, k, psi = 100.0, 10.0, 5.0, 3.0, 8.0
    x = np.array([np.log(a), phi, np.log(sigma), np.log(k), np.log(psi)])
    late = a * (30 / sigma) ** k * np.exp(-30 / sigma) * k**-k * np.e**k + psi
    np.testing.assert_allclose(NEWLING.flux(x, phi + np.array([-1, k * sigma, 30])), [0, a + psi, late])


def test_karpenka_is_the_papers_formula():
    expected = 50 * (1 + 0.01 * (TIME - 45) ** 2) * np.exp(-(TIME - 30) / 20) / (1 + np.exp(-(TIME - 30) / 3))
    np.testing.assert_allclose(
        KARPENKA.flux(np.array([np.log(50), np.log(0.01), 30, 45, 3, 20]), TIME), expected
    )


@each_model
def test_compiled_terms_match_the_formula_and_its_differences(model, truth):
    x, out, size = aligned.zeros(len(truth), lanes.WIDTH), workspace(model, len(TIME)), len(truth)
    x[:] = np.array(truth)[:, None]
    with derivatives_of(model) as function:
        _call(function, x, TIME, out)
    terms = out[: len(TIME) * (size + 1), 3].reshape(len(TIME), size + 1).T
    slopes = [(model.flux(truth + h, TIME) - model.flux(truth - h, TIME)) / 2e-6 for h in 1e-6 * np.eye(size)]
    np.testing.assert_allclose(terms[0], model.flux(np.array(truth), TIME), rtol=1e-11, atol=1e-11)
    np.testing.assert_allclose(terms[1:], slopes, atol=1e-5)


@each_model
def test_exact_data_give_back_their_parameters(model, truth):
    found = fit(model, bands_of((TIME, model.flux(np.array(truth), TIME), np.ones(len(TIME)))))
    np.testing.assert_allclose(found.parameters[0], truth, rtol=2e-3)


@each_model
def test_the_numpy_formula_alone_gives_back_the_parameters(model, truth):
    bands = bands_of((TIME, model.flux(np.array(truth), TIME), np.ones(len(TIME))))
    np.testing.assert_allclose(fit(replace(model, compiled=None), bands).parameters[0], truth, rtol=2e-3)


@pytest.mark.parametrize(
    ("flux", "error"),
    [(lambda x, time: 1 / 0, ZeroDivisionError), (lambda x, time: x[0] * time * np.nan, SncatError)],
)
def test_a_broken_formula_is_an_error_and_not_a_fit(flux, error):
    with pytest.raises(error):
        fit(replace(BAZIN, compiled=None, flux=flux), bands_of(noisy_band(1)))


@each_model
def test_scipy_cannot_improve_a_fit(model, truth):
    bands = bands_of(*(noisy_band(seed) for seed in range(8)))
    found, gains = fit(model, bands), []
    for index, bounds in enumerate(zip(*model.bounds(bands, "wide"), strict=True)):
        time, flux, flux_err = bands.curve(index)
        polished = least_squares(
            lambda x, t, y, e: (model.flux(x, t) - y) / e,
            found.parameters[index],
            bounds=bounds,
            args=(time, flux, flux_err),
        )
        gains.append(found.chi2[index] - 2 * polished.cost)
    assert np.median(gains) < 0.01
    assert max(gains) < 1


@pytest.mark.parametrize("model", [NEWLING, KARPENKA], ids=["newling", "karpenka"])
def test_only_the_papers_priors_clip_a_bright_object(model):
    bands = bands_of(noisy_band(3, height=1e8, noise=5e6))
    wide, papers = fit(model, bands), fit(model, bands, "papers")
    assert wide.chi2[0] < min(papers.chi2[0], 40)
    assert papers.parameters[0, 0] <= model.parameters[0].papers[1] < wide.parameters[0, 0]


@each_model
def test_a_fit_does_not_depend_on_its_neighbours(model, truth):
    bands = bands_of(*(noisy_band(seed, points=10 + 7 * seed) for seed in range(5)))
    assert (
        fit(model, bands).parameters[2].tolist()
        == fit(model, bands.take(np.array([2]))).parameters[0].tolist()
    )


@each_model
@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(
        st.tuples(st.floats(0, 200), st.floats(-1e9, 1e9), st.floats(1e-3, 1e6)), min_size=6, max_size=30
    )
)
def test_any_band_gets_a_point_inside_the_prior_with_its_true_chi2(model, truth, points):
    time, flux, flux_err = np.array(sorted(points)).T
    bands = bands_of((time, flux, flux_err))
    found, (lower, upper) = fit(model, bands), model.bounds(bands, "wide")
    assert ((lower <= found.parameters) & (found.parameters <= upper)).all()
    chi2 = (((model.flux(found.parameters[0], time) - flux) / flux_err) ** 2).sum()
    np.testing.assert_allclose(found.chi2[0], chi2, rtol=1e-5, atol=1e-2)
