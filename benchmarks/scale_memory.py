"""The peak memory of `select` and `cosmology` on ten million fitted objects, nearly all of which are kept.

Usage: python -m benchmarks.scale_memory [FOLDER [OBJECTS]]. It needs 15 GB of disk, and keeps the catalogue
in FOLDER. The fits are drawn, not fitted, and stored in chunks as `fit salt` stores them. The data set counts
as ingested, with positions and 16 epochs an object, so that `cosmology` searches it for twins.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow as pa

import sncat
from benchmarks.harness import command, scratch
from sncat.cosmology.distances import Cosmology, distance_modulus
from sncat.cosmology.models import IA_MAGNITUDE
from sncat.curves import Curves
from sncat.formats.batch import OBJECTS_PER_BATCH
from sncat.formats.shards import Shard
from sncat.runs.stored_chunks import write_index
from sncat.schema.datasets import BANDPASSES, DATASETS
from sncat.schema.learning import PREDICTIONS
from sncat.schema.salt import SALT_FITS

CALIBRATION, EPOCHS, ALPHA, BETA, LIMIT_MB = 100_000, 16, 0.14, 3.1, 4000
STEPS = {
    "select, forecast": "select --fits data_salt --predictions data_p --rule binned --name forecast",
    "cosmology, forecast": "cosmology --selection forecast --model flat-lcdm --name expected",
    "select, measurement": "select --fits data_salt --predictions data_p --calibration calibration "
    "--rule beams --name measured",
    "cosmology, measurement": "cosmology --selection measured --model flat-wcdm --name wcdm",
}


def drawn(count: int, seed: int) -> Iterator[dict]:
    """Yield chunks of supernovae in flat LCDM with Omega_m = 0.3. One in twenty is a fainter non-Ia."""
    grid = np.linspace(0.02, 1.2, 20_000)
    distances = distance_modulus(grid, Cosmology())
    for first in range(0, count, OBJECTS_PER_BATCH):
        rng, size = np.random.default_rng([seed, first]), min(OBJECTS_PER_BATCH, count - first)
        z, is_ia = rng.uniform(0.05, 1.19, size), rng.random(size) < 0.95
        mu, x1, c = np.interp(z, grid, distances), rng.normal(0, 0.9, size), rng.normal(0, 0.07, size)
        mb = mu + IA_MAGNITUDE - ALPHA * x1 + BETA * c + np.where(is_ia, 0, rng.normal(1.5, 0.7, size))
        yield {
            "object_id": pa.array(np.arange(first, first + size) + 10**11 * seed).cast(pa.string()),
            "z": z,
            "mu": mu,
            "is_ia": is_ia,
            "t0": rng.uniform(60_000, 63_650, size),
            "mb": mb + rng.normal(0, 0.11, size),
            "x1": x1,
            "c": c,
            "rng": rng,
        }


def make(catalog: sncat.Catalog, name: str, count: int, seed: int) -> None:
    """Store a data set, its fits and its predictions, by standing in for the jobs that would read them."""

    def dataset(_, output) -> None:
        for one in drawn(count, seed):
            size, rng = len(one["z"]), one["rng"]
            sky = {"ra": rng.uniform(0, 360, size), "dec": np.degrees(np.arcsin(rng.uniform(-1, 0, size)))}
            known = {
                "object_id": one["object_id"],
                "z_spec": one["z"],
                "z_cmb": one["z"],
                "mwebv": np.zeros(size),
            }
            mjd = (one["t0"].round()[:, None] + np.arange(EPOCHS)).ravel()
            flux = rng.integers(10, 10**6, len(mjd)).astype(float)
            curves = Curves(
                EPOCHS * np.arange(size + 1), mjd, np.zeros(len(mjd), int), flux, np.ones(len(mjd))
            )
            truth = pa.table({key: one[key] for key in ("z", "mu", "is_ia")})
            for table, rows in Shard(pa.table(known | sky), curves, ["r"], truth).parts():
                output.write(table, rows)
        output.write(BANDPASSES, {"band": ["r"]})
        output.write(DATASETS, {"alpha": [ALPHA], "beta": [BETA]})
        write_index(output)

    def fits(_, output) -> None:
        for one in drawn(count, seed):
            size, rng = len(one["z"]), one["rng"]
            rows = {key: one[key] for key in ("object_id", "z", "t0", "mb", "x1", "c")}
            for key, typical in {"mb": 0.04, "x1": 0.3, "c": 0.025, "t0": 0.5}.items():
                rows[f"{key}_err"] = error = typical * rng.uniform(0.5, 1.5, size)
                rows[key] = rows[key] + rng.normal(0, error)
            rows |= {f"cov_{pair}": rng.normal(0, 1e-6, size) for pair in ("mb_x1", "mb_c", "x1_c")}
            output.write(
                SALT_FITS, rows | {"status": pa.repeat("ok", size), "z_source": pa.repeat("spec", size)}
            )

    def predictions(_, output) -> None:
        for one in drawn(count, seed):
            p_ia = one["rng"].beta(np.where(one["is_ia"], 20, 1), np.where(one["is_ia"], 0.3, 3))
            output.write(
                PREDICTIONS, {"trial": 0 * one["is_ia"], "object_id": one["object_id"], "p_ia": p_ia}
            )

    (key := catalog.path.with_name(f"{name}.csv")).write_text(f"{count} {seed}")
    with mock.patch("sncat.jobs.ingest.job.Job.run", dataset):
        catalog.ingest(key, name=name)
    with mock.patch("sncat.jobs.imports.fits.job.Job.run", fits):
        catalog.import_fits(key, dataset=name, name=f"{name}_salt")
    with mock.patch("sncat.jobs.imports.predictions.job.Job.run", predictions):
        catalog.import_predictions(key, dataset=name, name=f"{name}_p")


def prepare(folder: Path, count: int) -> Path:
    folder.mkdir(exist_ok=True)
    catalog = sncat.open(folder / "catalog")
    make(catalog, "data", count, seed=1)
    make(catalog, "simulated", CALIBRATION, seed=2)
    catalog.select(fits="simulated_salt", predictions="simulated_p", name="calibration")
    return catalog.path


def main(folder: Path, count: int) -> None:
    os.environ.setdefault("SNCAT_THREADS", "2")  # DuckDB may take 600 MB for each
    path = prepare(folder, count)
    for step, words in STEPS.items():
        cost = command(path, *words.split())
        verdict = "met" if cost.peak_mb <= LIMIT_MB else "MISSED"
        print(f"| {step} | {count:,} | {cost.cpu_seconds:,.0f} s | {cost.peak_mb:,.0f} MB | {verdict} |")
        print(sncat.open(path).show(words.split()[-1]), flush=True)


if __name__ == "__main__":
    with scratch() as temporary:
        main(
            Path(sys.argv[1]) if sys.argv[1:] else temporary, int(sys.argv[2]) if sys.argv[2:] else 10_000_000
        )
