"""`classify --early`, and its model on curves of any age."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest

import sncat
from sncat.errors import SncatError
from sncat.jobs.predict.applying import PredictChunk
from sncat.learning.blend import Blend
from tests.support.predicting import copy_of
from tests.support.statistics import fraction_tolerance

SMALL = {
    "dataset": "sim",
    "salt_model": "hsiao-salt",
    "early": True,
    "param": {"n_estimators": 40, "steps": 60},
}


@pytest.fixture(autouse=True)
def few_cuts():
    with mock.patch("sncat.jobs.classify.early.MOST_CUTS", 3):
        yield


def test_one_model_types_young_curves_and_sees_nothing_after_the_cut(catalog):
    with mock.patch.object(Blend, "learn", autospec=True, side_effect=Blend.learn) as learn:
        catalog.classify(**SMALL, train="random:300", name="early")
    _, examples, unlabelled = learn.call_args.args
    assert np.unique(examples.group, return_counts=True)[1].tolist() == [4] * 300
    assert unlabelled is None

    copy_of(catalog, "whole")
    copy_of(catalog, "wild", flux="if(age > 10, 1e6 * sin(mjd), flux)")
    run, wild = (
        catalog.predict(using="early", dataset=name, days=10, name=f"p_{name}") for name in ("whole", "wild")
    )
    assert run.frame().p_ia.equals(wild.frame().p_ia)
    assert "unfinished_curves" not in run.summary
    found = run.frame().merge(catalog.sql("select object_id, is_ia from truth where dataset = 'other'"))
    for _, half in found.groupby(found.p_ia > found.p_ia.median()):
        share = float(half.p_ia.mean())
        assert half.is_ia.mean() == pytest.approx(share, abs=fraction_tolerance(share, 75, 150))
    assert found.p_ia[found.is_ia].mean() > found.p_ia[~found.is_ia].mean() + 0.1


def test_it_combines_with_classes_and_a_simulation(catalog):
    copy_of(catalog, "mine")
    options = SMALL | {"dataset": "mine", "multiclass": True, "train": "simulation", "simulated_objects": 200}
    trained = catalog.classify(**options, name="early")
    again = catalog.predict(using="early", dataset="mine", name="again")
    pd.testing.assert_series_equal(again.frame().p_ia, trained.frame().p_ia)
    young = catalog.predict(using="early", dataset="mine", days=7, name="young").frame("class_probabilities")
    assert young.groupby("object_id").p.sum().to_numpy() == pytest.approx(np.ones(150), abs=1e-5)


def test_a_cluster_does_the_work_and_gives_the_same_answers(catalog, dask):
    clustered = sncat.open(catalog.path, scheduler=dask.address)
    clustered.classify(**SMALL, train="random:60", name="early")
    copy_of(catalog, "here")
    copy_of(catalog, "there")
    for days in (None, 10):
        here = catalog.predict(using="early", dataset="here", days=days, name="p").frame()
        with mock.patch.object(PredictChunk, "__call__", side_effect=AssertionError("not on a worker")):
            there = clustered.predict(using="early", dataset="there", days=days, name="q").frame()
        pd.testing.assert_series_equal(there.p_ia, here.p_ia)


def test_folds_that_would_split_a_supernova_are_refused(classify):
    with pytest.raises(SncatError, match="split the ages of one supernova"):
        classify(early=True, calibrate=True)
