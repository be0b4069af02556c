"""Samples are worked on a block at a time, which changes no result and bounds the memory."""

import tracemalloc

import numpy as np
import pyarrow as pa
import pytest

from sncat import arrays
from sncat.cosmology.unbinned import COVARIANCES, sample_of, standardise_in_bins
from sncat.identity import measurements


def supernovae(count, bins):
    rng = np.random.default_rng(0)
    z, x1, c = rng.uniform(0, 1, count), rng.normal(0, 1, count), rng.normal(0, 0.1, count)
    columns = dict.fromkeys(("correction", "mu_fiducial", "host_step", *COVARIANCES), np.zeros(count))
    columns |= {"z": z, "x1": x1, "c": c, "mb": 3 * c - 0.15 * x1 + rng.normal(0, 0.1, count)}
    columns |= {"var_mb": np.full(count, 0.05**2), "p_ia": rng.uniform(0.5, 1, count)}
    return columns, (z * bins).astype(int)


def test_a_fit_in_blocks_is_the_least_squares_fit(monkeypatch):
    monkeypatch.setattr(arrays, "BLOCK", 64)
    columns, z_bin = supernovae(500, 5)
    found = standardise_in_bins(sample_of(columns, 0.0), z_bin, 5, {})
    design = np.column_stack([-columns["x1"], columns["c"], np.eye(5)[z_bin]])
    best, (squares,), *_ = np.linalg.lstsq(design, columns["mb"])
    assert [found.coefficients["alpha"], found.coefficients["beta"], *found.offsets] == pytest.approx(best)
    assert found.scatter[0] ** 2 + 0.05**2 == pytest.approx(squares / (500 - 7))


def test_beams_does_not_depend_on_the_blocks(monkeypatch):
    columns, z_bin = supernovae(500, 5)
    sample = sample_of(columns, 0.0, np.array([0.3, 0.3]))
    whole = standardise_in_bins(sample, z_bin, 5, {})
    monkeypatch.setattr(arrays, "BLOCK", 64)
    found = standardise_in_bins(sample, z_bin, 5, {})
    assert found.weight == pytest.approx(whole.weight)
    assert found.coefficient_errors == pytest.approx(whole.coefficient_errors)


def test_memory_does_not_grow_with_the_bins(monkeypatch):
    monkeypatch.setattr(arrays, "BLOCK", 256)
    columns, z_bin = supernovae(20_000, 50)
    sample = sample_of(columns, 0.0)
    tracemalloc.start()
    standardise_in_bins(sample, z_bin, 50, {})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15 * 8 * 20_000


def test_gathered_pieces_are_their_concatenation():
    rng = np.random.default_rng(0)
    values = [rng.integers(0, 9, (size, 2)) for size in (0, 3, 40, 0, 1)] + [np.full((2, 2), np.nan)]
    found = arrays.gathered({"x": one, "name": pa.repeat(str(len(one)), len(one))} for one in values)
    np.testing.assert_array_equal(found["x"], np.concatenate(values))
    assert found["name"].to_pylist() == [str(len(one)) for one in values for _ in one]


def test_copies_are_found_whichever_share_their_hashes_fall_in(monkeypatch):
    monkeypatch.setattr(measurements, "MOST_SORTED", 100)
    hashes = np.sort(np.random.default_rng(0).integers(0, measurements.NO_HASH, (100, measurements.HASHES)))
    hashes[[50, 99]] = hashes[[3, 7]]
    hashes[[7, 99], 4:] = hashes[10:20] = measurements.NO_HASH
    assert measurements.sharing_pairs(hashes).tolist() == [[3, 50], [7, 99]]
