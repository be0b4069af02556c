"""Simulations that copy how a data set's objects appear."""

import numpy as np
import pandas as pd
import pytest

import sncat
from sncat.errors import SncatError
from tests.support.statistics import fraction_tolerance

OFFLINE = {"model": "hsiao-salt", "cc_templates": "analytic"}
BANDS = {band: f"bessell{band.lower()}" for band in "BVRI"}
PEAKS = """
select 27.5 - 2.5 * log10(max(flux)) as peak, min(flux / flux_err) as least_snr,
    avg((flux = 0)::int) as limits
from lightcurves where dataset = ? group by object_id
"""


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    catalog = sncat.open(tmp_path_factory.mktemp("observed") / "catalog")
    catalog.simulate(name="toy", count=400, z_range=(0.02, 0.35), selection=(21.5, 0.1))
    return catalog.sql("select object_id, mjd, band, flux, flux_err from lightcurves")


def imitate(catalog, curves, **options):
    catalog.ingest(curves, zero_point=27.5, bandpass=BANDS, name="data")
    catalog.simulate(like="data", as_observed=True, count=1200, name="sim", **OFFLINE | options)
    return (catalog.sql(PEAKS, [name]) for name in ("data", "sim"))


def test_a_selection_by_brightness_is_copied_without_redshifts(catalog, toy):
    data, simulated = imitate(catalog, toy)
    levels = [0.1, 0.5, 0.9]
    assert simulated.peak.quantile(levels).tolist() == pytest.approx(data.peak.quantile(levels), abs=0.25)
    assert simulated.least_snr.min() < 0


def test_types_and_redshifts_follow_the_rates_at_that_brightness(catalog, toy, monkeypatch):
    monkeypatch.setattr("sncat.simulation.population.SEEN_BY_BRIGHTNESS", {})
    list(imitate(catalog, toy))
    catalog.simulate(name="direct", count=1200, z_range=(0.005, 0.6), selection=(21.5, 0.1), seed=1)
    query = "select avg(is_ia::int), median(z) filter (is_ia) from truth where dataset = ?"
    (share, z), (true_share, true_z) = (catalog.sql(query, [name]).iloc[0] for name in ("sim", "direct"))
    assert share == pytest.approx(true_share, abs=fraction_tolerance(true_share, 1200, 1200))
    assert z == pytest.approx(true_z, rel=0.1)


def test_a_list_of_detections_gives_one_whose_curves_may_outlast_the_lenders(catalog, toy):
    detections = toy[toy.flux > 5 * toy.flux_err]
    _, simulated = imitate(catalog, detections)
    assert simulated.least_snr.min() > 5
    times = catalog.sql("select mjd from lightcurves where dataset = 'sim'").mjd
    assert 0.01 < 1 - times.isin(detections.mjd).mean() < 0.5


def test_upper_limits_stay_upper_limits(catalog, toy):
    _, simulated = imitate(catalog, toy.assign(flux=toy.flux.where(toy.flux > 5 * toy.flux_err, 0)))
    snr = catalog.sql("select flux / flux_err as snr from lightcurves where dataset = 'sim'").snr
    assert simulated.limits.mean() > 0.1
    assert ((snr == 0) | (snr > 5)).all()


def test_errors_that_are_too_large_are_too_large_in_the_simulation(catalog):
    mjd, random = np.arange(58000.0, 58200), np.random.default_rng(0)
    flux = 300 * np.exp(-(((mjd - 58160) / 15) ** 2)) + random.normal(0, 5, (12, len(mjd)))
    ids = np.repeat(list("abcdefghijkl"), len(mjd))
    curves = {"object_id": ids, "mjd": np.tile(mjd, 12), "band": "R", "flux": flux.ravel(), "flux_err": 10.0}
    catalog.ingest(pd.DataFrame(curves), zero_point=27.5, bandpass={"R": "bessellr"}, name="data")
    catalog.simulate(like="data", as_observed=True, count=50, name="sim", **OFFLINE)
    empty = "select stddev(flux / flux_err) from lightcurves where dataset = 'sim' and mjd < 58080"
    assert catalog.sql(empty).iloc[0, 0] == pytest.approx(0.5, rel=0.12)


def test_variety_changes_each_curve_and_keeps_the_mean(catalog):
    exact = {"count": 400, "min_bands": 0, "z_range": (0.1, 0.2), "noise": False, "colour_scatter": 0}
    for name, variety in (("plain", 0), ("varied", 1)):
        catalog.simulate(name=name, variety=variety, cc_rate=(0, 0), **exact)
    query = """select peak_mag - mu + 0.14 * x1 - 3.1 * c as m from truth where dataset = ?"""
    plain, varied = (catalog.sql(query, [name]).m for name in ("plain", "varied"))
    assert varied.mean() == pytest.approx(plain.mean(), abs=0.08)
    assert 1.03 * plain.std() < varied.std() < 2 * plain.std()


def test_one_transient_borrows_its_presets_cadence_and_reach(catalog, shared_data):
    mjd = [59000.0, 59002.0, 59005.0]
    curve = {"object_id": "a", "mjd": mjd, "band": list("grg"), "flux": [2e3, 3e3, 4e3], "flux_err": 200.0}
    catalog.ingest(pd.DataFrame(curve), survey="ztf", zero_point=27.5, name="one")
    found = catalog.simulate(like="one", count=200, name="sim", **OFFLINE).frame()
    assert (found.n_obs == 3).any() and (found.n_obs > 50).any()
    # A Ia of -19.4 reaches ZTF's 20.5 mag at z = 0.2.
    assert 0.12 < catalog.sql("select max(z) from truth where is_ia").iloc[0, 0] < 0.3


def test_as_observed_needs_a_data_set(catalog):
    with pytest.raises(SncatError, match="--as-observed needs --like"):
        catalog.simulate(as_observed=True, name="sim")
