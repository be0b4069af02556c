import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

from sncat.errors import SncatError
from tests.support.surveys import header, ingest, made_up


def typed(catalog, folder, types, name="real"):
    """Ingest and fit a survey with no truth. In `types`, 1 is Ia, 29 is II and -9 is unknown."""
    supernovae = [
        supernova._replace(header=header(sntype=code, z_host=0.2))
        for supernova, code in zip(made_up(len(types)), types, strict=True)
    ]
    ingest(catalog, folder, supernovae, name=name)
    return catalog.fit_bazin(dataset=name, name=f"{name}_bazin").name


def test_each_trial_predicts_exactly_the_objects_that_it_did_not_train_on(catalog, classify):
    predictions, splits = classify(trials=3).frame(), catalog.sql("select * from splits")
    everyone = sorted(catalog.sql("select object_id from objects where dataset = 'sim'").object_id)
    for trial in range(3):
        trained, predicted = (list(rows.object_id[rows.trial == trial]) for rows in (splits, predictions))
        assert len(trained) == 200
        assert sorted(trained + predicted) == everyone


def test_predictions_are_those_of_xgboost_on_the_papers_five_features(catalog, classify):
    found = classify(param={"subsample": 1, "n_estimators": 20}).frame().set_index("object_id").p_ia
    rows = catalog.sql(
        """select object_id, salt_fits.z, salt_fits.t0 - first_mjd as t0, x0, salt_fits.x1, salt_fits.c, is_ia
        from salt_fits join objects using (dataset, object_id) join truth using (dataset, object_id)"""
    ).set_index("object_id")
    training = rows.drop(found.index)
    model = XGBClassifier(n_estimators=20, learning_rate=0.1, max_depth=5, max_bin=64, n_jobs=1)
    model.fit(training.drop(columns="is_ia"), training.is_ia)

    expected = model.predict_proba(rows.loc[found.index].drop(columns="is_ia"))[:, 1]
    assert found.to_numpy() == pytest.approx(expected, abs=1e-5)


def test_k_folds_give_every_object_one_prediction(catalog, classify):
    classify(train="kfold:3")
    assert catalog.sql("select n_trials from classified").n_trials.tolist() == [1] * 500


def test_a_sql_condition_chooses_the_training_objects(catalog, classify):
    classify(train="z_host < 0.4 -- nearby")
    nearby = catalog.sql("select object_id from objects where dataset = 'sim' and z_host < 0.4")
    assert set(catalog.sql("select object_id from splits").object_id) == set(nearby.object_id)


def test_real_data_trains_on_spectra_and_predicts_the_unlabelled(catalog, classify, tmp_path):
    fits = typed(catalog, tmp_path, [1, 29] * 10 + [-9] * 7)
    run = classify(features=fits, host_z=False, train="spectroscopic")
    assert run.frame().object_id.tolist() == [str(number) for number in range(20, 27)]
    assert catalog.sql("select n_train, n_scored from classifier_scores").values.tolist() == [[20, 0]]


@pytest.mark.parametrize("method", ["xgb", "default"])
def test_changing_held_out_labels_changes_no_prediction(catalog, classify, tmp_path, method):
    found = []
    for name, held_out in (("one", [1, 29, 29] * 5), ("two", [29, 1, -9] * 5)):
        fits = typed(catalog, tmp_path, [1, 29] * 15 + held_out, name)
        run = classify(features=fits, method=method, train="object_id::int < 30", name=f"on_{name}")
        found.append(run.frame().p_ia.tolist())
    assert found[0] == found[1]
    assert np.std(found[0]) > 0


@pytest.mark.parametrize(
    ("types", "train", "message"),
    [
        ([1] * 20, "kfold:2", "only one class"),
        ([1, 29] * 3 + [-9] * 9, "spectroscopic", "too few labels: 3 Ia and 3 others"),
        ([1, 29] * 10, "z_host > 9", "selects no objects"),
        ([1, 29] * 10, "z_hots > 0", "As SQL on `objects`.*z_hots"),
        ([1, 29] * 10, "random:50", "there are 20"),
    ],
)
def test_an_unusable_training_set_is_refused(catalog, classify, tmp_path, types, train, message):
    with pytest.raises(SncatError, match=message):
        classify(features=typed(catalog, tmp_path, types), train=train)
    assert catalog.sql("select * from predictions").empty


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"host_z": False}, "outside redshift.*--host-z"),
        ({"features": "sim"}, "runs of `sncat fit`"),
        ({"dataset": "other"}, "one data set"),
        ({"param": {"max_dept": 3}}, "Did you mean 'max_depth'"),
        ({"param": {"max_depth": "deep"}}, "could not be trained"),
        ({"param": {"n_estimators": "many"}}, "could not be trained"),
        ({"method": "xgboost"}, "no method is named"),
        ({"draws": 10}, "Add --search"),
        ({"minutes": 1}, "only to --method tpot"),
        ({"method": "default", "estimator": LogisticRegression}, r"such as LogisticRegression\(\)"),
    ],
)
def test_bad_options_are_named(classify, options, message):
    with pytest.raises(SncatError, match=message):
        classify(**options)


