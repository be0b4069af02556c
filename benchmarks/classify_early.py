"""One model of ZTF BTS at every age, beside the default model of whole curves.

python -m benchmarks.classify_early [CATALOG]. Each object is typed by the fold that did not train on it,
with no redshift. The defaults were chosen without scoring the third whose name has a CRC-32 divisible by 3.
"""

import sys
import zlib

import pandas as pd

import sncat
from benchmarks.harness import data, scratch
from sncat.learning.scores import score

FOLDS = 5
DAYS = (3, 7, 14, 21, 30)
TARGETS = {7: 0.84, 14: 0.92}
CALIBRATION_TARGET, WHOLE_TARGET = 0.04, 0.003


def held_out(catalog, model, days):
    """Return each object's p_ia after these days, from the fold that left it out."""
    runs = (
        catalog.predict(using=model, dataset="bts", trial=fold, days=days, name=f"{model}_{days}_{fold}")
        for fold in range(FOLDS)
    )
    return pd.concat(run.frame() for run in runs)


def scores(found, labels):
    """Return the scores of all the objects, and of the untouched third."""
    found = found.merge(labels)
    assert sorted(found.object_id) == sorted(labels.object_id)
    third = found[[zlib.crc32(name.encode()) % 3 == 0 for name in found.object_id]]
    return [score(part.p_ia.to_numpy(), part.is_ia.to_numpy(bool)) for part in (found, third)]


def row(model, age, every, third, target="", is_met=True):
    verdict = target and f"{target}, {'met' if is_met else 'MISSED'}"
    figures = f"{every.auc:.4f} | {third.auc:.4f} | {every.calibration_error:.3f}"
    print(f"| {model} | {age} | {figures} | {verdict} |", flush=True)


def main(catalog):
    folder = data("ztf_bts")
    catalog.ingest(folder / "lightcurves.tar.gz", objects=folder / "objects.csv", survey="ztf", name="bts")
    labels = catalog.sql("select object_id, is_ia from labels where dataset = 'bts' and is_ia is not null")
    default, early = (
        scores(catalog.classify(dataset="bts", early=name == "early", name=name).frame(), labels)
        for name in ("default", "early")
    )
    print("| Model | Days | AUC | AUC, that third | Calibration error | Target |")
    for days in DAYS:
        every, third = scores(held_out(catalog, "early", days), labels)
        target = f"{TARGETS[days]} and {CALIBRATION_TARGET}" if days in TARGETS else ""
        is_met = every.auc >= TARGETS.get(days, 0) and every.calibration_error < CALIBRATION_TARGET
        row("--early", days, every, third, target, is_met)
    row("--early", "all", *early, f"within {WHOLE_TARGET}", early[0].auc >= default[0].auc - WHOLE_TARGET)
    for days in TARGETS:
        row("default", days, *scores(held_out(catalog, "default", days), labels))
    row("default", "all", *default)


if __name__ == "__main__":
    with scratch() as folder:
        main(sncat.open(sys.argv[1] if sys.argv[1:] else folder))
