import numpy as np
import pytest
from sklearn.metrics import accuracy_score, confusion_matrix, f1_score, precision_score

from sncat.errors import SncatError
from sncat.learning.examples import REAL_CLASSES
from tests.support.surveys import header, ingest, made_up

CLASSES = {
    "Ia": ["Ia", "Ia-91T"],
    "Ia-pec": ["Ia-91bg", "Iax", "Ia-CSM", "Ia-pec"],
    "II": ["II", "IIP", "IIL", "II-pec", "II?", "IIL/P"],
    "IIn": ["IIn", "SLSN-II", "IIn-pec"],
    "Ibc": ["Ib", "Ic", "Ib/c", "Ibc", "Ic-BL", "IcBL", "Ibn", "Icn", "IIb", "Ib-pec"],
    "SLSN-I": ["SLSN-I", "SLSN-Ic"],
    "other": ["TDE", "ILRT", "AGN", "nova", "Ca-rich"],
}


def by_class(catalog, run):
    rows = catalog.sql("select * from class_probabilities where run = ?", [run])
    return rows.pivot(index=["trial", "object_id"], columns="type", values="p")


def test_real_types_fall_into_the_classes(fitted):
    assert tuple(CLASSES) == REAL_CLASSES
    for name, types in CLASSES.items():
        sql = "select supernova_class(unnest(?), ?) as name"
        assert fitted.sql(sql, [types, name == "Ia"]).name.tolist() == [name] * len(types)


def test_a_simulation_keeps_its_classes_and_their_scores_are_scikit_learns(catalog, classify):
    run = classify(multiclass=True, train="kfold:2", param={"n_estimators": 20})
    p, truth = by_class(catalog, "run"), catalog.sql("select * from truth where dataset = 'sim'")
    assert set(p) == set(truth.type)
    assert p.sum(axis=1).to_numpy() == pytest.approx(np.ones(500), abs=1e-6)
    assert p["Ia"].equals(run.frame().set_index(["trial", "object_id"]).p_ia.sort_index())

    true, best = truth.set_index("object_id").type[p.index.get_level_values(1)].to_numpy(), p.idxmax(axis=1)
    losses = [-np.log(p[name][true == name]).mean() for name in p]
    expected = {
        "accuracy": accuracy_score(true, best),
        "macro_f1": f1_score(true, best, average="macro"),
        "balanced_log_loss": np.mean(losses),
    }
    assert {name: run.summary[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    scores = catalog.sql("select * from class_scores order by type")
    purity = precision_score(true, best, average=None, zero_division=np.nan)
    assert scores.purity.to_numpy() == pytest.approx(purity, nan_ok=True)
    counts = catalog.sql("from class_confusion").pivot(
        index="true_type", columns="type", values="n_predictions"
    )
    assert np.array_equal(counts.reindex(columns=counts.index).fillna(0), confusion_matrix(true, best))

    (axes,) = catalog.plot("confusion", "run").axes
    shown = np.sort(axes.images[0].get_array().diagonal())
    assert shown.tolist() == pytest.approx(sorted(scores.completeness))


def test_real_data_has_every_class_and_unlabelled_objects_are_typed(catalog, classify, tmp_path):
    codes = [1, 29, 33, 23] * 6 + [-9] * 3
    supernovae = [
        one._replace(header=header(sntype=code)) for one, code in zip(made_up(27), codes, strict=True)
    ]
    ingest(catalog, tmp_path, supernovae, name="real")
    fits = catalog.fit_bazin(dataset="real", name="real_bazin").name
    run = classify(features=fits, host_z=False, multiclass=True, train="all")
    p = by_class(catalog, "run")
    assert set(p) == set(REAL_CLASSES) and len(p) == 3 and (p > 0).all(axis=None)
    assert catalog.sql("from class_predictions").true_type.isna().tolist() == [True] * 3
    assert "accuracy" not in run.summary


def test_the_default_reads_templates_and_predict_repeats_it(catalog):
    quick = {"n_estimators": 10, "steps": 30}
    run = catalog.classify(
        dataset="sim", salt_model="hsiao-salt", multiclass=True, train="random:200", param=quick, name="run"
    )
    assert "template_odds_Ia" in set(run.frame("importances").feature)
    again = catalog.predict(using="run", dataset="sim", name="again")
    assert by_class(catalog, "again").equals(by_class(catalog, "run"))
    assert again.summary["macro_f1"] == run.summary["macro_f1"]


def test_a_search_for_ia_alone_is_refused(classify):
    with pytest.raises(SncatError, match="tuned for Ia alone"):
        classify(multiclass=True, search="auc")


def test_a_final_model_of_a_fully_typed_sample_types_another(catalog, classify):
    quick = {"n_estimators": 5, "steps": 10}
    run = classify(multiclass=True, method="default", train="all", param=quick)
    assert len(run.frame("class_probabilities")) == 0
    assert catalog.predict(using="run", dataset="other", name="applied").summary["accuracy"] > 0.5
    assert len(by_class(catalog, "applied")) == 150
