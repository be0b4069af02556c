"""Random nights of appends, refits and `gc`, against a plain model of what each version holds."""

import pickle
import random
from copy import deepcopy
from unittest import mock

import duckdb
import pandas as pd
import pytest

import sncat
from sncat.jobs.ingest import merging
from sncat.runs import compaction, stored_chunks
from sncat.storage import selects
from sncat.storage.snapshots import RegistrySnapshot
from tests.support.gated import Sum


@pytest.fixture(autouse=True)
def tiny_files(monkeypatch):
    for module in (compaction, merging):
        monkeypatch.setattr(module, "MANY_FILES", 4)
    monkeypatch.setattr(merging, "OBJECTS_PER_BATCH", 16)
    monkeypatch.setattr(merging, "LARGE_FILE", 40)
    monkeypatch.setattr(stored_chunks, "FEW_CHUNKS", 3)
    monkeypatch.setattr(selects, "MOST_LAYERS", 2)


class Survey:
    """`curves` has each object's flux by time and band, and `z` its redshift. `versions` has their past."""

    def __init__(self, catalog, seed):
        self.catalog, self.rng = catalog, random.Random(seed)
        self.curves, self.z, self.versions, self.fitted = {}, {}, [], {}

    def observe(self):
        """Find objects, follow recent ones, and send old epochs: some missed before, and some again."""
        rng, night = self.rng, 100.0 + len(self.versions)
        names = list(self.curves)[-5:] + rng.sample(list(self.curves), min(len(self.curves), 1))
        names = [name for name in names if rng.random() < 0.7]
        names += [
            f"sn{len(self.curves) + n}"
            for n in range(rng.choice([1, 1, 2, 3]) if rng.random() < 0.8 or not names else 0)
        ]
        rows = []
        for name in dict.fromkeys(names):
            curve = self.curves.setdefault(name, {})
            for mjd, band in [(night, "g"), (night, "r"), (float(rng.randrange(95, int(night))), "g")]:
                rows.append(
                    (name, mjd, band, curve.setdefault((mjd, band), float(rng.randrange(1, 999))), 1.0)
                )
        frame = pd.DataFrame(rows, columns=["snid", "mjd", "band", "fluxcal", "fluxcalerr"])
        self.ingest(frame.assign(true_z=[int(name[2:]) / 100 + 0.01 for name in frame.snid]))

    def take_spectrum(self):
        name = self.rng.choice(list(self.curves))
        self.z[name] = z = self.rng.random()
        self.ingest(objects=pd.DataFrame({"snid": [name], "z": [z]}))

    def ingest(self, *frames, **options):
        self.catalog.ingest(*frames, name="survey", append=bool(self.versions), **options)
        self.versions.append(deepcopy((self.curves, self.z)))

    def refit(self):
        with mock.patch.object(self.catalog._folder, "options_class", return_value=Sum):
            run = self.catalog.submit(Sum(name="sums"))
        sums = [(name, sum(curve.values())) for name, curve in self.curves.items()]
        assert list(run.frame()[["object_id", "chi2"]].itertuples(index=False)) == sums
        now = {name: (len(curve), self.z.get(name)) for name, curve in self.curves.items()}
        if self.fitted and not run.reused:
            assert run.summary["computed"] == len(now.items() - self.fitted.items())
        self.fitted = now

    def tidy(self):
        self.catalog.gc(delete=True, keep_versions=1, grace=0, unknown=True)

    def live(self, nights):
        self.observe()
        while len(self.versions) < nights:
            self.rng.choices([self.observe, self.take_spectrum, self.refit, self.tidy], [12, 1, 4, 1])[0]()
        self.refit()
        self.tidy()

    def check_history(self, rows):
        """`rows` runs a query."""
        epochs, objects = [], []
        for version, (curves, z) in enumerate(self.versions, 1):
            for name, curve in curves.items():
                epochs += [(version, name, *epoch, flux) for epoch, flux in curve.items()]
                objects.append((version, name, len(curve), min(curve)[0], z.get(name)))
        assert sorted(rows("select version, object_id, mjd, band, flux from history.lightcurves")) == sorted(
            epochs
        )
        assert sorted(
            rows("select version, object_id, n_obs, first_mjd, z_spec from history.objects")
        ) == sorted(objects)
        truth = [(version, name, int(name[2:]) / 100 + 0.01) for version, name, *_ in objects]
        assert sorted(rows("select version, object_id, z from history.truth")) == sorted(truth)
        assert sorted(rows("select version, object_id, z from labels")) == sorted(truth[-len(self.curves) :])


