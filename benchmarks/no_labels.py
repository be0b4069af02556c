"""`--train simulation` on ZTF BTS and SNPCC, whose labels only score the results.

python -m benchmarks.no_labels [CATALOG [RUN...]]. "third" is the objects on which no default was chosen: in
SNPCC those whose ID is a multiple of 3, and in ZTF those whose name's CRC-32 is.
"""

import sys
import zlib

import numpy as np

import sncat
from benchmarks.harness import command, data, ingest_surveys, scratch, snpcc_archive
from sncat.learning.scores import score

CLASSIFIERS = {
    "bts-simulation": {"dataset": "bts"},
    "bts-both": {"dataset": "bts", "train": "simulation+kfold:5"},
    "snpcc-simulation": {"dataset": "snpcc", "host_z": True},
}
REDSHIFTS = {
    "z-bts-simulation": {"dataset": "bts"},
    "z-snpcc-ia-simulation": {"dataset": "snpcc", "types": "Ia"},
    "z-snpcc-ia-both": {"dataset": "snpcc", "types": "Ia", "train": "simulation+random:0.5"},
}
# SNPCC drew some of its objects from these, and the simulation has templates of the same supernovae.
SHARED = ("CSP-2004fe", "CSP-2004gv", "CSP-2007Y")
LABELS = """
select object_id, labels.is_ia, template
from labels left join truth using (dataset, object_id) where dataset = ? and labels.is_ia is not null
"""


def samples(rows, dataset):
    number = int if dataset == "snpcc" else lambda name: zlib.crc32(name.encode())
    return {"all": rows, "third": rows[rows.object_id.map(number) % 3 == 0]}


def print_types(label, rows):
    is_ia = rows.is_ia.to_numpy(bool)
    found = score(rows.p_ia.to_numpy(), is_ia)
    purity = found.true_positives / (found.true_positives + found.false_positives)
    print(
        f"| {label} | {len(rows):,} | AUC {found.auc:.4f} | purity {purity:.3f} | completeness "
        f"{found.true_positives / found.n_ia:.3f} | calibration error {found.calibration_error:.3f} |",
        flush=True,
    )


def classify(catalog, name, options):
    run = catalog.classify(name=name, **{"train": "simulation"} | options)
    rows = run.frame().merge(catalog.sql(LABELS, [options["dataset"]]))
    parts = samples(rows, options["dataset"])
    if options["dataset"] == "snpcc":
        parts["no shared supernovae"] = rows[~rows.template.isin(SHARED)]
    for part, chosen in parts.items():
        print_types(f"{name}, {part}", chosen)


def photoz(catalog, name, options):
    catalog.photoz(name=name, seed=1, **{"train": "simulation"} | options)
    rows = catalog.sql("select * from photoz_residuals where run = ?", [name])
    for part, chosen in samples(rows, options["dataset"]).items():
        rmse = np.sqrt(np.mean((chosen.z - chosen.z_true) ** 2))
        sigma_mad = 1.4826 * (chosen.dz - chosen.dz.median()).abs().median()
        print(
            f"| {name}, {part} | {len(chosen):,} | RMSE {rmse:.4f} | sigma_MAD {sigma_mad:.4f} "
            f"| in 68%: {chosen.in_68.mean():.3f} | in 95%: {chosen.in_95.mean():.3f} |",
            flush=True,
        )


def from_alerts(catalog, folder):
    """Write BTS as ZTF's alert packets, with no type or redshift, and run a new user's two commands."""
    alerts = """
    with points as (
        select object_id, ra, dec, mjd + 2400000.5 as jd, if(band = 'g', 1, 2) as fid,
            27.5 - 2.5 * log10(flux) as magpsf, 2.5 / ln(10) * flux_err / flux as sigmapsf
        from lightcurves inner join objects using (dataset, object_id) where dataset = 'bts'
    )
    select object_id as objectId,
        struct_pack(jd, fid, magpsf, sigmapsf, ra, dec, isdiffpos := 't') as candidate
    from points order by jd, object_id
    """
    catalog.write(alerts, folder / "alerts.parquet")
    costs = (
        command(folder / "new", "ingest", folder / "alerts.parquet", "--name", "alerts"),
        command(
            folder / "new", "classify", "--dataset", "alerts", "--train", "simulation", "--name", "types"
        ),
    )
    rows = sncat.open(folder / "new").sql("select object_id, p_ia from classified")
    label = f"from alerts, {sum(cost.cpu_seconds for cost in costs):.0f} CPU-seconds"
    for part, chosen in samples(rows.merge(catalog.sql(LABELS, ["bts"])), "bts").items():
        print_types(f"{label}, {part}", chosen)


def main(catalog, folder, wanted):
    data()
    if not wanted:
        catalog.ingest(snpcc_archive(), name="snpcc", survey="snpcc")
        ingest_surveys(catalog)
    for runs, work in ((CLASSIFIERS, classify), (REDSHIFTS, photoz)):
        for name, options in runs.items():
            if name in wanted or not wanted:
                work(catalog, name, options)
    if "alerts" in wanted or not wanted:
        from_alerts(catalog, folder)


if __name__ == "__main__":
    with scratch() as temporary:
        main(sncat.open(sys.argv[1] if sys.argv[1:] else temporary / "catalog"), temporary, sys.argv[2:])
