"""What a stored model does with data that are unlike its training set."""

import pytest

from sncat.errors import SncatError
from tests.support.predicting import copy_of
from tests.support.statistics import fraction_tolerance


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"flux": "10 * flux", "flux_err": "10 * flux_err"}, r"zero point seems 2\.\d mag off in B, I, R, V"),
        ({"flux": "flux / 4", "flux_err": "flux_err / 4"}, r"zero point seems 1\.\d mag off"),
        ({"flux_err": "8 * flux_err"}, "the noise differs in B, I, R, V"),
        ({"flux_err": "if(band = 'R', 10, 1) * flux_err"}, "zero point differs in R "),
        ({"flux": "30 * flux"}, "the brightness differs"),
        ({"points": "floor(mjd / 6) % 4 = 0 and mjd % 6 < 3"}, "the cadence is"),
        ({"points": "band != 'V'"}, "it lacks V"),
        ({"z_host": "z_host + 1.5"}, "the median redshift is"),
    ],
)
def test_a_data_set_unlike_the_training_set_is_refused_by_what_differs(catalog, classify, changes, named):
    classify()
    copy_of(catalog, "odd", **changes)
    with pytest.raises(SncatError, match=named):
        catalog.predict(using="run", dataset="odd", name="applied")
    assert "odd_like_salt_host" not in set(catalog.log().run)


def test_the_refusal_can_be_overruled_and_is_then_recorded(catalog, classify):
    classify()
    copy_of(catalog, "odd", flux="10 * flux", flux_err="10 * flux_err")
    run = catalog.predict(using="run", dataset="odd", allow_unlike=True, name="applied")
    assert "zero point" in run.summary["unlike_training"]
    assert run.frame().flag.str.contains("depth|no features").all()


def test_a_few_odd_objects_are_flagged_among_the_rest(catalog, classify):
    classify()
    odd = catalog.sql("select object_id from objects where dataset = 'other' limit 3").object_id
    factor = f"if(object_id in {tuple(odd)}, 10, 1)"
    copy_of(catalog, "mixed", flux=f"{factor} * flux", flux_err=f"{factor} * flux_err")
    run = catalog.predict(using="run", dataset="mixed", name="applied")
    found = run.frame()
    assert set(found.object_id[found.flag.fillna("").str.contains("depth")]) == set(odd)
    assert run.summary["unlike_training_in_depth"] == 3
    assert set(catalog.sql("select object_id from classified where flag like '%depth%'").object_id) == set(
        odd
    )


def test_a_model_of_the_nearest_objects_may_type_the_whole_survey(catalog, classify):
    classify(train="z_host < 0.3")
    found = catalog.predict(using="run", dataset="other", name="applied").frame()
    far = catalog.sql("select object_id from objects where dataset = 'other' and z_host > 0.4").object_id
    assert len(found) == 150
    assert len(far) > 20
    assert found.flag[found.object_id.isin(far)].str.contains("redshift|no features").all()


def test_one_alert_in_one_band_is_typed_and_an_unknown_band_is_named(catalog, classify):
    classify(features="bazin", host_z=False)
    first = "(select min(object_id) from objects where dataset = 'other')"
    copy_of(catalog, "lone", objects=f"object_id = {first}", points="band = 'R'")
    assert len(catalog.predict(using="run", dataset="lone", name="on_lone").frame()) == 1

    catalog.fit_bazin(dataset="sim", band=["B", "V"], name="blue")
    classify(features="blue", host_z=False)
    assert catalog.predict(using="run", dataset="other", name="applied").summary["bands_not_used"] == "R I"


def test_an_object_without_features_gets_the_training_sets_share_of_ia(catalog, classify):
    classify(features="bazin")  # its host's redshift alone would let the trees guess
    copy_of(catalog, "gaps", points="object_id not like '%1' or mjd = first_mjd")
    found = catalog.predict(using="run", dataset="gaps", name="applied").frame()
    blank = found[found.object_id.str.endswith("1")]
    share = catalog.sql("select is_ia from splits inner join truth using (dataset, object_id)").is_ia.mean()
    assert len(blank) == 15
    assert set(blank.flag) == {"no features"}
    assert blank.p_ia.to_numpy() == pytest.approx(share)


def test_a_model_of_whole_curves_is_flagged_and_calibrated_on_young_ones(catalog, classify):
    classify(features="bazin", host_z=False, train="all")
    catalog.simulate(name="more", count=800, seed=5)
    run = catalog.predict(using="run", dataset="more", days=14, name="young")
    found = run.frame().merge(catalog.sql("select object_id, is_ia from truth where dataset = 'more'"))
    assert found.flag[found.age <= 14].str.contains("unfinished|no features").all()
    assert "--early" in run.summary["note"]
    for _, half in found.groupby(found.p_ia.rank(method="first") > len(found) / 2):
        tolerance = fraction_tolerance(float(half.p_ia.mean()), 400, 250)  # half of each data set
        assert half.is_ia.mean() == pytest.approx(half.p_ia.mean(), abs=tolerance)


@pytest.mark.parametrize("fit", ["bazin", "salt"])  # SALT's t0 counts from the first point
def test_a_model_that_saw_only_detections_is_not_shown_upper_limits(catalog, fit):
    is_seen = "flux > 2 * flux_err"
    copy_of(catalog, "detections", points=is_seen, objects="object_id like '%0' or object_id like '%1'")
    labels = catalog.sql("select object_id, type as spec_type from truth where dataset = 'other'")
    copy_of(catalog, "taught", points=is_seen, objects="object_id not like '%0' and object_id not like '%1'")
    catalog.ingest(objects=labels, append=True, name="taught")
    settings = {"redshift": "host", "model": "hsiao-salt"} if fit == "salt" else {}
    getattr(catalog, f"fit_{fit}")(dataset="taught", name="fits", **settings)
    catalog.classify(features="fits", host_z=fit == "salt", method="xgb", train="all", name="run")
    copy_of(catalog, "alerts", objects="object_id like '%0' or object_id like '%1'")
    with_limits, without = (
        catalog.predict(using="run", dataset=name, name=f"on_{name}") for name in ("alerts", "detections")
    )
    assert "below S/N 2" in with_limits.summary["points_not_used"]
    both = with_limits.frame().merge(without.frame(), on="object_id")
    assert len(both) > 25
    assert both.p_ia_x.tolist() == both.p_ia_y.tolist()
