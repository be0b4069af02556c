import io
import json
import zipfile

import numpy as np
import pytest
import skops.io

from sncat.errors import SncatError
from sncat.learning.classifiers import Classifier, probability_of_ia
from sncat.learning.examples import Examples
from sncat.learning.photoz.baselines import Baseline
from sncat.learning.photoz.networks import Networks
from sncat.learning.photoz.redshift_model import RedshiftModel
from sncat.learning.storage import dump_model, load_model

FEATURES = np.random.default_rng(0).normal(size=(60, 8)).astype(np.float32)
Z = 0.5 + 0.1 * FEATURES[:, 0].astype(float)


def classifier(method):
    quick = {"n_estimators": 10, "steps": 20} if method == "default" else {}
    return (
        Classifier(method=method, fixed=quick)
        .train(Examples.of(FEATURES, Z > 0.5), unlabelled=None, seed=1)
        .model
    )


def redshift_model(regressor):
    model = RedshiftModel(regressor)
    model.train(FEATURES, Z)
    return model


def released(path, **attributes):
    """Return an object that skops writes as it wrote the class that sncat 0.1 had at this path."""
    module, _, name = f"sncat.learning.{path}".rpartition(".")
    found = type(name, (), {"__module__": module})()
    vars(found).update(attributes)
    return found


def with_description(description):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("model.json", json.dumps(description))
    return buffer.getvalue()


@pytest.mark.parametrize(
    "method", ["default", "xgb", "ada", "gb", "tpot-wavelets-auc", "tpot-wavelets-z-auc"]
)
def test_a_classifier_survives_storage(method):
    model = classifier(method)
    again = load_model(dump_model(model))
    assert np.array_equal(probability_of_ia(again, FEATURES), probability_of_ia(model, FEATURES))


@pytest.mark.parametrize("method", ["default", "xgb", "photoz"])
def test_a_built_in_model_is_data_that_names_no_class(method):
    model = redshift_model(Networks()) if method == "photoz" else classifier(method)
    with zipfile.ZipFile(io.BytesIO(dump_model(model))) as archive:
        assert {name.rpartition(".")[2] for name in archive.namelist()} <= {"json", "npy", "bin"}
        description = archive.read("model.json").decode()
    assert json.loads(description)["format"] == 1
    assert not any(package in description for package in ("sncat", "sklearn", "skops"))


def test_a_released_pipeline_gives_its_answers():
    model = classifier("tpot-wavelets-auc")
    again = load_model(skops.io.dumps(model))
    assert np.array_equal(probability_of_ia(again, FEATURES), probability_of_ia(model, FEATURES))


def test_a_released_baseline_gives_its_answers_though_its_classes_are_gone():
    model = redshift_model(Baseline(method="ridge"))
    limits = model.training_range_
    old = released(
        "photoz.model.RedshiftModel",
        regressor=released("photoz.baselines.Baseline", seed=0, pipeline_=model.regressor.pipeline_),
        pool=None,
        uses_host=False,
        edges_=model.edges_,
        prior_=model.prior_,
        reach_=released(
            "photoz.reach.Reach",
            redshifts_=limits.redshifts_,
            width_=limits.width_,
            least_=limits.minima_,
            greatest_=limits.maxima_,
        ),
    )
    np.testing.assert_array_equal(
        load_model(skops.io.dumps(old)).rows(2 * FEATURES), model.rows(2 * FEATURES)
    )


def test_a_released_h2o_model_still_needs_trust():
    arrays = {"edges_": np.arange(3.0), "stacks_": np.eye(2)}
    old = released("photoz.h2o_automl.AutoML", files_=[b"java"], leaderboard_=[{"rank": 1}], **arrays)
    with pytest.raises(SncatError, match=r"--trust sncat\.learning\.photoz\.h2o_automl\.AutoML"):
        load_model(skops.io.dumps(old))
    assert load_model(skops.io.dumps(old), ["sncat.learning.photoz.h2o_automl.AutoML"]).files_ == [b"java"]


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        (with_description({"format": 2, "model": None}), "has format 2.*Upgrade sncat"),
        (with_description({"format": 1, "model": {"kind": "unknown"}}), "cannot be read.*unknown"),
        (with_description({"format": 1, "model": {"kind": "trees"}}), "cannot be read.*base_score"),
        (b"not a zip", "cannot be read"),
    ],
    ids=["newer", "unknown kind", "missing field", "no zip"],
)
def test_a_model_that_cannot_be_read_says_why(stored, message):
    with pytest.raises(SncatError, match=message):
        load_model(stored)
