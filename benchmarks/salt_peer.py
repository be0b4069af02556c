"""Simulating and fitting SALT3 light curves, beside jax-snana on the CPU. It is built for GPUs.

jax-snana needs Python 3.12: install it there, and give that interpreter with --python. It simulates a survey
like DES's shallow fields. sncat simulates another like that one, and both fit the first at fixed redshifts.
Each is timed on its second call in one process. Only sncat's time includes reading and writing its tables.
"""

import argparse
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import call, compare, data, process, scratch

KCOR = "pantheonplus/2_CALIBRATION/SNANA_kcor/kcor_DES_5yr_v6_1.fits"
PEER_SIMULATED, PEER_FITTED, OUR_OBJECTS = 2000, 200, 50_000
LOWEST_Z, HIGHEST_Z, PHASES = 0.1, 0.6, (-15, 45)
VISITS = [(60000 + 6 * night + 0.01 * at, band) for night in range(20) for at, band in enumerate("griz")]
SIMULATION = f"""
GENVERSION: PEER
GENSOURCE: RANDOM
GENMODEL: {{model}}
KCOR_FILE: {{kcor}}
SIMLIB_FILE: survey.simlib
GENFILTERS: griz
NGENTOT_LC: {PEER_SIMULATED}
RANSEED: 1
DNDZ: POWERLAW 2.6E-5 1.5
GENRANGE_REDSHIFT: {LOWEST_Z} {HIGHEST_Z}
GENRANGE_PEAKMJD: 60030 60060
GENRANGE_TREST: -100 100
GENPEAK_SALT2x1: 0
GENSIGMA_SALT2x1: 1 1
GENRANGE_SALT2x1: -3 3
GENPEAK_SALT2c: 0
GENSIGMA_SALT2c: 0.08 0.08
GENRANGE_SALT2c: -0.3 0.3
GENPEAK_SALT2ALPHA: 0.14
GENPEAK_SALT2BETA: 3.1
GENMAG_SMEAR: 0.1
OPT_MWEBV: 0
SMEARFLAG_FLUX: 1
APPLY_SEARCHEFF_OPT: 0
"""


def simlib():
    """Return one field, seen in griz every six days for a season: 80 points."""
    rows = "".join(
        f"S: {mjd:.2f} {at} {band} 1 0 40 2 0 0 31.5 0.005 99\n" for at, (mjd, band) in enumerate(VISITS)
    )
    field = f"LIBID: 1\nRA: 40 DEC: -1 NOBS: {len(VISITS)} MWEBV: 0 PIXSIZE: 0.27\n{rows}END_LIBID: 1\n"
    header = "DOCUMENTATION:\n  PURPOSE: timing\nDOCUMENTATION_END:\nSURVEY: DES FILTERS: griz\n"
    return f"{header}BEGIN LIBGEN\n{field}END_OF_SIMLIB:\n"


