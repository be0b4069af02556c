from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import sncat
from tests.support.gated import Sum, assert_whole, files_of, noted_steps, wait_for_end
from tests.support.servers import HOST, Dask, wait_until


def pipeline(catalog):
    return [
        catalog.simulate(name="sim", count=2500),
        catalog.fit_salt(name="salt", dataset="sim", model="hsiao-salt"),
        catalog.fit_bazin(name="bazin", dataset="sim"),
        catalog.classify(
            name="xgb", features="salt", host_z=True, method="xgb", train="random:500", trials=3
        ),
        catalog.predict(name="again", using="xgb", dataset="sim"),
        catalog.select(name="kept", predictions="xgb", fits="salt", rule="binned"),
        catalog.cosmology(name="lcdm", selection="kept", model="flat-lcdm"),
    ]


def test_a_folder_and_a_cluster_with_s3_and_postgresql_give_the_same_tables(local, team, dask):
    clustered = sncat.open(team.path, scheduler=dask.address)
    for here, there in zip(pipeline(local), pipeline(clustered), strict=True):
        assert here.tables == there.tables
        for table in here.tables:
            pd.testing.assert_frame_equal(here.frame(table), there.frame(table), rtol=1e-9, atol=1e-9)
    for view in ("hubble_bins", "classified", "purity_curves"):
        here, there = (one.sql(f"from {view} order by all") for one in (local, team))
        pd.testing.assert_frame_equal(here, there, rtol=1e-9, atol=1e-12)
    assert list(local.log().key) == list(team.log().key)
    assert team.verify().ok and not team.gc().files


def test_a_killed_worker_loses_and_doubles_nothing(team, dask, gate):
    job = gate.start(team, scheduler=dask.address)
    gate.wait()
    assert gate.waiting() <= {worker.pid for worker in dask.workers}
    victim = next(worker for worker in dask.workers if worker.pid in gate.waiting())
    victim.kill()
    dask.workers[dask.workers.index(victim)] = dask.add_worker()
    gate.open()
    assert job.wait() == 0
    assert_whole(team, "sums")


def test_chunks_that_workers_finished_outlive_the_submitter(team, dask, gate, capsys):
    job = gate.start(team, scheduler=dask.address)
    gate.wait()
    wait_until(lambda: noted_steps(team), "a finished chunk")
    job.kill()
    wait_for_end(job, team)
    assert list(team.log().run) == ["survey"]
    gate.open()
    team.submit(Sum(name="sums"))
    assert "Resumed" in capsys.readouterr().err
    assert_whole(team, "sums")


def test_a_scheduler_that_dies_gives_one_line_and_the_job_resumes(local, s3, gate):
    with Dask(s3) as doomed:
        job = gate.start(local, scheduler=doomed.address)
        gate.wait()
        wait_until(lambda: noted_steps(local), "a finished chunk")  # the other worker may be slower
        doomed.processes[0].kill()
        assert job.wait() == 1
    lines = [line for line in job.stderr.read().splitlines() if line.strip() and "chunks" not in line]
    assert len(lines) == 1, lines
    assert lines[0].startswith("Error: the cluster at")
    assert local.gc().resumable == ["sums"]
    local.submit(Sum(name="sums"))
    assert_whole(local, "sums")


def test_the_scheduler_is_no_part_of_a_key(local, dask):
    assert not sncat.open(local.path, scheduler=dask.address).submit(Sum(name="sums")).reused
    assert local.submit(Sum(name="sums")).reused
    assert_whole(local, "sums")


@pytest.mark.parametrize("is_first", [True, False])
def test_a_senseless_address_gives_one_line(local, cli, dask, is_first):
    before, option = files_of(local), ["--scheduler", f"tcp://{HOST}:port"]
    command = ["fit", "bazin", "--dataset=survey", "--name=bazin"]
    result = cli(*option, *command) if is_first else cli(*command, *option)
    assert result.exit_code == 1 and "no Dask scheduler answers" in result.stderr
    assert files_of(local) == before


def test_threaded_scans_of_s3_agree(team):
    def checksum(catalog):
        with catalog.relation("select sum(hash(object_id, mjd, band, flux)) from lightcurves") as rows:
            return rows.fetchall()[0]

    with ThreadPoolExecutor(4) as pool:
        found = set(pool.map(lambda _: checksum(sncat.open(team.path)), range(8)))
    team.tag("now")
    team.export_release("now", team.path / "release")
    assert found == {checksum(sncat.open(team.path / "release"))}


def test_workers_simulate_the_same_survey_and_the_submitter_draws_none_of_it(tmp_path, dask, monkeypatch):
    options = {"name": "sim", "count": 7000, "min_bands": 1, "seed": 4}
    here = sncat.open(tmp_path / "here").simulate(**options)
    monkeypatch.delattr("sncat.simulation.survey.Survey.block")
    there = sncat.open(tmp_path / "there", scheduler=dask.address).simulate(**options)
    assert here.summary == there.summary
    for table in ("objects", "truth", "lightcurves"):
        pd.testing.assert_frame_equal(here.frame(table), there.frame(table), check_exact=True)
