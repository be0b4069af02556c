import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sncat.runs.compaction import MANY_FILES, groups_to_merge


@given(st.lists(st.integers(0, 150), max_size=60), st.booleans())
def test_groups_keep_the_order_and_leave_large_files_alone(sizes, eagerly):
    groups = list(groups_to_merge(range(len(sizes)), sizes, 100, eagerly=eagerly))
    assert [item for group in groups for item in group] == list(range(len(sizes)))
    for merged in ([sizes[item] for item in group] for group in groups if len(group) > 1):
        assert max(merged) < 100 and max(merged) <= 0.75 * sum(merged) <= 150


@pytest.mark.parametrize("spread", [0, 0.5, 2])
def test_nights_leave_few_files_and_rewrite_each_row_few_times(spread):
    nights = np.random.default_rng(0).lognormal(3, spread, 3000).round()
    files, rewritten, most = [], 0, 0
    for size in nights:
        groups = list(groups_to_merge([*files, size], [*files, size], math.inf))
        files = list(map(sum, groups))
        rewritten += sum(sum(group) for group in groups if len(group) > 1)
        most = max(most, len(files))
    assert sum(files) == nights.sum()
    assert most < 8 * MANY_FILES and rewritten < math.log(len(nights), 4) * nights.sum()
