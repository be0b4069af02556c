"""Fits of given distances."""

import numpy as np
import pytest

from sncat.cosmology.hubble import fit_distances
from sncat.cosmology.solver import Model


def test_residuals_are_centred_when_a_systematic_moves_all_distances():
    random = np.random.default_rng(0)
    z, pattern = random.uniform(0.02, 1, 500), random.normal(0, 0.03, 500)
    residual = pattern + random.normal(0, 0.1, 500)
    points = {"z": z, "mu": residual, "residual": residual, "mu_err": np.full(500, 0.1)}
    fit = fit_distances(points | {"modes": 0.2 + pattern[:, None]}, None, Model("flat-lcdm", {}, {}))
    assert fit.points["residual"].mean() == pytest.approx(0, abs=1e-6)
