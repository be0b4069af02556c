"""`classify --multiclass` on ZTF BTS and PLAsTiCC, the latter beside XGBoost on `light-curve`'s features.

python -m benchmarks.classify_classes [CATALOG [SURVEY]]. Both sides have the same five folds and no redshift.
The defaults were chosen without the third of the objects that `is_untuned` marks.
"""

import sys
import zlib

import light_curve
import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, f1_score
from xgboost import XGBClassifier

import sncat
from benchmarks.classify_surveys import band_features
from benchmarks.harness import ingest_surveys, scratch

FIVE = ["Ia", "II", "Ibc", "IIn", "SLSN-I"]
# The Bazin fit, and the statistics that need no settings and take fluxes of either sign.
STATISTICS = """Amplitude AndersonDarlingNormal BeyondNStd Cusum Eta EtaE ExcessVariance InterPercentileRange
    Kurtosis LinearFit LinearTrend MaximumSlope Mean MeanVariance Median MedianAbsoluteDeviation
    MedianBufferRangePercentage PercentAmplitude ReducedChi2 Skew StandardDeviation StetsonK WeightedMean"""
EXTRACTOR = light_curve.Extractor(
    light_curve.BazinFit("mcmc-lmsder"), *(getattr(light_curve, name)() for name in STATISTICS.split())
)


def is_untuned(names):
    return np.array(
        [(int(name) if name.isdecimal() else zlib.crc32(name.encode())) % 3 == 0 for name in names]
    )


def ours(catalog, dataset, **options):
    """Return each labelled object's probabilities, and its true class and fold."""
    run = catalog.classify(
        dataset=dataset, multiclass=True, keep_models=0, name=f"{dataset}_classes", **options
    )
    rows = catalog.sql(
        "select object_id, trial, true_type from class_predictions where run = ? order by object_id",
        [run.name],
    )
    rows = rows.dropna().set_index("object_id")
    p = run.frame("class_probabilities").pivot(index="object_id", columns="type", values="p")
    return p.loc[rows.index], rows


def peer(features, rows):
    """Return default XGBoost's probabilities for each object, from the folds that do not hold it."""
    names, labels = np.unique(rows.true_type, return_inverse=True)
    values, p = features.reindex(rows.index).to_numpy(), np.empty((len(rows), len(names)))
    for fold in np.unique(rows.trial):
        is_out = (rows.trial == fold).to_numpy()
        model = XGBClassifier(n_jobs=1).fit(values[~is_out], labels[~is_out])
        p[is_out] = model.predict_proba(values[is_out])
    return pd.DataFrame(p, rows.index, names)


def balanced_log_loss(p, true):
    return np.mean([-np.log(p[name][true == name].clip(lower=1e-15)).mean() for name in true.unique()])


def parts(rows):
    return {"all": np.ones(len(rows), bool), "untuned third": is_untuned(rows.index)}


def ztf(catalog, train="kfold:5", **options):
    p, rows = ours(catalog, "bts", train=train, **options)
    print(f"| --train {train} | Objects | Macro F1 | Accuracy | F1 of {', '.join(FIVE)} | Target |")
    for label, is_chosen in parts(rows).items():
        true = rows.true_type[is_chosen & rows.true_type.isin(FIVE)]
        best = p.loc[true.index, FIVE].idxmax(axis=1)
        f1, accuracy = f1_score(true, best, labels=FIVE, average=None), accuracy_score(true, best)
        verdict = "met" if f1.mean() >= 0.65 and accuracy >= 0.9 else "MISSED"
        print(
            f"| {label} | {len(true):,} | {f1.mean():.3f} | {accuracy:.3f} | {f1.round(2)} "
            f"| 0.65 and 0.90, {verdict} |"
        )
    print(
        "Sum of p, and objects:", {name: (f"{p[name].sum():.1f}", sum(rows.true_type == name)) for name in p}
    )


def ztf_with_simulation(catalog):
    ztf(catalog, "simulation+kfold:5", simulated_objects=4000)


def plasticc(catalog):
    p, rows = ours(catalog, "plasticc")
    theirs = peer(band_features(catalog, "plasticc", EXTRACTOR), rows)
    # Dividing by the classes' shares gives the probabilities under equal priors, which this loss asks for.
    shares = rows.true_type.value_counts()
    equal = [(found / shares).div((found / shares).sum(axis=1), axis=0) for found in (p, theirs)]
    print("| PLAsTiCC | Priors | Class-balanced log loss | Peer's | Ratio | Target |")
    for label, is_chosen in parts(rows).items():
        for priors, both in (("as they are", (p, theirs)), ("equal", equal)):
            loss, peers = (balanced_log_loss(found[is_chosen], rows.true_type[is_chosen]) for found in both)
            verdict = "met" if loss <= 0.6 * peers else "MISSED"
            print(f"| {label} | {priors} | {loss:.3f} | {peers:.3f} | {loss / peers:.2f} | 0.6, {verdict} |")


if __name__ == "__main__":
    with scratch() as folder:
        opened = sncat.open(sys.argv[1] if sys.argv[1:] else folder)
        ingest_surveys(opened)
        for case in (ztf, ztf_with_simulation, plasticc):
            if sys.argv[2:] in ([], [case.__name__]):
                case(opened)
