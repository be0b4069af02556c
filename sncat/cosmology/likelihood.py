"""A Hubble diagram of any size, compressed to a small quadratic form.

A model's mu(z) less the fiducial one is smooth, so its values at a few Chebyshev nodes give it everywhere.
With linear nuisance parameters marginalised, chi2 is then a quadratic form in those values.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from sncat.arrays import Floats
from sncat.cosmology.distances import Cosmology, distance_modulus

FIDUCIAL = Cosmology()
BLOCK = 2048  # points summed at a time, so that they stay in the processor's cache


class Nodes(NamedTuple):
    """Chebyshev nodes in ln(1 + z), from 0 to `z_max`."""

    z_max: float
    size: int = 16

    @property
    def z(self) -> Floats:
        return np.expm1((chebyshev.chebpts1(self.size) + 1) / 2 * np.log1p(self.z_max))

    def basis(self, z: Floats) -> Floats:
        """Return [..., node]: the weights that interpolate the nodes' values to `z`."""
        degree = self.size - 1
        to_coefficients = np.linalg.inv(chebyshev.chebvander(chebyshev.chebpts1(self.size), degree))
        return chebyshev.chebvander(2 * np.log1p(z) / np.log1p(self.z_max) - 1, degree) @ to_coefficients

    def shape(self, cosmology: Cosmology) -> Floats:
        """Return [..., node]: the model's mu less the fiducial one."""
        z = self.z
        return distance_modulus(z, cosmology) - distance_modulus(z, FIDUCIAL)


class Diagram(NamedTuple):
    """Hubble diagrams, one a trial. The model is `residual = basis @ shape + design @ nuisance + noise`.

    `residual` [trial, point] is from the fiducial model, `basis` is [trial, point, node] and `design` is
    [trial, point, nuisance]. The points are independent, with the inverse variances `weights`.
    `has_prior` marks the nuisance parameters with a unit Gaussian prior; the others are free.
    """

    nodes: Nodes
    residual: Floats
    basis: Floats
    design: Floats
    has_prior: Floats
    weights: Floats


class Likelihood(NamedTuple):
    """With v = `vector(shape)`, chi2 is v @ form @ v, and the best nuisance parameters are response @ v."""

    nodes: Nodes
    form: Floats
    response: Floats
    nuisance_covariance: Floats


def vector(shape: Floats) -> Floats:
    return np.concatenate([-shape, np.ones((*shape.shape[:-1], 1))], axis=-1)


def decorrelated(diagram: Diagram, covariance: Floats) -> Diagram:
    """Return a diagram of one trial, whose noise has this covariance, as independent points."""
    from scipy.linalg import solve_triangular

    root = np.linalg.cholesky(covariance)
    residual, basis, design = (
        solve_triangular(root, columns[0], lower=True)[None]
        for columns in (diagram.residual, diagram.basis, diagram.design)
    )
    return diagram._replace(residual=residual, basis=basis, design=design, weights=np.ones_like(residual))


def _gram(diagram: Diagram, points: slice) -> Floats:
    parts = diagram.design[:, points], diagram.basis[:, points], diagram.residual[:, points, None]
    columns = np.concatenate(parts, axis=-1)
    return columns.swapaxes(-1, -2) @ (columns * diagram.weights[:, points, None])


def compress(diagram: Diagram) -> Likelihood:
    return compress_pieces([diagram])


def compress_pieces(pieces: Iterable[Diagram]) -> Likelihood:
    """Compress a diagram whose points come some at a time."""
    gram = np.zeros(())
    for diagram in pieces:
        for first in range(0, max(diagram.residual.shape[1], 1), BLOCK):
            gram = gram + _gram(diagram, slice(first, first + BLOCK))
    count = len(diagram.has_prior)
    covariance = np.linalg.pinv(gram[:, :count, :count] + np.diag(diagram.has_prior), 1e-13, hermitian=True)
    response = covariance @ gram[:, :count, count:]
    form = gram[:, count:, count:] - gram[:, count:, :count] @ response
    return Likelihood(diagram.nodes, form, response, np.asarray(covariance, float))
