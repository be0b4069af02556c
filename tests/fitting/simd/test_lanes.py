import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba import njit

from sncat.fitting.simd import aligned, lanes


@njit
def _exp_and_log(values):
    exps, logs = np.empty_like(values), np.empty_like(values)
    for first in range(0, len(values), lanes.WIDTH):
        lanes.store(exps, first, lanes.exp(lanes.load(values, first)))
        lanes.store(logs, first, lanes.log(lanes.load(values, first)))
    return exps, logs


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e3, 1e3), min_size=1, max_size=20))
def test_exp_matches_numpy_and_saturates(values):
    np.testing.assert_allclose(
        _exp_and_log(np.array(values))[0], np.exp(np.clip(values, -150, 150)), rtol=1e-13
    )


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(1e-300, 1e300), min_size=1, max_size=20))
def test_log_matches_numpy(values):
    np.testing.assert_allclose(_exp_and_log(np.array(values))[1], np.log(values), rtol=1e-13)


def test_workspaces_are_aligned_for_vector_loads():
    assert {aligned.zeros(count, lanes.WIDTH).ctypes.data % (8 * lanes.WIDTH) for count in range(1, 30)} == {
        0
    }


@njit
def _operations(a, b, order, out):
    x, y = lanes.load(a, 0), lanes.gather(b, order, 0)
    lanes.store(out[0], 0, (x + y) * (2.0 - x) / y)
    lanes.store(out[1], 0, lanes.where(((x > 0.0) & (x < y)) | (y > 1.5), lanes.sqrt(y), -1.0))
    lanes.store(out[2], 0, lanes.clip(lanes.with_lane(x, 1, np.nan), -0.5, y))
    return lanes.any_of(x > y), lanes.lane(x, lanes.WIDTH - 1)


@pytest.mark.parametrize("count", [2, 5, 8])
def test_each_operation_matches_numpy_however_few_lanes_are_filled(count):
    random = np.random.default_rng(count)
    x, b, order = random.normal(size=count), random.uniform(0.5, 2, count), random.permutation(count)
    y, out = b[order], np.empty((3, count))
    assert _operations(x, b, order, out) == ((x > y).any(), x[-1])
    np.testing.assert_allclose(out[0], (x + y) * (2 - x) / y, rtol=1e-14)
    np.testing.assert_array_equal(out[1], np.where(((x > 0) & (x < y)) | (y > 1.5), np.sqrt(y), -1))
    np.testing.assert_array_equal(out[2], np.where(np.arange(count) == 1, -0.5, np.clip(x, -0.5, y)))


@njit
def _blocks(doubles, singles, offsets, out):
    x, y = lanes.read(doubles, (1, 3)), lanes.read(singles, (1, 3))
    lanes.write(out, (0, 0), lanes.double(2 * y - lanes.single(x)))
    lanes.write(out, (1, 0), lanes.floor(x))
    for k, column in enumerate(lanes.neighbours(singles, (1, 2), lanes.read(offsets, (0,)))):
        lanes.write(out, (2 + k, 0), lanes.double(column))
    return lanes.total(x)


def test_blocks_of_an_array_and_their_neighbours_match_numpy():
    random = np.random.default_rng(0)
    doubles, singles = random.normal(0, 5, (2, 20)), random.normal(size=(2, 20)).astype(np.float32)
    offsets, out = random.integers(0, 15, 8), np.empty((6, 8))
    x, y = doubles[1, 3:11], singles[1, 3:11]
    assert _blocks(doubles, singles, offsets.astype(float), out) == pytest.approx(x.sum(), rel=1e-13)
    np.testing.assert_allclose(out[0], 2 * y - x, atol=1e-5)
    np.testing.assert_array_equal(out[1], np.floor(x))
    np.testing.assert_array_equal(out[2:], singles[1, 2 + offsets + np.arange(4)[:, None]])
