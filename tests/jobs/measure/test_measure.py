"""`measure` on targets whose population is not its starting guess, and whose truth it is not given."""

import numpy as np
import pytest

import sncat
from sncat import SncatError
from sncat.jobs.simulate.imitating import same_fit
from sncat.runs.stored import find_run

TARGET = {"cosmology": {"w": -0.7}, "cc_rate": (0, 0), "typed_fraction": 1, "beta": 2.2, "scatter": 0.04}
TARGET |= {"host_rv": (3.4, 0.5), "massive_rv": (1.5, 0.5), "host_ebv": 0.12}
CHEAP = {"salt_model": "hsiao-salt", "simulated": 4}
SURVEYS = ["near", "far"]


def fitted_w(catalog, selection, **options):
    run = catalog.cosmology(selection=selection, model="flat-wcdm", fix={"omega_m": 0.3}, name="w", **options)
    return run.frame().set_index("parameter").loc["w", ["value", "error"]].to_numpy(float)


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    catalog = sncat.open(tmp_path_factory.mktemp("measure") / "catalog")
    catalog.simulate(count=250, z_range=(0.02, 0.1), seed=1, truth=False, name="near", **TARGET)
    catalog.simulate(count=900, selection=(22.6, 0.25), seed=2, truth=False, name="far", **TARGET)
    return catalog, catalog.measure(dataset=SURVEYS, name="m", **CHEAP)


@pytest.fixture
def again(measured):
    """Return a function that measures with the first measurement's corrections."""
    catalog, run = measured
    tuning = f"m.tune{run.summary['rounds_of_simulation']}"
    return lambda name, **options: catalog.measure(
        **{"dataset": SURVEYS, "salt_model": "hsiao-salt", "tuning": tuning, "name": name} | options
    )


def test_the_true_cosmology_comes_back_with_honest_errors(measured):
    catalog, _ = measured
    w, error = fitted_w(catalog, "m")
    assert abs(w + 0.7) < 4 * error < 0.2
    points = catalog.sql("select residual / mu_err as pull from hubble_points where run = 'w'")
    assert points.pull.std() == pytest.approx(1, abs=4 / np.sqrt(2 * len(points)))


def test_corrections_remove_the_bias_with_colour_and_host_and_shrink_the_scatter(measured):
    catalog, _ = measured
    catalog.simulate(count=900, selection=(22.6, 0.25), seed=2, name="far_truth", **TARGET)
    rows = catalog.sql(
        """
        select objects.c, host_step, selected.mu - truth.mu as error,
            objects.mb + 0.14 * objects.x1 - 3.1 * objects.c - truth.mu as plain
        from selected
        inner join selection_objects as objects using (run, version, object_id)
        inner join truth using (object_id)
        where run = 'm' and selected.dataset = 'far'
        """
    )
    red = rows[rows.c > 0.08].groupby("host_step")
    noise = np.sqrt((red.error.var() / red.size()).sum())
    assert abs(red.error.mean().diff().iloc[1]) < 4 * noise < abs(red.plain.mean().diff().iloc[1])
    assert rows.error.std() < 0.92 * rows.plain.std()


def test_the_dust_of_each_kind_of_host_is_found(measured):
    catalog, run = measured
    fitted = catalog.sql(
        "select parameter, value, error from populations where run = ? and survey is null",
        [f"m.tune{run.summary['rounds_of_simulation']}"],
    ).set_index("parameter")
    for name, true in (("light_rv_mean", 3.4), ("massive_rv_mean", 1.5), ("alpha", 0.14)):
        assert abs(fitted.value[name] - true) < 4 * fitted.error[name]
    assert fitted.value["light_rv_mean"] - fitted.value["massive_rv_mean"] > 1  # the guess has no difference


def test_a_second_run_computes_nothing_and_every_object_is_accounted_for(measured):
    catalog, run = measured
    before = len(catalog.sql("from history.runs"))
    assert catalog.measure(dataset=SURVEYS, name="m", **CHEAP).reused
    assert len(catalog.sql("from history.runs")) == before
    kept, failed = (
        len(catalog.sql(f"select distinct dataset, object_id from {view} where run = 'm'"))
        for view in ("selected", "cut_failures")
    )
    assert (kept, kept + failed) == (run.summary["kept"], 250 + 900)


