"""The default classifier's scores on SNPCC, and its score when the training labels are shuffled.

python -m benchmarks.classify_default [CATALOG]
"""

import sys

import numpy as np
import pandas as pd

import sncat
from benchmarks.harness import scratch, snpcc_archive
from sncat.learning.blend import Blend
from sncat.learning.scores import score

SHUFFLES = 50
CASES = {
    "best": ({"host_z": True, "train": "random:1100", "trials": 5}, 0.9925),
    "best_no_z": ({"train": "random:1100", "trials": 10}, 0.991),
    "from_spectra": ({"host_z": True, "train": "spectroscopic", "trials": 3}, 0.980),
}


class Shuffled(Blend):
    def learn(self, examples, unlabelled=None):
        shuffled = np.random.default_rng(self.random_state).permutation(examples.classes)
        return super().learn(examples._replace(classes=shuffled), unlabelled)


def describe(rows):
    trials = pd.DataFrame(
        score(one.p_ia.to_numpy(), one.is_ia.to_numpy(bool)) for _, one in rows.groupby("trial")
    )
    mean = trials.mean()
    return mean.auc, (
        f"{mean.auc:.4f} ± {trials.auc.std():.4f} | {mean.average_precision:.4f} "
        f"| {mean.completeness_90:.1%} | {mean.calibration_error:.3f}"
    )


def main(catalog):
    catalog.ingest(snpcc_archive(), survey="snpcc", name="snpcc")
    print("| Run | Objects | AUC | AP | Completeness at 90% purity | Calibration error | Target |")
    for name, (options, target) in CASES.items():
        rows = catalog.classify(dataset="snpcc", seed=1, name=name, **options).frame("labelled_predictions")
        rows = rows[rows.run == name]
        for label, chosen in (("all", rows), ("untuned third", rows[rows.object_id.astype(int) % 3 == 0])):
            auc, text = describe(chosen)
            print(
                f"| {name} | {label} | {text} | {target}, {'met' if auc >= target else 'MISSED'} |",
                flush=True,
            )

    options = CASES["best"][0] | {"trials": SHUFFLES, "keep_models": 0, "estimator": Shuffled()}
    auc = catalog.classify(dataset="snpcc", seed=1, name="shuffled", **options).frame("classifier_scores").auc
    print(f"Shuffled labels: AUC {auc.mean():.4f}, with a standard error of {auc.sem():.4f}")


if __name__ == "__main__":
    with scratch() as folder:
        main(sncat.open(sys.argv[1] if sys.argv[1:] else folder))
