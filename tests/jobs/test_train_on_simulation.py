"""`--train simulation`, for both kinds of model."""

import shutil

import pytest
from sklearn.metrics import roc_auc_score

import sncat
from sncat.errors import SncatError

BANDS = {band: f"bessell{band.lower()}" for band in "BVRI"}
SMALL = {"salt_model": "hsiao-salt", "train": "simulation", "simulated_objects": 400}
QUICK = {"param": {"n_estimators": "40", "steps": "100"}, "keep_models": 1}
SIMULATED = "bare_simulated_hsiao_salt_400"


def ingest_toy(catalog, name, columns):
    curves = catalog.sql("select object_id, mjd, band, flux, flux_err from lightcurves where dataset = 'toy'")
    objects = catalog.sql(f"select object_id, ra, dec, mwebv, {columns} from objects where dataset = 'toy'")
    catalog.ingest(curves, objects=objects, zero_point=27.5, bandpass=BANDS, name=name)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """'toy' has truth, and 'bare' has its light curves and dust alone."""
    catalog = sncat.open(tmp_path_factory.mktemp("unlabelled") / "catalog")
    catalog.simulate(name="toy", count=120, seed=2, z_range=(0.02, 0.5))
    ingest_toy(catalog, "bare", "")
    catalog.classify(dataset="bare", name="types", **SMALL, **QUICK)
    return catalog


@pytest.fixture
def catalog(made, tmp_path):
    return sncat.open(shutil.copytree(made.path, tmp_path / "catalog"))


def beside_truth(catalog, run):
    truth = catalog.sql("select object_id, is_ia, z as true_z from truth where dataset = 'toy'")
    return run.frame().merge(truth)


def test_objects_without_labels_are_typed_through_ordinary_runs(made):
    run = made.classify(dataset="bare", name="types", **SMALL, **QUICK)
    found = beside_truth(made, run)
    assert run.reused and len(found) == 120
    assert roc_auc_score(found.is_ia, found.p_ia) > 0.95
    assert {SIMULATED, f"{SIMULATED}_default_wavelets"} <= set(made.log().run)
    assert (run.summary["trained_on"], run.summary["simulated"]) == (0, 400)


def test_redshifts_come_from_the_same_simulation(catalog):
    found = beside_truth(catalog, catalog.photoz(dataset="bare", types="Ia", name="z", **SMALL))
    assert list(catalog.log().job).count("simulate") == 2
    ia = found[found.is_ia]
    assert len(found) == 120
    assert (ia.z - ia.true_z).std() < 0.5 * ia.true_z.std()


def test_types_and_redshifts_of_the_data_change_nothing(catalog):
    ingest_toy(catalog, "typed", "z_spec, z_host, z_host_err, spec_type")
    again = catalog.simulate(**catalog.show(SIMULATED).options | {"like": "typed", "name": "again"})
    assert (
        again.frame("lightcurves").flux.tolist() == catalog.show(SIMULATED).frame("lightcurves").flux.tolist()
    )
    # A data set with labels gets the same answers.
    given = {"salt_model": "hsiao-salt", "train": "simulation", "simulation": SIMULATED}
    run = catalog.classify(dataset="typed", name="typed_types", **given, **QUICK)
    assert run.frame().p_ia.tolist() == catalog.show("types").frame().p_ia.tolist()


def test_labels_join_the_simulation_and_are_held_out_in_turn(catalog):
    both = {"dataset": "toy", "salt_model": "hsiao-salt", "simulation": SIMULATED}
    run = catalog.classify(name="both", train="simulation+kfold:2", **both, **QUICK)
    assert sorted(run.frame().object_id) == sorted(run.frame("splits").object_id)
    assert (run.summary["trained_on"], run.summary["simulated"]) == (60, 400)
    # Three redshifts are too few to train on alone.
    run = catalog.photoz(name="z", train="simulation+random:3", shapes_only=True, **both)
    priors = run.frame("photoz_priors")
    assert (len(run.frame()), len(priors), priors.out_of_fold.sum()) == (117, 120, 3)


def test_one_transient_gets_every_class_at_any_age_and_the_model_serves_others(catalog):
    first = catalog.sql("select min(object_id) from truth where dataset = 'toy' and is_ia and z < 0.3").iloc[
        0, 0
    ]
    curve = catalog.lightcurve("bare", first).assign(object_id="new")
    catalog.ingest(curve, zero_point=27.5, bandpass=BANDS, name="one")
    options = SMALL | QUICK | {"simulated_objects": 200}
    run = catalog.classify(dataset="one", multiclass=True, early=True, name="classes", **options)
    p = run.frame("class_probabilities").set_index("type").p
    assert set(p.index) == {"Ia", "Ia-pec", "II", "IIn", "Ibc", "SLSN-I", "other"}
    assert p.idxmax() == "Ia" and p.sum() == pytest.approx(1, abs=1e-5)
    assert len(catalog.predict(using="classes", dataset="one", days=14, name="soon").frame()) == 1


def test_named_fits_are_repeated_on_the_simulation(catalog):
    catalog.fit_wavelets(dataset="bare", components=5, name="waves")
    options = {"train": "simulation", "simulation": SIMULATED, "method": "xgb"}
    found = beside_truth(catalog, catalog.classify(features="waves", name="trees", **options))
    assert catalog.show(f"{SIMULATED}_like_waves").inputs["basis"] == "waves@1"
    assert roc_auc_score(found.is_ia, found.p_ia) > 0.75


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train": "simulated"}, "--train is 'simulated'"),
        ({"train": "simulation+"}, "--train is ''"),
        ({"train": "simulation+simulation"}, "--train is"),
        ({"simulation": "toy"}, "need --train simulation"),
        ({"train": "simulation", "simulation": "toy", "simulated_objects": 500}, "Drop it"),
        ({"train": "simulation", "simulation": "bare"}, "the data set itself"),
        ({"train": "simulation", "simulation": "bare", "dataset": "toy"}, "has no truth"),
    ],
)
def test_a_senseless_simulation_is_refused(catalog, options, message):
    with pytest.raises(SncatError, match=message):
        catalog.classify(name="bad", **{"dataset": "bare", "salt_model": "hsiao-salt"} | options)