def test_a_grey_shift_adds_no_error_and_one_surveys_zero_point_does(measured, again):
    catalog, _ = measured
    nominal = fitted_w(catalog, "m")
    again("grey", variant=[{"name": "all", "zp_offset": {"*": 0.05}}])
    assert fitted_w(catalog, "grey") == pytest.approx(nominal, abs=1e-4)
    again("one", variant=[{"name": "near", "zp_offset": {"near:*": 0.1}, "scale": 0.5}])
    shifts = catalog.sql(
        "select object_dataset, avg(shift) as shift from distance_shifts "
        "where run = 'one' and is_systematic group by all"
    ).set_index("object_dataset")["shift"]
    assert shifts["near"] - shifts["far"] == pytest.approx(0.05, abs=0.004)
    assert fitted_w(catalog, "one")[1] > 1.3 * nominal[1]


def test_a_variant_moves_from_the_nominal_settings(measured, again):
    catalog, _ = measured
    again("moved", z_shift=0.001, variant=[{"name": "z", "z_shift": 1e-5}])
    rows = catalog.sql(
        "select z, shift from distance_shifts inner join selected using (run, object_id) "
        "where run = 'moved' and is_systematic and object_dataset = 'near' and dataset = 'near'"
    )
    assert np.median(rows["shift"] * rows.z) == pytest.approx(-5 / np.log(10) * 1e-5, rel=0.5)


def test_corrections_that_have_not_settled_say_so(measured, again):
    assert not measured[1].summary["caveat"]
    assert "has not settled" in again("rough", tuning="m.tune1").summary["caveat"]


def test_a_survey_wholly_below_the_hubble_flow_is_refused_or_counted(measured, again):
    catalog, _ = measured
    catalog.simulate(count=5, z_range=(0.005, 0.007), truth=False, name="local", **TARGET)
    with pytest.raises(SncatError, match=r"no object above z = 0\.01"):
        catalog.measure(dataset="local", name="alone", **CHEAP)
    run = again("with_local", dataset=[*SURVEYS, "local"])
    lost = catalog.sql(
        "from cut_failures where run = 'with_local' and cut = 'in a survey that has corrections'"
    )
    assert run.summary["without_corrections"] == len(lost) > 0


def copy_of_far(catalog, folder, name, change):
    """Ingest `far` into `catalog` under another name, after `change` has altered its light curves."""
    import sncosmo

    curves = catalog.sql("select object_id, mjd, band, flux, flux_err from lightcurves where dataset = 'far'")
    columns = "object_id, ra, dec, mwebv, z_spec, z_spec_err, vpec, vpec_err, host_logmass, spec_type"
    objects = catalog.sql(f"select {columns} from objects where dataset = 'far'")
    bands = {band: folder / f"{band}.dat" for band in "BVRI"}
    for band, path in bands.items():
        curve = sncosmo.get_bandpass(f"bessell{band.lower()}")
        np.savetxt(path, np.column_stack([curve.wave, curve.trans]))
    curves = change(curves)
    objects = objects[objects.object_id.isin(curves.object_id)]
    catalog.ingest(curves, objects=objects, zero_point=27.5, bandpass=bands, name=name)


def test_an_outlier_is_cut_and_a_supernova_seen_twice_gets_one_better_distance(measured, tmp_path):
    catalog, _ = measured
    best = catalog.sql("from selected where run = 'm' and dataset = 'far' order by z limit 30").set_index(
        "object_id"
    )
    outlier = best.index[0]

    def thirty_with_an_outlier(curves):
        curves = curves[curves.object_id.isin(best.index)]
        factor = np.where(curves.object_id == outlier, 10 ** (0.4 * 3.9), 1.0)
        return curves.assign(flux=curves.flux * factor, flux_err=curves.flux_err * factor)

    copy_of_far(catalog, tmp_path, "small", thirty_with_an_outlier)
    run = catalog.measure(dataset=["far", "small"], name="twice", **CHEAP)
    assert run.summary["merged_with_a_twin"] == 29
    assert outlier in run.summary["outliers_cut"]
    failed = catalog.sql("from cut_failures where run = 'twice' and object_id = ?", [outlier])
    assert failed[["dataset", "cut"]].to_numpy().tolist() == [
        ["small", "within 4 sigma of the Hubble diagram"]
    ]
    assert not catalog.sql("from selected where run = 'twice'").object_id.duplicated().any()
    w, error = fitted_w(catalog, "twice")
    assert abs(w + 0.7) < 4 * error


