import shutil
from unittest import mock

import numpy as np
import pytest
from scipy.stats import median_abs_deviation
from sklearn.linear_model import Ridge

import sncat
from sncat.errors import SncatError
from tests.support.statistics import fraction_tolerance

DEFAULT = {"dataset": "toy", "salt_model": "hsiao-salt", "train": "random:0.5", "seed": 1}
OBJECTS = "select object_id, z_spec, z_host, mwebv from objects order by object_id"
CURVES = "select object_id, mjd, band, flux, flux_err from lightcurves"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    catalog = sncat.open(tmp_path_factory.mktemp("photoz") / "catalog")
    catalog.simulate(name="toy", count=1200, seed=1, cc_rate=(1e-5, 3.6), host_z_outliers=0.1)
    catalog.photoz(name="z", types="Ia", **DEFAULT)
    return catalog


@pytest.fixture
def catalog(trained, tmp_path):
    return sncat.open(shutil.copytree(trained.path, tmp_path / "catalog"))


def ingest_again(catalog, name, curves, objects):
    bands = {band: f"bessell{band.lower()}" for band in "BVRI"}
    curves = curves[curves.object_id.isin(objects.object_id)]
    catalog.ingest(curves, objects=objects, zero_point=27.5, bandpass=bands, name=name)


def beside_truth(catalog, run, table="photoz"):
    return catalog.sql(
        f"""select found.*, truth.z as true_z, truth.is_ia, objects.z_host from {table} as found
        inner join truth using (dataset, object_id) inner join objects using (dataset, object_id)
        where run = ? order by object_id""",
        [run],
    )


def test_every_ia_is_trained_on_or_predicted_and_every_object_has_a_prior(trained):
    found, priors = beside_truth(trained, "z"), beside_truth(trained, "z", "photoz_priors")
    training = set(trained.sql("select object_id from splits").object_id)
    assert set(found.object_id) == set(priors.object_id[priors.is_ia]) - training
    assert len(priors) == 1200
    assert set(priors.object_id[priors.out_of_fold]) == training
    assert np.std(found.z - found.true_z) < 0.3 * found.true_z.std()


def test_scores_are_the_papers_formulas(trained):
    found = beside_truth(trained, "z")
    error, quantiles = found.z - found.true_z, np.stack(found.quantiles)
    dz = error / (1 + found.true_z)
    sigma_mad = 1.4826 * median_abs_deviation(dz)
    expected = {
        "rmse": np.sqrt(np.mean(error**2)),
        "mae": error.abs().mean(),
        "bias": dz.mean(),
        "sigma_mad": sigma_mad,
        "outlier_fraction": np.mean(dz.abs() > 5 * sigma_mad),
        "coverage_68": found.true_z.between(found.z_p16, found.z_p84).mean(),
        "coverage_95": found.true_z.between(quantiles[:, 2], quantiles[:, 97]).mean(),
    }
    assert trained.sql("select * from photoz_scores").iloc[0][list(expected)].to_dict() == pytest.approx(
        expected
    )
    for name, level in (("coverage_68", 0.68), ("coverage_95", 0.95)):
        # As many objects calibrate the intervals as test them.
        assert expected[name] == pytest.approx(level, abs=fraction_tolerance(level, len(found), len(found)))
    slices = trained.sql("select * from photoz_slices").set_index(["slice", "bin"])
    assert set(slices.n.groupby("slice").sum()) == {len(found)}
    assert slices.mae["redshift", 0.5] == pytest.approx(error[found.true_z.between(0.5, 0.6)].abs().mean())


def test_held_out_redshifts_change_no_prediction(catalog):
    objects, curves = catalog.sql(OBJECTS)[:300], catalog.sql(CURVES)
    stripped = objects.copy()
    stripped.loc[200:, ["z_spec", "z_host"]] = np.nan
    found = []
    for name, table in (("full", objects), ("stripped", stripped)):
        ingest_again(catalog, name, curves, table)
        train = f"object_id < '{objects.object_id[200]}'"
        run = catalog.photoz(name=f"z_{name}", **DEFAULT | {"dataset": name, "train": train})
        found.append(run.frame()[["object_id", "z", "z_err"]])
    assert len(found[0]) == 100
    assert found[0].equals(found[1])