def peer():
    """Run in jax-snana's interpreter, and leave its light curves, fits and times in this folder."""
    import jax
    import jax_snlc_core
    from jax_snlc_fit import LightCurveFitter
    from jax_snlc_sim.run import prepare, run_simulation
    from jax_snlc_sim.selection import span_indices

    model, kcor = Path(jax_snlc_core.__file__).parent / "data/models/SALT3.K21", str(data(KCOR))
    shutil.copytree(model, "model")
    Path("SURVEY.DEF").write_text("SURVEY: DES 10\n")
    Path("survey.simlib").write_text(simlib())
    Path("sim.input").write_text(SIMULATION.format(model=model, kcor=kcor))
    simulator, made = prepare("sim.input"), []
    simulating = [call(lambda: made.append(jax.block_until_ready(run_simulation(simulator)))) for _ in "12"]

    results = made[0][0]
    rows, objects = span_indices(results["epoch_start"][:PEER_FITTED], results["epoch_count"][:PEER_FITTED])
    seen, truth = np.ravel(results["observation_schedule"]["simlib_obs_idx"])[rows], results["parameters"]
    curves = pd.DataFrame(
        {
            "snid": objects,
            "mjd": np.array([mjd for mjd, _ in VISITS])[seen],
            "band": np.array([f"DES-{band}" for _, band in VISITS])[seen],
            "flux": np.ravel(results["fluxcals_noisy"])[rows],
            "flux_err": np.ravel(results["fluxcalerrs"])[rows],
            "redshift": np.asarray(truth["sim_redshift_helio"])[objects],
            "peakmjd": np.asarray(truth["peakmjd"])[objects],  # its first guess; sncat is given none
        }
    )
    fitter = LightCurveFitter(model, calibration=kcor, fitwin_trest=PHASES, batch_size=PEER_FITTED)
    fitting = [call(lambda: made.append(fitter.fit(curves, progress=False).to_table())) for _ in "12"]
    curves.to_parquet("curves.parquet")
    made[-1].to_pandas().to_parquet("fits.parquet")
    times = {"version": jax_snlc_core.__version__, "simulating": simulating, "fitting": fitting}
    Path("times.json").write_text(json.dumps(times | {"device": jax.default_backend()}))


def ours(folder):
    import sncat

    catalog, model = sncat.open(folder / "catalog"), str(folder / "model")
    curves = pd.read_parquet(folder / "curves.parquet").drop(columns="peakmjd")
    curves = curves.rename(columns={"snid": "object_id", "redshift": "z_spec"})
    catalog.ingest(curves.assign(band=curves.band.str[-1], zp=27.5), name="peer", kcor=data(KCOR))
    survey = {
        "like": "peer",
        "model": model,
        "cc_rate": (0, 0),
        "z_range": (LOWEST_Z, HIGHEST_Z),
        "min_bands": 0,
    }
    fit = {"model": model, "redshift": "spec", "phase_range": PHASES}
    catalog.simulate(name="first", count=100, **survey)
    fits = catalog.fit_salt(dataset="peer", name="fits", **fit).frame().set_index("object_id")
    simulating = call(lambda: catalog.simulate(name="many", count=OUR_OBJECTS, **survey))
    fitting = call(lambda: catalog.fit_salt(dataset="many", name="many_fits", **fit))

    times = json.loads((folder / "times.json").read_text())
    name = f"jax-snana {times['version']} on {times['device']}, warm"
    for work, cost, count in ("simulating", simulating, PEER_SIMULATED), ("fitting", fitting, PEER_FITTED):
        (cold, _, _), (warm, warm_cpu, _) = times[work]
        compare(f"SALT3, {work}", cost.seconds / OUR_OBJECTS, name, warm / count, 1)
        compare("The same, in CPU time", cost.cpu_seconds / OUR_OBJECTS, name, warm_cpu / count, 1)
        print(f"Its first call took {cold:.1f} s, and its second {warm:.1f} s")
    theirs = pd.read_parquet(folder / "fits.parquet").query("status == 'accepted'").set_index("snid")
    for parameter in "x1", "c":
        pulls = ((fits[parameter] - theirs[parameter]) / theirs[f"{parameter}_err"]).dropna()
        print(
            f"{parameter}, ours less theirs over their error, for {len(pulls)} of {PEER_FITTED}: "
            f"median {pulls.median():+.2f}, and 95% within {pulls.abs().quantile(0.95):.2f}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    beside = shutil.which("snlc_fit")
    parser.add_argument("--python", default=beside and Path(beside).with_name("python"), type=os.path.abspath)
    parser.add_argument("--peer", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        return peer()
    if not arguments.python:
        return print("Skipped: jax-snana's snlc_fit is not on PATH.")
    with scratch() as folder:
        paths = f"PYTHONPATH={Path(__file__).parents[1]}", f"SNDATA_ROOT={folder}"
        process("env", "-C", folder, *paths, arguments.python, "-m", "benchmarks.salt_peer", "--peer")
        ours(folder)


if __name__ == "__main__":
    main()
