"""The default classifier on ZTF BTS and PLAsTiCC, beside XGBoost on `light-curve`'s Bazin fits.

python -m benchmarks.classify_surveys [CATALOG]. Both sides have the same five folds and no redshift.
"""

import sys

import numpy as np
import pandas as pd
from light_curve import BazinFit
from sklearn.metrics import roc_auc_score
from xgboost import XGBClassifier

import sncat
from benchmarks.harness import ingest_surveys, scratch

TARGET = 0.5
FIT = BazinFit("mcmc-lmsder")


def ours(catalog, dataset):
    """Run all five fits, and the default classifier."""
    catalog.fit_salt(dataset=dataset, redshift="free", name=f"{dataset}_salt")
    for model in ("newling", "karpenka", "bazin", "wavelets"):
        getattr(catalog, f"fit_{model}")(dataset=dataset, name=f"{dataset}_{model}")
    return catalog.classify(dataset=dataset, train="kfold:5", name=f"{dataset}_types").frame()


def band_features(catalog, dataset, extractor):
    """Return a row an object. Times count from its first observation, since an MJD says nothing."""
    rows = catalog.sql(
        """select object_id, band, list(mjd - first_mjd order by mjd) as time,
            list(flux order by mjd) as flux, list(flux_err order by mjd) as flux_err
        from lightcurves join objects using (dataset, object_id)
        where dataset = ? group by all order by all""",
        [dataset],
    )
    curves = [tuple(map(np.array, curve)) for curve in rows[["time", "flux", "flux_err"]].to_numpy()]
    fits = pd.DataFrame(extractor.many(curves, fill_value=np.nan, sorted=True), columns=extractor.names)
    return fits.clip(-1e30, 1e30).set_index([rows.object_id, rows.band]).unstack()


def peer(features, is_ia, trial):
    """Return default XGBoost's p_ia for each object, from the folds that do not hold it."""
    values, p_ia = features.reindex(is_ia.index).to_numpy(), np.empty(len(is_ia))
    for fold in np.unique(trial):
        model = XGBClassifier().fit(values[trial != fold], is_ia[trial != fold])
        p_ia[trial == fold] = model.predict_proba(values[trial == fold])[:, 1]
    return p_ia


def main(catalog):
    ingest_surveys(catalog)
    print("| Survey | Objects | sncat AUC | Peer AUC | Ratio of 1 - AUC | Target |")
    for dataset in ("bts", "plasticc"):
        labels = catalog.sql(
            "select object_id, is_ia from labels where dataset = ? and is_ia is not null", [dataset]
        )
        found = ours(catalog, dataset).merge(labels).set_index("object_id")
        theirs = peer(band_features(catalog, dataset, FIT), found.is_ia.astype(bool), found.trial.to_numpy())
        auc, peer_auc = (roc_auc_score(found.is_ia, p_ia) for p_ia in (found.p_ia, theirs))
        ratio = (1 - auc) / (1 - peer_auc)
        verdict = "met" if ratio <= TARGET else "MISSED"
        print(
            f"| {dataset} | {len(found):,} | {auc:.4f} | {peer_auc:.4f} | {ratio:.2f} | {TARGET}, {verdict} |"
        )


if __name__ == "__main__":
    with scratch() as folder:
        main(sncat.open(sys.argv[1] if sys.argv[1:] else folder))
