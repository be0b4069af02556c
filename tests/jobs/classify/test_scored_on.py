"""A summary and the report say which objects a score was computed on."""

from sncat.report.contents import CLASSIFIERS, REDSHIFTS


def in_report(catalog, query, run):
    return catalog.sql(query.format(run=f"run = '{run}'"))[["objects_scored", "scored_on"]].values.tolist()


def test_a_survey_without_truth_is_scored_on_its_typed_objects_alone(catalog, classify):
    trained = classify(trials=2).summary
    assert trained["scored_on"] == "all 300 predicted objects per trial (each has a simulated type)"

    objects = catalog.simulate(name="real", count=150, seed=2, truth=False).frame()
    typed = objects.spec_is_ia.count()
    assert 0 < typed < 150
    expected = f"only the {typed} of 150 predicted objects that have a spectroscopic type"
    assert f"scored on: {expected}" in str(catalog.predict(using="run", dataset="real", name="applied"))
    assert in_report(catalog, CLASSIFIERS, "applied") == [[typed, expected]]


def test_redshift_scores_name_their_objects(catalog):
    run = catalog.photoz(features="bazin", method="ridge", types="all", train="random:200", name="z")
    expected = "all 300 predicted objects (each has a simulated redshift)"
    assert run.summary["scored_on"] == expected
    assert in_report(catalog, REDSHIFTS, "z") == [[300, expected]]
