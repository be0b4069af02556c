import sys

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from sncat.jobs.classify.options import ENSEMBLES, PUBLISHED
from sncat.learning import automl
from sncat.learning.classifiers import Classifier, probability_of_ia
from sncat.learning.examples import Examples
from sncat.learning.scores import importances


def sample(count, seed=0):
    """Two classes that the first three of 8 features tell apart, with an AUC of 0.993 at best."""
    random = np.random.default_rng(seed)
    is_ia = random.random(count) < 0.3
    features = random.normal(size=(count, 8)).astype(np.float32)
    features[:, :3] += 2 * is_ia[:, None]
    features[::50] = np.nan
    return features, is_ia


def fitted(count=150, **options):
    return Classifier(**options).train(Examples.of(*sample(count)), unlabelled=None, seed=1).model


@pytest.mark.parametrize("method", [*ENSEMBLES, *PUBLISHED])
def test_every_method_learns_and_scores_objects_without_features(method):
    features, is_ia = sample(400, seed=1)
    p_ia = probability_of_ia(fitted(method=method), features)
    assert ((p_ia >= 0) & (p_ia <= 1)).all()
    assert roc_auc_score(is_ia, p_ia) > 0.85


def test_the_pipeline_with_a_kernel_step_learns_from_features_in_units_of_flux():
    (training, labels), (features, is_ia) = sample(300), sample(400, seed=1)
    model = (
        Classifier(method="tpot-wavelets-z-auc")
        .train(Examples.of(1e3 * training, labels), unlabelled=None, seed=1)
        .model
    )
    assert roc_auc_score(is_ia, probability_of_ia(model, 1e3 * features)) > 0.85


def test_importance_is_each_features_share_of_a_linear_model():
    features = np.random.default_rng(0).normal(size=(500, 3))
    # 200 shuffled objects give each mean change to 6%, and so these shares to 0.016.
    assert importances(lambda rows: rows @ [3, 0, -1], features, seed=0) == pytest.approx(
        [0.75, 0, 0.25], abs=4 * 0.016
    )


def test_tpot_is_imported_without_its_check_for_updates(tmp_path, monkeypatch):
    (tmp_path / "update_checker.py").write_text("def update_check(*_): raise SystemExit('went online')")
    (tmp_path / "tpot.py").write_text("from update_checker import update_check\nupdate_check('tpot', '1')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "tpot", None)  # so that the real one, or none, is back afterwards
    del sys.modules["tpot"]
    assert automl.import_tpot().__file__ == str(tmp_path / "tpot.py")
