"""SALT's time an object, beside saltjax, sncosmo's `fit_lc` and PyMultiNest.

Usage: python -m benchmarks.salt_speed [fixed] [free] [posterior] [features] [compile] [--beside SNCAT]

`fixed` and `free` time the whole command on all of SNPCC, and the peer's calls alone on a random sample.
`posterior` compares CPU times on random samples. `features` times the default classifier's three fits of
SNPCC. `compile` times a first `fit salt` and a first demo, each with an empty compile cache. With --beside,
those two also time the `sncat` program of another installation, such as one of commit 3ee8eef.
"""

import argparse
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import harness
from benchmarks.salt_sample import MODEL, PAPERS_BOUNDS, choose, ingest_snpcc
from sncat.curves import ZERO_POINT
from sncat.fitting.reference.sncosmo import Fitter
from sncat.fitting.salt import sampler
from sncat.fitting.salt.fit import fit_salt
from sncat.fitting.salt.posteriors import by_multinest, sample_fits
from sncat.fitting.salt.sampler import Objective
from sncat.fitting.salt.sources import model_folder
from sncat.fitting.salt.state import Point
from sncat.runs.stored import StoredRun

OBJECTS = 21_319
AS_IA = 'job = "fit salt", redshift = "free", prior = {x1 = [0, 1.2], c = [0, 0.12]}'
FEATURES = (f"{AS_IA}, quick_scan = true", f"{AS_IA}, model_covariance = false", 'job = "fit wavelets"')

Program = Sequence[object]  # the words that start sncat on a catalogue that holds SNPCC


def whole_command(dataset: StoredRun, redshift: str, *more: str) -> harness.Cost:
    sample = choose(dataset, 2, seed=0)
    fit_salt(sample.problem(), *sample.arguments(free_z=False))  # fills the compile cache
    words = ("fit", "salt", "--dataset", "snpcc", "--redshift", redshift, "--name", redshift, *more)
    cost = harness.command(dataset.folder.path, *words)
    print(f"{' '.join(words)}: {cost.seconds:.1f} s, {cost.cpu_seconds:.1f} CPU s, {cost.peak_mb:.0f} MB")
    return cost


def fixed(dataset: StoredRun, count: int = 300) -> None:
    import saltjax
    import sncosmo

    ours, sample = whole_command(dataset, "host"), choose(dataset, count, seed=2, only_ia=False)
    for name, band in sample.bands.items():
        sncosmo.register(sncosmo.Bandpass(band.wavelength, band.transmission), f"snpcc_{name}", force=True)
    curves, names = sample.curves, np.array([f"snpcc_{name}" for name in sample.bands])
    data = pd.DataFrame(
        {"time": curves.mjd, "band": names[curves.band], "flux": curves.flux, "fluxerr": curves.flux_err},
        index=[np.repeat(np.arange(count), np.diff(curves.offsets)), np.arange(len(curves.mjd))],
    ).assign(zp=ZERO_POINT, zpsys="ab")
    # saltjax needs the peak for its window, and is given ours.
    t0 = fit_salt(sample.problem(), *sample.arguments(free_z=False)).columns["t0"]
    targets = pd.DataFrame({"z": sample.z_host, "t0": t0, "mwebv": sample.mwebv})

    def peer() -> None:
        with warnings.catch_warnings(action="ignore"):
            saltjax.fit_salt(data, targets, phase_range=[-20, 50], source="salt2", version="2.4")

    peer()
    harness.compare(
        "SALT, fixed z", ours.seconds / OBJECTS, "saltjax, warm", harness.call(peer).seconds / count, 50
    )


def free(dataset: StoredRun, count: int = 40) -> None:
    ours, sample = whole_command(dataset, "free"), choose(dataset, count, seed=2, only_ia=False)
    fitter = Fitter(sample.problem(), model_folder(MODEL))
    peer = harness.call(lambda: fitter(*sample.arguments(free_z=True)))
    harness.compare("SALT, free z", ours.seconds / OBJECTS, "sncosmo fit_lc", peer.seconds / count, 150)


