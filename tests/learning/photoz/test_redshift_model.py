import numpy as np

from sncat.learning.photoz.redshift_model import TrainingRange


def test_outlying_features_and_intervals_at_an_end_are_flagged_and_vague_ones_are_not():
    z = np.linspace(0.1, 1.1, 201)
    limits = TrainingRange([3]).fit(np.tile(np.linspace(0, 1, 201), (4, 1)).T, z, z - 0.05, z + 0.05)
    usual, nan = [0.5] * 4, np.nan
    cases = [
        (usual, (0.07, 1.13), False),
        ([2, -1, nan, nan], (0.4, 0.5), False),
        ([2, -1, 2, 0.5], (0.4, 0.5), True),
        ([0.5, 0.5, 0.5, 0.998], (0.4, 0.5), True),
        (usual, (0.06, 0.3), True),
        (usual, (0.9, 1.14), True),
    ]
    features, intervals, expected = map(np.array, zip(*cases, strict=True))
    assert limits.excludes(features, *intervals.T).tolist() == expected.tolist()


def test_a_vague_answer_is_flagged_if_the_model_cannot_resolve_its_training_range():
    z, features = np.linspace(0.5, 0.6, 201), np.zeros((201, 1))
    limits = TrainingRange().fit(features, z, z - 0.03, z + 0.03)
    assert limits.excludes(features[:2], np.array([0.52, 0.54]), np.array([0.58, 0.56])).tolist() == [
        True,
        False,
    ]
