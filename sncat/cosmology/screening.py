"""Checks of a Hubble diagram made elsewhere: repeated supernovae, outliers, and its matrix's order."""

import numpy as np

from sncat.arrays import Bools, Floats, Ints, blocks

# In a rounded table, two supernovae may have equal numbers by chance. A greater share than this are copies.
CHANCE_REPEATS = 0.1


def first_rows(name: Ints, z: Floats, mu: Floats, mu_err: Floats, *, by_name: bool) -> Ints:
    """Return, for each row, the first row of the same supernova.

    Copies of a row are one supernova. With `by_name`, so are rows of one name within 0.005 in redshift.
    """
    rows = np.column_stack([z, mu, mu_err])
    if len(np.unique(rows, axis=0)) >= (1 - CHANCE_REPEATS) * len(z):
        rows = np.column_stack([rows, name])
    _, first, group = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    first = first[group.ravel()]
    if by_name:
        namesake = np.unique(name, return_index=True)[1][name]
        first = np.where((first == np.arange(len(z))) & (np.abs(z - z[namesake]) < 0.005), namesake, first)
    return first[first]


def merged(first: Ints, mu: Floats, mu_err: Floats) -> tuple[Floats, Floats]:
    """Return the weighted mean mu of each row's supernova, and its smallest error.

    Two light curves of one supernova share its intrinsic scatter, so their errors do not average down.
    """
    smallest, weight = mu_err.copy(), mu_err**-2
    np.minimum.at(smallest, first, mu_err)
    shift = np.bincount(first, weight * (mu - mu[first]))[first] / np.bincount(first, weight)[first]
    return mu[first] + shift, smallest[first]


def is_outlier(z: Floats, residual: Floats, mu_err: Floats, accepted: float = 0) -> Bools:
    """Mark distances that lie over 5 sigma and over 0.5 mag from a robust fit of the diagram's own trend.

    The trend is an offset plus any multiple of mu(Omega_m = 0) - mu(Omega_m = 1), so that it favours no
    cosmology. In a noisy diagram the 0.5 mag grows to five times the scatter, up to 3 mag. `accepted` is
    added to it: the largest residual that the diagram's makers saw and kept, such as a contaminant's.
    """
    root = np.sqrt(1 + z)  # the two flat universes' distances are in the ratio root (root + 1) / 2
    shape = 5 * np.log10(root * (root + 1) / 2) * (len(z) >= 10)
    left, scale = residual - np.median(residual), np.maximum(mu_err, np.median(mu_err)) ** 2 + 0.2**2
    for _ in range(10):  # Reweighted least squares, under a Cauchy loss with a scale of 0.2 mag or the error.
        normal = np.zeros((2, 3))
        for rows in blocks(len(z)):
            columns = np.stack([np.ones_like(shape[rows]), shape[rows], residual[rows]])
            normal += columns[:2] / (scale[rows] + left[rows] ** 2) @ columns.T
        offset, slope = np.linalg.lstsq(normal[:, :2], normal[:, 2], rcond=1e-12)[0]
        left = residual - offset - slope * shape
    scatter = 1.4826 * np.median(np.abs(left))
    return np.abs(left) > np.maximum(5 * mu_err, np.clip(5 * scatter, 0.5, 3) + accepted)


def is_misordered(matrix_err: Floats, table_err: Floats) -> bool:
    """Return whether the square root of a covariance's diagonal lists a table's errors in another order.

    Systematics only add variance: if some order puts every matrix error at or above the table's, this one
    must. Pantheon+'s matrix gives about 70% of its table's errors, so there the ranks must correlate.
    """
    if (np.sort(matrix_err) > 0.98 * np.sort(table_err)).all() and (matrix_err < 0.8 * table_err).any():
        return True
    matrix_spread, table_spread = np.std(np.log([matrix_err, table_err]), axis=1)
    if len(table_err) < 50 or min(matrix_spread, table_spread) < max(0.1, matrix_spread / 2):
        return False
    ranks = [np.searchsorted(np.sort(errors), errors) for errors in (matrix_err, table_err)]
    return bool(np.min(np.corrcoef(ranks)) < 0.3)