def test_data_three_times_noisier_than_the_simulation_are_refused(tmp_path):
    scratch = sncat.open(tmp_path / "noisy")
    scratch.simulate(count=900, selection=(22.6, 0.25), seed=2, truth=False, name="far", **TARGET)
    scratch.simulate(like="far", model="hsiao-salt", count=3000, beta_scatter=0.3, name="sim", **TARGET)

    def noisier(curves):
        extra = np.random.default_rng(0).normal(0, np.sqrt(8) * curves.flux_err)
        return curves.assign(flux=curves.flux + extra, flux_err=3 * curves.flux_err)

    copy_of_far(scratch, tmp_path, "far", noisier)
    for name in ("far", "sim"):
        scratch.fit_salt(dataset=name, model="hsiao-salt", name=f"{name}_fits")
    assert (
        "noise"
        in scratch.tune(fits="far_fits", simulated="sim_fits", name="t").summary["simulation_differs_in"]
    )
    with pytest.raises(SncatError, match=r"does not match 'far' in .*--accept-mismatch"):
        scratch.measure(dataset="far", fits="far_fits", tuning="t", name="m")
    with pytest.raises(SncatError, match="was fitted to far@2, and the data here are far@1"):
        scratch.measure(dataset="far@1", salt_model="hsiao-salt", tuning="t", name="m")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dataset": ["near", "near"]}, "same data set twice"),
        ({"rule": "perfect"}, "is for `select`"),
        ({"fix": {"alpha": 0.1}}, "brings its own population"),
        ({"cut": "object_id in (select object_id from truth)", "tuning": None}, "reads the truth"),
        ({"cut": "z > 5", "tuning": None}, "no object of 'near' passes the cuts. Most fail 'z > 5'"),
        ({"variant": [{"name": "x", "zp_ofset": {"B": 1}}]}, "Did you mean 'zp_offset'"),
        ({"variant": [{"name": "x", "zp_offset": {"Q": 0.01}}]}, "'Q', which is no band"),
        ({"variant": [{"name": "x", "classifier": "rf"}]}, "every supernova here is typed"),
        ({"variant": [{"name": "x", "population": {"rv": 1}}]}, "no parameter 'rv'"),
        ({"systematics": "nowhere.toml"}, "cannot be read"),
        ({"cut": "c < 0"}, "has --cut none, and this measurement has"),
        ({"drop_cut": "c"}, "has --drop-cut none"),
        ({"wave_range": (4000, 7000)}, r"fits of 'far' with --wave-range \[3500"),
        ({"fits": ["m.near.fits", "m.far.fits"], "redshift": "host"}, "--redshift would have no effect"),
        ({"fits": ["m.near.fits", "m.far.fits"], "salt_model": "salt3"}, "--salt-model would have no effect"),
        ({"fix": {"alpha": 9}, "tuning": None}, "--fix alpha is 9"),
        ({"seed": 1}, "--seed would have no effect"),
        ({"classifier": "rf", "tuning": None}, "--classifier would have no effect"),
        ({"variant": [{"name": "x", "z_shift": 1e-4, "for_each_dataset": True}]}, "of the fits alone"),
        ({"variant": [{"name": "x", "zp_offset": {"near:B": 1}, "datasets": ["far"]}]}, "changes nothing"),
    ],
)
def test_mistakes_are_named(again, options, cause):
    with pytest.raises(SncatError, match=cause):
        again("wrong", **options)


def test_a_cut_that_names_a_data_set_acts_on_its_simulation_too(measured):
    catalog, _ = measured
    cut = "c < 0 or dataset != 'near'"
    catalog.tune(fits="m.near.fits", simulated="m.near.sim2.fits", cut=cut, name="blue")
    colours = catalog.sql("from simulation_histograms where run = 'blue' and quantity = 'c'")
    assert colours.simulated.sum() == pytest.approx(colours.observed.sum(), rel=0.04)


def test_a_simulation_is_fitted_with_its_own_milky_way_dust_and_calibration(measured):
    # Fitted with the data's scale, the simulation would show a bias, and its correction would undo the scale.
    catalog, _ = measured
    settings = {"dust": "ccm89", "mwebv_scale": 0.5, "zp_offset": {"B": 0.1}, "phase_range": (-10, 40)}
    catalog.fit_salt(dataset="near", model="hsiao-salt", name="scaled", **settings)
    options = same_fit(find_run(catalog._folder, "scaled"), "simulation", "its_fits")
    assert (options.dust, options.mwebv_scale, options.zp_offset) == ("f99", 1, {})
    assert options.phase_range == (-10, 40)
