"""`measure` on a survey with no types, and spectroscopic redshifts for only some of its hosts."""

import pytest

import sncat

TARGET = {"count": 2500, "cosmology": {"w": -0.8}, "typed_fraction": 0, "spec_z_fraction": 0.6, "seed": 3}
TARGET |= {"cc_templates": ["analytic", "lookalike"], "cc_rate": (1.5e-4, 3.6), "host_z_outliers": 0.02}
OPTIONS = {"dataset": "survey", "salt_model": "hsiao-salt"}


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    catalog = sncat.open(tmp_path_factory.mktemp("photometric") / "catalog")
    catalog.simulate(truth=False, name="survey", **TARGET)
    catalog.simulate(name="with_truth", **TARGET)
    run = catalog.measure(name="beams", simulated=4, **OPTIONS)
    return catalog, {"tuning": f"beams.tune{run.summary['rounds_of_simulation']}"}


@pytest.mark.parametrize("rule", ["beams", "binned", "probability:0.5"])
def test_each_rule_gives_the_true_cosmology(measured, rule):
    catalog, tuned = measured
    catalog.measure(rule=rule, predictions="beams.survey.p_ia", name="ruled", **OPTIONS, **tuned)
    fit = catalog.cosmology(selection="ruled", model="flat-wcdm", fix={"omega_m": 0.3}, name="w").frame()
    w = fit.set_index("parameter").loc["w"]
    assert abs(w.value + 0.8) < 4 * w.error < 0.8


def test_beams_counts_the_ia_and_discounts_the_rest(measured):
    catalog, _ = measured
    rows = catalog.sql(
        "select beams_weight, truth.is_ia, (objects.mu - truth.mu) / mu_err as pull "
        "from standardised as objects inner join truth using (object_id) where run = 'beams' and passes_cuts"
    )
    assert rows.beams_weight[~rows.is_ia & (rows.pull > 3)].mean() < 0.1
    assert rows.beams_weight.sum() == pytest.approx(rows.is_ia.sum(), rel=0.06)


def test_a_photometric_redshift_near_zero_gives_no_wild_distance(measured):
    catalog, _ = measured
    assert len(catalog.sql("from objects where dataset = 'survey' and z_spec is null and z_host < 0.01"))
    assert catalog.sql("select mu from selected where run = 'beams'").mu.between(30, 48).all()


def test_each_source_of_redshifts_has_its_own_simulation(measured):
    catalog, tuned = measured
    surveys = catalog.sql(
        "select distinct survey from simulation_histograms where run = ?", [tuned["tuning"]]
    )
    assert set(surveys.survey) == {"survey (host z)", "survey (spec z)"}


def test_the_classifier_is_blind_to_brightness(measured):
    catalog, _ = measured
    features = set(
        catalog.sql("select feature from importances where run = 'beams.survey.classifier'").feature
    )
    assert {"x1", "c"} <= features
    assert not {
        name for name in features if any(word in name for word in ("x0", "mb", "hubble", "_err", "signal"))
    }


def test_typed_ia_alone_cannot_take_a_photometric_samples_corrections(measured):
    catalog, tuned = measured
    with pytest.raises(sncat.SncatError, match="for its classified objects too"):
        catalog.measure(rule="spectroscopic", name="typed", **OPTIONS, **tuned)