def rows_of(catalog):
    def rows(sql):
        with catalog.relation(sql) as found:
            return found.fetchall()

    return rows


@pytest.mark.parametrize("seed", range(2))
def test_every_version_reads_as_it_was_made(catalog, tmp_path, seed):
    (survey := Survey(catalog, seed)).live(24)
    survey.check_history(rows_of(catalog))
    assert catalog.verify().ok
    for version in (1, 9, 17, 24):
        curves = survey.versions[version - 1][0]
        assert list(catalog.show(f"survey@{version}").frame().object_id) == list(curves)
        for name in list(curves)[::4]:
            found = catalog.lightcurve(f"survey@{version}", name)
            assert list(found.flux) == [flux for _, flux in sorted(curves[name].items())]
    kinds = [part.kind for part in catalog.show("survey")._stored.all_parts]
    assert max(map(kinds.count, ("objects", "truth", "rejected"))) <= 8, "24 nights brought one each"
    assert kinds.count("lightcurves") < len(list(catalog.path.glob("store/lightcurves/*/*"))) / 3

    catalog.tag("dr1")
    catalog.export_release("dr1", tmp_path / "release")
    assert sncat.open(tmp_path / "release").verify().ok
    survey.check_history(rows_of(sncat.open(tmp_path / "release")))
    if seed == 0:
        with duckdb.connect() as plain:
            plain.execute("set variable release = ?", [str(tmp_path / "release")])
            plain.execute((tmp_path / "release" / "release.sql").read_text())
            survey.check_history(lambda sql: plain.sql(sql).fetchall())


def test_the_same_holds_on_s3_and_postgres(s3, postgres, tmp_path):
    catalog = sncat.init(tmp_path / "team", store=s3.new_url(), registry=postgres.new_url())
    (survey := Survey(catalog, 2)).live(10)
    survey.check_history(rows_of(catalog))
    assert catalog.verify().ok


def test_a_failure_after_merging_leaves_the_catalogue_as_it_was(catalog, monkeypatch):
    (survey := Survey(catalog, 3)).observe()
    merge = mock.Mock(wraps=merging._merged_curves)
    while not merge.called:
        before, curves = set(catalog.path.glob("store/*/*/*")), deepcopy(survey.curves)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(stored_chunks, "write_index", mock.Mock(side_effect=KeyboardInterrupt))
            patch.setattr(merging, "_merged_curves", merge)
            survey.observe()
        assert set(catalog.path.glob("store/*/*/*")) == before and len(survey.versions) < 10
        survey.curves = curves
        survey.observe()
    survey.check_history(rows_of(catalog))


def test_a_night_reads_only_the_last_few_runs(catalog, monkeypatch):
    (survey := Survey(catalog, 4)).live(14)
    read, real = set(), RegistrySnapshot._run
    monkeypatch.setattr(
        RegistrySnapshot, "_run", lambda self, row, ids: read.add(row[1:3]) or real(self, row, ids)
    )
    survey.catalog = catalog = sncat.open(catalog.path)
    survey.observe()
    catalog.sql("from labels inner join bazin_fits using (object_id)")
    survey.refit()
    catalog.overview()
    assert pickle.loads(pickle.dumps(catalog.show("survey")._stored)).version == 15  # as for a worker
    assert not read & {("survey", version) for version in range(2, 8)} and ("survey", 15) in read