def test_the_templates_get_each_objects_own_curve_from_any_chunk(catalog):
    objects, curves = catalog.sql(OBJECTS), catalog.sql(CURVES)
    with mock.patch("sncat.formats.reading.OBJECTS_PER_BATCH", 70):
        ingest_again(catalog, "chunked", curves, objects[:300])
    found = catalog.predict(using="z", dataset="chunked", name="again").frame()
    both = found.merge(beside_truth(catalog, "z"), on="object_id")
    assert len(both) > 100
    assert both.z_x.to_numpy() == pytest.approx(both.z_y.to_numpy(), abs=1e-4)


def test_shapes_alone_do_not_see_distance(catalog):
    objects, curves = catalog.sql(OBJECTS)[:200], catalog.sql(CURVES)
    brighter = curves.assign(flux=2 * curves.flux, flux_err=2 * curves.flux_err)
    ingest_again(catalog, "brighter", brighter, objects)
    catalog.photoz(name="shapes", types="Ia", shapes_only=True, **DEFAULT)
    shifts = {}
    for model in ("shapes", "z"):
        near = catalog.predict(using=model, dataset="brighter", name=f"near_{model}").frame()
        both = near.merge(beside_truth(catalog, model), on="object_id")
        shifts[model] = (both.z_x - both.z_y).abs().mean()
    assert shifts["shapes"] < 1e-4
    assert shifts["z"] > 0.003


def test_a_host_sharpens_the_redshift_and_a_wrong_one_is_flagged(catalog):
    catalog.photoz(name="both", types="Ia", host_z=True, **DEFAULT)
    alone, both = beside_truth(catalog, "z"), beside_truth(catalog, "both")
    assert (both.z - both.true_z).abs().median() < 0.9 * (alone.z - alone.true_z).abs().median()
    offset = (both.z_host - both.true_z).abs()
    assert both.host_disagrees[offset > 0.25].mean() > 0.8
    assert both.host_disagrees[offset < 0.05].mean() < 0.03


def test_objects_beyond_the_training_redshifts_are_flagged(catalog):
    catalog.photoz(
        name="near", types="Ia", **DEFAULT | {"train": "z_spec < 0.6 and right(object_id, 1) > '1'"}
    )
    found = beside_truth(catalog, "near")
    assert found.outside_training[found.true_z > 0.65].mean() > 0.9
    assert found.outside_training[found.true_z.between(0.3, 0.5)].mean() < 0.3


def test_few_objects_of_a_random_held_out_sample_are_flagged(trained):
    flags = beside_truth(trained, "z").outside_training
    assert flags.mean() < 0.05 + fraction_tolerance(0.05, len(flags), len(flags))


def test_a_narrow_training_range_is_flagged(catalog):
    catalog.photoz(name="narrow", **DEFAULT | {"train": "z_spec between 0.55 and 0.65"})
    found = beside_truth(catalog, "narrow")
    # The networks' seed, or another CPU's rounding in single precision, moves the share of all objects
    # about 0.91 with a scatter of 0.022. Those far from the range vary only as a binomial does.
    assert found.outside_training.mean() > 0.91 - 4 * 0.022
    is_flagged = found.outside_training[(found.true_z - 0.6).abs() > 0.2]
    assert is_flagged.mean() > 0.985 - fraction_tolerance(0.985, len(is_flagged))


def test_an_object_without_features_gets_the_training_sets_redshifts(catalog):
    objects, curves = catalog.sql(OBJECTS)[:30], catalog.sql(CURVES)
    lonely = curves.object_id == objects.object_id[0]
    ingest_again(
        catalog,
        "gaps",
        curves[~(lonely & curves.object_id.duplicated())].assign(mjd=lambda c: c.mjd + 1),
        objects,
    )
    found = catalog.predict(using="z", dataset="gaps", name="gaps_z").frame().set_index("object_id")
    taught = catalog.sql("select z from splits inner join truth using (dataset, object_id)").z
    blank = found.loc[objects.object_id[0]]
    assert (blank.z, blank.z_err) == pytest.approx((taught.mean(), taught.std()), abs=0.01)
    assert blank.outside_training


def test_an_impossible_training_redshift_is_named(catalog):
    objects = catalog.sql(OBJECTS)[:60]
    objects.loc[7, "z_spec"] = 9.999
    ingest_again(catalog, "wild", catalog.sql(CURVES), objects)
    with pytest.raises(SncatError, match=f"'{objects.object_id[7]}' has a redshift of 9.999"):
        catalog.photoz(name="bad", **DEFAULT | {"dataset": "wild"})