def test_the_host_redshift_is_a_feature_only_when_allowed(catalog, classify):
    classify(features="bazin", host_z=False, name="without")
    classify(features="bazin", host_z=True, name="with")
    assert catalog.sql("select run from importances where feature = 'z_host'").run.tolist() == ["with"]
    assert catalog.sql("select sum(importance) s from importances group by run").s.tolist() == pytest.approx(
        [1, 1]
    )


def test_training_at_the_true_redshift_keeps_the_split_and_changes_the_model(catalog, classify):
    host, true = (classify(train_redshift=source, name=source).frame() for source in ("host", "true"))
    assert host.object_id.tolist() == true.object_id.tolist()
    assert 0 < np.abs(host.p_ia - true.p_ia).mean() < 0.2


def test_a_search_stores_each_trials_choice_and_leaves_fixed_settings_alone(catalog, classify):
    classify(search="ap", draws=2, folds=2, trials=2, param={"n_estimators": 10})
    chosen = catalog.sql(
        "select parameter, list(distinct value) as v from hyperparameters group by parameter"
    )
    chosen = chosen.set_index("parameter").v
    assert list(chosen["n_estimators"]) == ["10"]
    assert len(chosen["learning_rate"]) == 2


def test_results_do_not_depend_on_the_number_of_threads(classify, monkeypatch):
    found = []
    for threads, redshift in ((1, "auto"), (3, "host")):  # one redshift, under two keys
        monkeypatch.setenv("SNCAT_THREADS", str(threads))
        run = classify(method="default", trials=2, keep_models=0, redshift=redshift)
        assert not run.reused
        found.append(run.frame().p_ia.tolist())
    assert found[0] == found[1]


def test_any_scikit_learn_estimator_serves_and_is_keyed_by_its_settings(classify):
    def run(estimator):
        return classify(method="default", estimator=estimator, keep_models=0)

    assert not run(LogisticRegression(C=1, max_iter=1000)).reused
    assert run(LogisticRegression(C=1, max_iter=1000)).reused
    assert not run(LogisticRegression(C=2, max_iter=1000)).reused
    assert run(LinearSVC()).frame().p_ia.between(0, 1).all()


class Constant(ClassifierMixin, BaseEstimator):
    def fit(self, features, labels):
        self.classes_ = np.unique(labels)
        return self

    def predict_proba(self, features):
        return np.tile([0.75, 0.25], (len(features), 1))


def test_a_users_own_class_is_trained_anew_and_loaded_only_if_trusted(catalog, classify):
    classify(method="default", estimator=Constant())
    assert not classify(method="default", estimator=Constant()).reused
    with pytest.raises(SncatError, match=r"--trust \S+Constant"):
        catalog.predict(using="run", dataset="sim", name="again")


def test_the_default_runs_its_own_fits_and_beats_five_features(catalog, classify):
    plain = classify(name="plain")
    best = catalog.classify(
        dataset="sim", host_z=True, salt_model="hsiao-salt", train="random:200", name="best"
    )
    inputs = catalog.sql("select input_run from run_inputs where run = 'best'").input_run
    assert {"sim_default_salt_free_ia_hsiao_salt", "sim_default_wavelets"} <= set(inputs)
    assert best.summary["auc"] > max(plain.summary["auc"], 0.9)


@pytest.mark.parametrize("train", ["all", "spectroscopic"])
def test_a_final_model_learns_every_label_and_predicts_another_data_set(catalog, classify, tmp_path, train):
    run = classify(features=typed(catalog, tmp_path, [1, 29] * 10), host_z=False, train=train)
    assert (run.summary["trained_on"], len(run.frame())) == (20, 0)
    assert "auc" not in run.summary
    typed(catalog, tmp_path, [-9] * 27, "new")  # the first 20 are the training set's curves
    assert catalog.predict(using="run", dataset="new", name="applied").summary["predictions"] == 7