def posterior(dataset: StoredRun, count: int = 300, peer_count: int = 2) -> None:
    """Sample at a free redshift in the papers' bounds, as they did: without the model's covariance."""
    sample = choose(dataset, count, seed=2, only_ia=False)
    problem = sample.problem(bounds=PAPERS_BOUNDS, model_covariance=False)
    curves, mwebv, redshifts = sample.arguments(free_z=True)
    fitter, objective = (
        Fitter(problem, model_folder(MODEL)),
        Objective(problem, fit_salt(problem, curves, mwebv, redshifts)),
    )
    sampler.sample(objective, 0, 0)

    def ours() -> None:
        fits = fit_salt(problem, curves, mwebv, redshifts)
        sample_fits(problem, fits, redshifts, sampler=sampler.sample, seeds=range(count))

    def peer(index: int) -> None:
        model, rows = fitter.model_for(mwebv[index]), np.arange(*curves.offsets[index : index + 2])
        data = fitter.photometry(curves, rows)
        data = fitter.photometry(
            curves, rows[model.bandoverlap(data["band"], PAPERS_BOUNDS["z"]).all(axis=1)]
        )

        def chi2(point: np.ndarray) -> float:
            model.parameters[: len(Point._fields)] = point
            flux = model.bandflux(data["band"], data["time"], data["zp"], data["zpsys"])
            return np.sum(((data["flux"] - flux) / data["fluxerr"]) ** 2)

        by_multinest(objective, index, index, chi2, efficiency=0.8)  # MultiNest's default

    theirs = harness.call(lambda: [peer(index) for index in range(peer_count)]).cpu_seconds / peer_count
    harness.compare(
        "SALT posterior", harness.call(ours).cpu_seconds / count, "PyMultiNest with sncosmo", theirs, 2000
    )


def fit_features(program: Program, dataset: str) -> harness.Cost:
    """Run the three fits in one process, as `classify` does."""
    steps = (f'{{{fit}, dataset = "{dataset}", name = "{dataset}_{at}"}}' for at, fit in enumerate(FEATURES))
    with harness.scratch() as folder:
        (folder / "fits.toml").write_text(f"step = [{', '.join(steps)}]")
        return harness.process(*program, "run", folder / "fits.toml")


def features(program: Program) -> float:
    """Return the seconds an object. A small survey comes first, to fill the compile cache."""
    harness.process(*program, "simulate", "--name=small", "--count=20")
    fit_features(program, "small")
    return fit_features(program, "snpcc").seconds / OBJECTS


def first_run(program: Program, *words: object) -> float:
    with harness.scratch() as empty:
        return harness.process("env", "-C", empty, f"NUMBA_CACHE_DIR={empty}", *program, *words).seconds


def first_fit(program: Program) -> float:
    return first_run(program, "fit", "salt", "--dataset=snpcc", "--redshift=spec", "--name=first")


def first_demo(program: Program) -> float:
    return first_run(program, "demo")


def beside(work: str, timer: Callable[[Program], float], programs: Sequence[Program], target: float) -> None:
    ours, *others = map(timer, programs)
    if others:
        harness.compare(work, ours, "the other sncat", others[0], target)
    else:
        print(f"{work}: {ours:.3g} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    # jax is last, since a child inherits the peak memory that it raises.
    parser.add_argument("timings", nargs="*", default=["free", "posterior", "features", "compile", "fixed"])
    parser.add_argument("--beside", type=lambda text: Path(text).absolute())
    arguments = parser.parse_args()
    with harness.scratch() as scratch:
        dataset = ingest_snpcc(scratch / "catalog")
        programs = [(sys.executable, "-m", "sncat", "--catalog", scratch / "catalog")]
        if arguments.beside:
            programs.append((arguments.beside, "--catalog", scratch / "other"))
            harness.process(*programs[1], "ingest", harness.snpcc_archive(), "--name=snpcc", "--survey=snpcc")
        for name in arguments.timings:
            if name == "features":
                beside("The default classifier's fits, an object", features, programs, 2)
            elif name == "compile":
                beside("A first `fit salt`", first_fit, programs, 3)
                beside("A first demo", first_demo, programs, 2)
            else:
                {"free": free, "posterior": posterior, "fixed": fixed}[name](dataset)


if __name__ == "__main__":
    main()