def test_a_stored_model_repeats_its_predictions_and_feeds_salt(catalog):
    again = catalog.predict(using="z", dataset="toy", name="again").frame().set_index("object_id")
    first = beside_truth(catalog, "z").set_index("object_id")
    assert again.z[first.index].to_numpy() == pytest.approx(first.z.to_numpy(), abs=1e-5)
    fits = catalog.fit_salt(dataset="toy", model="hsiao-salt", redshift="photoz:again", name="salt").frame()
    priors = beside_truth(catalog, "z", "photoz_priors").merge(fits[fits.status == "ok"], on="object_id")
    assert len(priors) > 1150
    assert priors[["z_y", "z_err_y"]].to_numpy() == pytest.approx(
        priors[["z_x", "z_err_x"]].to_numpy(), abs=1e-5
    )
    assert priors.cov_z_c.to_numpy() == pytest.approx((priors.dc_dz * priors.z_err_y**2).to_numpy())


def test_salt_errors_are_right_unless_the_light_curve_counts_twice(catalog):
    for name, source in (("once", "photoz:z"), ("twice", "photoz-prior:z")):
        catalog.fit_salt(dataset="toy", model="hsiao-salt", redshift=source, name=name)
    pulls = catalog.sql("select * from photoz_salt_scores").set_index(["run", "parameter"]).pull_sigma_mad
    assert pulls["once"].to_numpy() == pytest.approx(1, abs=0.25)
    assert pulls["twice", "z"] > 1.1 * pulls["once", "z"]


def test_a_baseline_is_scikit_learns_on_twenty_components_and_gives_no_prior(catalog):
    found = catalog.photoz(dataset="toy", method="ridge", train="random:0.5", name="ridge").frame()
    rows = beside_truth(catalog, "toy_wavelets_papers", "wavelet_features")
    components, is_held_out = np.stack(rows.components), rows.object_id.isin(found.object_id)
    assert components.shape == (1200, 20)
    expected = (
        Ridge().fit(components[~is_held_out], rows.true_z[~is_held_out]).predict(components[is_held_out])
    )
    assert found.z.to_numpy() == pytest.approx(expected, abs=1e-4)
    assert found.z_err.isna().all()
    with pytest.raises(SncatError, match="without errors"):
        catalog.fit_salt(dataset="toy", model="hsiao-salt", redshift="photoz:ridge", name="salt")


@pytest.mark.parametrize("method", ["linear", "ridge-normalised", "lasso", "elastic-net", "xgb"])
def test_each_baseline_survives_storage(catalog, method):
    options = {"features": "toy_default_wavelets", "method": method, "train": "random:0.5"}
    first = catalog.photoz(name="first", **options).frame()
    assert catalog.predict(using="first", dataset="toy", name="again").frame().z.equals(first.z)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"types": "Iaa"}, "Did you mean 'Ia'"),
        ({"train": "random:5"}, "5 objects with a known redshift"),
        ({"types": "Ia", "train": "true"}, "takes every object"),
        ({"method": "xgb", "host_z": True}, "needs a density"),
        ({"method": "h2o", "shapes_only": True}, "needs the default method"),
        ({"models": 5}, "only to --method h2o"),
    ],
)
def test_bad_options_are_refused(trained, options, message):
    with pytest.raises(SncatError, match=message):
        trained.photoz(name="bad", **DEFAULT | options)


def test_hosts_without_errors_are_refused(catalog):
    ingest_again(catalog, "bare", catalog.sql(CURVES), catalog.sql(OBJECTS)[:60])
    with pytest.raises(SncatError, match="z_host_err"):
        catalog.photoz(name="bad", host_z=True, **DEFAULT | {"dataset": "bare"})


def test_features_fitted_with_an_outside_redshift_are_refused(catalog):
    catalog.fit_salt(dataset="toy", model="hsiao-salt", redshift="host", name="salt")
    with pytest.raises(SncatError, match="cannot teach a redshift model"):
        catalog.photoz(features="salt", host_z=True, name="bad")


@pytest.mark.parametrize("types", ["all", "Ia"])
def test_a_final_model_learns_every_redshift(catalog, types):
    run = catalog.photoz(
        dataset="toy", features="toy_default_wavelets", method="ridge", types=types, train="all", name="final"
    )
    wanted = catalog.sql("select object_id from truth where is_ia or ? = 'all'", [types])
    assert (run.summary["trained_on"], len(run.frame())) == (len(wanted), 0)
