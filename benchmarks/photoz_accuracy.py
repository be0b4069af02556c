"""The default redshift model on SNPCC: all held-out objects, and the third that no choice was tuned on.

python -m benchmarks.photoz_accuracy [CATALOG]. It also runs on PLAsTiCC and ZTF BTS, which are untuned.
"""

import sys
from unittest import mock

import numpy as np
from xgboost import XGBRegressor

import sncat
from benchmarks.harness import ingest_surveys, scratch, snpcc_archive

RUNS = {
    "z-default-ia": {"types": "Ia"},
    "z-default-2500": {"types": "Ia", "train": "random:2500"},
    "z-default-all": {},
    "z-shapes-ia": {"types": "Ia", "shapes_only": True},
    "z-host-ia": {"types": "Ia", "host_z": True},
    "z-plasticc-ia": {"dataset": "plasticc", "types": "Ia"},
    "z-bts": {"dataset": "bts"},
}
SCORES = """
select run, objects, count(*) as n, sqrt(avg((z - z_true) ^ 2)) as rmse, 1.4826 * mad(dz) as sigma_mad,
    avg(in_68::integer) as coverage_68, avg(in_95::integer) as coverage_95,
    avg(outside_training::integer) as flagged
from photoz_residuals, (values ('all'), ('third')) as samples(objects)
where objects = 'all' or (dataset = 'snpcc' and try_cast(object_id as bigint) % 3 = 0)
group by all order by all
"""
QUARTILES = """
select run, list(round(coverage_68, 3) order by bin) as coverage_68,
    list(round(coverage_95, 3) order by bin) as coverage_95
from photoz_slices where slice = 'quartile' group by run order by run
"""
SPANS = """
select labels.z as z_true, priors.out_of_fold, priors.z, priors.z_err, min(mjd) as first, max(mjd) as last,
    fits.t0 - first as before, last - fits.t0 as after
from photoz_priors as priors
inner join labels using (dataset, object_id)
inner join lightcurves using (dataset, object_id)
inner join salt_fits as fits using (dataset, object_id)
where priors.run = ? and fits.run = 'snpcc_default_salt_free_scan' and (is_ia or not ?)
group by object_id, labels.z, priors.out_of_fold, priors.z, priors.z_err, fits.t0 order by object_id
"""
IA = """
select object_id, mwebv, labels.z as z_spec, z_host, z_host_err
from objects inner join labels using (dataset, object_id) where dataset = 'snpcc' and is_ia
"""
IA_CURVES = """
select object_id, mjd, band, flux, flux_err
from lightcurves inner join labels using (dataset, object_id) where dataset = 'snpcc' and is_ia
"""


def print_leak(catalog):
    """Show how much of the redshift SNPCC gives away by where its light curves start and end."""
    span = ["first", "last", "before", "after"]
    for run, ia_only in (("z-default-ia", True), ("z-default-all", False)):
        rows = catalog.sql(SPANS, [run, ia_only])
        training, held_out = rows[rows.out_of_fold], rows[~rows.out_of_fold]
        for name, columns in (("the span alone", span), ("the span and the default", [*span, "z", "z_err"])):
            trees = XGBRegressor(n_estimators=400, learning_rate=0.03, max_depth=5, subsample=0.7, n_jobs=1)
            z = trees.fit(training[columns], training.z_true).predict(held_out[columns])
            print(f"{run}, {name}: RMSE {np.sqrt(np.mean((z - held_out.z_true) ** 2)):.4f}")


def print_independence(catalog):
    """Count the Ia whose prediction changes when the held-out objects lose their outside redshifts."""
    objects = catalog.sql(IA)
    curves = catalog.sql(IA_CURVES)
    stripped = objects.copy()
    stripped.loc[objects.object_id.astype(int) % 2 == 1, ["z_spec", "z_host", "z_host_err"]] = np.nan
    found = []
    for name, table in (("with-z", objects), ("without-z", stripped)):
        catalog.ingest(curves, objects=table, survey="des", zero_point=27.5, name=name)
        run = catalog.photoz(name=f"z-{name}", dataset=name, train="object_id::bigint % 2 = 0", seed=1)
        found.append(np.stack(run.frame().sort_values("object_id").quantiles))
    print(f"Without outside redshifts, {(found[0] != found[1]).any(axis=1).sum()} of {len(found[0])} change")


def main(catalog):
    catalog.ingest(snpcc_archive(), name="snpcc", survey="snpcc")
    ingest_surveys(catalog)
    for name, options in RUNS.items():
        catalog.photoz(name=name, seed=1, **{"dataset": "snpcc", "train": "random:0.5"} | options)
    # No curve is cut within these days, at any redshift. Keeping no model makes this a run of its own.
    with mock.patch("sncat.learning.photoz.templates.WINDOW", (-40, 70)):
        catalog.photoz(name="z-short-all", dataset="snpcc", train="random:0.5", seed=1, keep_models=0)
    for query in (SCORES, QUARTILES):
        print(catalog.sql(query).round(4).to_string(index=False), flush=True)
    print_leak(catalog)
    print_independence(catalog)


if __name__ == "__main__":
    with scratch() as folder:
        main(sncat.open(sys.argv[1] if sys.argv[1:] else folder))
