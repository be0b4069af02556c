"""What `classify` says beside p_ia, and the runs that could give none."""

import pytest

from sncat.errors import SncatError
from tests.support.predicting import copy_of


def test_young_and_featureless_objects_are_flagged_as_predict_flags_them(catalog, classify):
    points = "case right(object_id, 1) when '1' then mjd = first_mjd when '2' then age < 15 else true end"
    copy_of(catalog, "mixed", points=points)
    labels = "select object_id, type as spec_type from truth where dataset = 'other' and object_id[-1] > '2'"
    catalog.ingest(objects=catalog.sql(labels), append=True, name="mixed")
    catalog.fit_bazin(dataset="mixed", name="fits")
    run = classify(features="fits", host_z=False, train="all")
    found = run.frame().set_index("object_id").sort_index()
    assert set(found.flag[found.index.str.endswith("1")]) == {"no features"}
    young = found[found.index.str.endswith("2")]
    assert (young.age < 15).all()
    assert set(young.flag) <= {"unfinished", "no features"}
    assert run.summary["unfinished_curves"] >= (young.flag == "unfinished").sum() > 0
    applied = catalog.predict(using="run", dataset="mixed", name="applied").frame().set_index("object_id")
    assert found.age.equals(applied.age.sort_index())


@pytest.mark.parametrize("train", ["kfold:5", "all"])
def test_a_data_set_without_labels_is_pointed_to_a_simulation(catalog, classify, train):
    copy_of(catalog, "untyped", objects="object_id like '%0'")
    catalog.fit_bazin(dataset="untyped", name="fits")
    with pytest.raises(SncatError, match=r"has a type to learn from.*--train simulation"):
        classify(features="fits", host_z=False, train=train)


def test_a_run_that_would_keep_neither_predictions_nor_a_model_is_refused(classify):
    with pytest.raises(SncatError, match="--keep-models 0"):
        classify(train="all", keep_models=0)
