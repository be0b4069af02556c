"""Curves that are cut short, and data sets that grow."""

from unittest import mock

import pandas as pd
import pytest

from sncat.errors import SncatError
from tests.support.predicting import copy_of

DEFAULT = {"features": (), "dataset": "sim", "salt_model": "hsiao-salt"}
LATER = "coalesce(age > 14, false)"


def answers(run):
    return run.frame().set_index("object_id").sort_index()[["p_ia", "age", "flag"]]


def test_no_point_after_the_cut_reaches_the_answer(catalog, classify):
    classify(**DEFAULT)
    copy_of(catalog, "whole")
    copy_of(catalog, "wild", flux=f"if({LATER}, 1e6 * sin(mjd), flux)", flux_err=f"if({LATER}, 1, flux_err)")
    copy_of(catalog, "then", points=f"not {LATER}")
    whole, wild = (
        answers(catalog.predict(using="run", dataset=name, days=14, name=f"on_{name}"))
        for name in ("whole", "wild")
    )
    pd.testing.assert_frame_equal(wild, whole, check_exact=True)
    pd.testing.assert_frame_equal(answers(catalog.predict(using="run", dataset="then", name="p")), whole)
    assert 10 < whole.age.max() <= 14
    assert whole.p_ia.nunique() > 100


@pytest.mark.parametrize("days", [None, 30])
def test_after_an_append_only_the_changed_objects_are_predicted(catalog, classify, days):
    classify()
    is_new, has_grown = "object_id like '%11'", "object_id like '%22' and mjd > first_mjd + 30"
    with mock.patch("sncat.formats.reading.OBJECTS_PER_BATCH", 60):
        copy_of(catalog, "nightly", points=f"not ({is_new} or {has_grown})")
        catalog.predict(using="run", dataset="nightly", days=days, name="p")
        copy_of(catalog, "nightly", points=f"{is_new} or {has_grown}", append=True)
    run = catalog.predict(using="run", dataset="nightly", days=days, name="p")
    copy_of(catalog, "at_once")
    assert run.summary["computed"] == 4
    at_once = catalog.predict(using="run", dataset="at_once", days=days, name="q")
    pd.testing.assert_frame_equal(answers(run), answers(at_once))


def test_another_model_computes_every_object_again(catalog, classify):
    classify()
    copy_of(catalog, "nightly", objects="object_id not like '%11'")
    before = answers(catalog.predict(using="run", dataset="nightly", name="p"))
    copy_of(catalog, "nightly", objects="object_id like '%11'", append=True)
    classify(seed=1)
    after = answers(catalog.predict(using="run", dataset="nightly", name="p"))
    assert (after.p_ia[before.index] != before.p_ia).mean() > 0.9


def test_fits_of_whole_curves_cannot_serve_a_cut(catalog):
    with pytest.raises(SncatError, match="--features names fits of whole curves"):
        catalog.predict(using="run", dataset="sim", features="salt_host", days=7, name="p")
