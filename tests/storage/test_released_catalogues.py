"""What a released sncat wrote still opens whole, and its stored models give the answers that they gave."""

import sqlite3
import tarfile
from contextlib import closing

import pandas as pd
import pytest

import sncat


@pytest.fixture
def sample(shared_data, tmp_path):
    """A folder with `catalog`, which has the tag 'first', and that tag's `release`."""
    archive = shared_data.parent / "catalogues" / "3ee8eef.tar.gz"
    if not archive.exists():
        pytest.skip(f"needs {archive}")
    with tarfile.open(archive) as files:
        files.extractall(tmp_path, filter="data")
    return tmp_path


def listed(sample, query, *values):
    """Ask the registry itself, without sncat."""
    with closing(sqlite3.connect(sample / "catalog" / "registry.sqlite")) as registry:
        return registry.execute(query, values).fetchall()


def test_every_table_and_view_opens_whole(sample):
    rows = "select kind, sum(rows) from parts join runs using (result) where rows > 0 group by kind"
    written = dict(listed(sample, rows))
    catalog = sncat.open(sample / "catalog")
    found = {entry.name: len(catalog.sql(f"from history.{entry.name}")) for entry in catalog.tables()}
    assert {name: found[name] for name in written} == written
    assert all(len(catalog.sql(f"from {name}")) for name in ("selected", "hubble_bins", "nearby"))
    assert catalog.verify().ok
    assert all(catalog.show(name)._stored.options.name == name for name in catalog.status().run)


def test_the_tag_and_its_release_read_the_same(sample):
    tagged, release = sncat.open(sample / "catalog", at="first"), sncat.open(sample / "release")
    assert release.verify().ok
    assert len(release.sql("from nearby")) > len(sncat.open(sample / "catalog").sql("from nearby")) > 0
    for entry in tagged.tables():
        if entry.name != "runs":  # a release gives the names of files, without their folders
            rows = (one.sql(f"from {entry.name} order by all") for one in (tagged, release))
            pd.testing.assert_frame_equal(*rows, rtol=1e-9, obj=entry.name)


@pytest.mark.parametrize("model", ["default", "xgb", "redshifts"])
def test_a_stored_model_gives_its_stored_answers(sample, model):
    catalog, name = sncat.open(sample / "catalog"), f"{model}_on_target"
    stored = catalog.show(name).frame().drop(columns="version").dropna(axis="columns", how="all")
    for (path,) in listed(sample, "select path from parts join runs using (result) where name = ?", name):
        (sample / "catalog" / "store" / path).unlink()  # or else the answers would only be looked up
    # The fits that it was given then. Today's fitter stops at slightly other places.
    inputs = catalog.show(name)._stored.record.inputs.values()
    fits = [run.name for run in inputs if run.result.job.startswith("fit ")]
    assert fits
    again = catalog.predict(using=model, dataset="target", name=name, features=fits)
    assert not again.reused
    found = again.frame()
    if model == "redshifts":  # it now takes three outlying features to be outside, and took two
        assert not (found.outside_training & ~stored.pop("outside_training")).any()
    is_same = found.flag != "no features"  # such an object now gets the prior
    assert is_same.mean() > 0.9
    pd.testing.assert_frame_equal(found[stored.columns][is_same], stored[is_same], rtol=1e-5, atol=1e-6)
