from functools import partial

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from sncat.curves import Curves, offsets_from, take
from sncat.learning.classifiers import Classifier, probability_of_ia
from sncat.learning.curve_statistics import of_points
from sncat.learning.examples import Examples, RowCurves, joined_examples
from sncat.learning.storage import dump_model, load_model
from sncat.learning.with_curves import WithCurves

DAYS = np.arange(-30.0, 60, 3)


def bells(widths, seed=0, noise=150.0):
    """Return curves in one band, which are normal in time with these widths in days."""
    random, count = np.random.default_rng(seed), len(widths)
    flux = random.uniform(1000, 3000, (count, 1)) * np.exp(-0.5 * (DAYS / widths[:, None]) ** 2)
    flux = (flux + noise * random.normal(size=flux.shape)).ravel()
    offsets, band = offsets_from(np.full(count, len(DAYS))), np.zeros(len(flux), np.int64)
    return Curves(offsets, np.tile(DAYS, count), band, flux, np.full(len(flux), noise))


def examples(count, seed, ia_width=9):
    """Return rows whose features are noise, and whose curves are wider unless they are Ia."""
    is_ia = np.arange(count) % 2 == 0
    curves = RowCurves.of(partial(take, bells(np.where(is_ia, ia_width, 13), seed)), count, 1)
    return Examples.of(np.random.default_rng(seed).normal(size=(count, 2)), is_ia, curves=curves)


def test_a_stored_classifier_tells_the_classes_by_their_curves_alone():
    classifier, new = Classifier(fixed={"n_estimators": 10, "steps": 20}), examples(200, seed=1)
    model = classifier.train(examples(80, seed=0), unlabelled=None, seed=0).model
    p_ia = probability_of_ia(model, new.features, new.curves)
    assert roc_auc_score(new.is_ia, p_ia) > 0.95
    assert np.array_equal(probability_of_ia(load_model(dump_model(model)), new.features, new.curves), p_ia)


def test_a_training_row_has_evidence_from_templates_that_left_its_group_out():
    alike, model = examples(200, seed=0, ia_width=13), WithCurves(bands=1, has_statistics=False)
    twice = model.learn(joined_examples([alike, alike]), seed=0).features[
        :, 2 + model.names.index("template_odds_Ia")
    ]
    assert np.array_equal(twice[:200], twice[200:])
    seen = model.inputs(alike.features, alike.curves)[:, 2]
    left_out, in_sample = (roc_auc_score(alike.is_ia, odds) for odds in (twice[:200], seen))
    assert left_out == pytest.approx(0.5, abs=4 / np.sqrt(3 * 200))
    assert in_sample > left_out + 0.05


def test_a_curve_without_points_has_no_evidence():
    model = WithCurves(bands=1, has_statistics=True)
    model.learn(examples(40, seed=0), seed=0)
    empty = Curves(np.zeros(2, np.int64), *(column[:0] for column in bells(np.ones(1))[1:]))
    found = model.inputs(np.zeros((1, 2)), RowCurves.of(partial(take, empty), 1, 1))[0, 2:]
    assert np.isnan(found[[name != "points_chi2_elsewhere" for name in model.names]]).all()


def test_joined_rows_read_their_own_curves_in_any_order():
    one, other = examples(3, seed=0), examples(2, seed=1)
    found = joined_examples([one, other]).take(np.array([4, 0, 3])).curves.read()
    expected = [other.curves[1:].read(), one.curves[:1].read(), other.curves[:1].read()]
    assert np.array_equal(found.flux, np.concatenate([curves.flux for curves in expected]))


def test_statistics_are_those_of_a_bell():
    found = of_points(bells(np.array([8.0]), noise=0.01), bands=1)
    days = {name: 5 * np.sinh(found[f"points_{name}"][0]) for name in ("day_sd", "width_0.5")}
    assert days == pytest.approx({"day_sd": 8, "width_0.5": 18}, abs=0.02)  # the points within 9.4 days
