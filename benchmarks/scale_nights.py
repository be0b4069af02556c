"""An append, a refit and queries, in catalogues of 30, 300 and 3,000 nights.

Usage: python -m benchmarks.scale_nights [FOLDER [NIGHTS...]]. It keeps the catalogues in FOLDER.
Each night finds 10 supernovae, and observes those of the last 20 nights in one band. The timed nights go
round the catalogues in turn, each newly opened, and the means include the nights that merge files.
"""

import shutil
import statistics
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import sncat
from benchmarks.harness import call, scratch

FOUND, FOLLOWED, TIMED = 10, 20, 20
QUERIES = {
    "count the light curves": "select count(*) from lightcurves",
    "one light curve": "select * from lightcurves where object_id = '100'",
    "a view": "select * from labels where object_id = '100'",
}


def night(number: int) -> pd.DataFrame:
    ids = np.arange(max(number + 1 - FOLLOWED, 0) * FOUND, (number + 1) * FOUND)
    age = number - ids // FOUND
    flux = 100 * np.exp(-(((age - 8) / 6) ** 2)) + np.random.default_rng(number).normal(0, 3, len(ids))
    rows = {"snid": ids.astype(str), "mjd": 60_000.0 + number, "band": "griz"[number % 4]}
    return pd.DataFrame(rows | {"fluxcal": flux, "fluxcalerr": 3.0})


def versions(path: Path) -> int:
    return sncat.open(path).show("nightly").version if path.exists() else 0


def append(path: Path, rows: pd.DataFrame) -> None:
    sncat.open(path).ingest(rows, name="nightly", append=True)


def refit(path: Path) -> None:
    sncat.open(path).fit_bazin(dataset="nightly", name="bazin")


def query(path: Path, sql: str) -> None:
    sncat.open(path).sql(sql)


def main(folder: Path, sizes: list[int]) -> None:
    paths = [folder / str(size) for size in sizes]
    for size, path, smaller in zip(sizes, paths, [None, *paths], strict=False):
        if smaller and not path.exists():
            shutil.copytree(smaller, path)
        catalog = sncat.open(path)
        for number in range(versions(path), size):
            catalog.ingest(night(number), name="nightly", append=number > 0)
        refit(path)
    files = [len(sncat.open(path).show("nightly")._stored.all_parts) for path in paths]
    registry = [(path / "registry.sqlite").stat().st_size / versions(path) / 1e3 for path in paths]
    store = [
        sum(file.stat().st_size for file in path.glob("store/*/*/*")) / versions(path) / 1e3 for path in paths
    ]
    seconds = defaultdict(list)
    for _ in range(TIMED):
        for path in paths:
            work = {"append": partial(append, path, night(versions(path))), "refit": partial(refit, path)}
            for name, step in (
                work | {name: partial(query, path, sql) for name, sql in QUERIES.items()}
            ).items():
                seconds[name, path].append(call(step).seconds)
    rows = {
        f"{name}, ms": [1e3 * statistics.mean(seconds[name, path]) for path in paths] for name, _ in seconds
    }
    rows |= {
        "files of the newest version": files,
        "registry, kB a night": registry,
        "store, kB a night": store,
    }
    print(f"| Nights | {' | '.join(f'{size:,}' for size in sizes)} | Last over first |")
    for name, values in rows.items():
        print(f"| {name} | {' | '.join(f'{value:.3g}' for value in values)} | {values[-1] / values[0]:.2f} |")


if __name__ == "__main__":
    with scratch() as temporary:
        main(
            Path(sys.argv[1]) if sys.argv[1:] else temporary, list(map(int, sys.argv[2:])) or [30, 300, 3000]
        )
