"""A forecast: the 2020 paper's selection, on a simulation with its truth."""

import pyarrow as pa

from sncat.cosmology.unbinned import MEASURED, sample_of, standardise_in_bins
from sncat.errors import SncatError
from sncat.jobs.select import steps
from sncat.jobs.select.cuts import HAS_TRUE_TYPE, apply_cuts
from sncat.jobs.select.plan import Plan
from sncat.jobs.select.workspace import Workspace, query_file
from sncat.runs.output import Output
from sncat.schema.selections import ABSOLUTE_MAGNITUDES, THRESHOLDS


def write_forecast(plan: Plan, output: Output) -> None:
    options, rule = plan.options, plan.rule
    folds = options.folds if rule.is_optimised and not options.in_sample else 0
    # The folds of k-fold predictions together make one sample.
    train = str(plan.predictions.record.options.get("train")) if plan.predictions else None
    has_trials = train is not None and not train.strip().lower().startswith("kfold:")

    work = Workspace(plan.fits, plan.predictions, truth=True)
    work.set(rule=rule.kind, folds=folds, has_trials=has_trials)
    bins = steps.place_objects(work, "true_diagram", options.bin_width)
    labels = apply_cuts(work, plan.cuts, [HAS_TRUE_TYPE])
    work.view("mean_probabilities")
    work.table("forecast_objects")
    work.drop("diagram")

    true_ia = work.columns(
        f"select {', '.join(MEASURED)} from forecast_objects where failed_cut is null and is_ia "
        "order by object_id"
    )
    if not len(true_ia["z"]):
        raise SncatError(f"no true Ia of '{plan.fits.dataset.name}' has a fit that passes the cuts.")
    fixed = {"gamma": 0.0} | plan.simulated_coefficients | plan.fixed_coefficients
    fitted = standardise_in_bins(sample_of(true_ia), true_ia["z_bin"], len(bins), fixed).parameters
    del true_ia

    settings = {"kind": "forecast", "is_calibrated": True, "has_trials": has_trials, "folds": folds}
    steps.write_objects(output, work, "from forecast_objects")
    steps.write_settings(output, plan, labels, settings | fitted)
    in_bins = {"run": options.name, "bins": bins.to_pylist()}
    output.write(ABSOLUTE_MAGNITUDES, output.query(query_file("forecast_magnitudes"), in_bins))
    by_rule = {"rule": rule.kind, "level": rule.level, "folds": folds}
    thresholds = output.query(query_file("forecast_thresholds"), in_bins | by_rule)
    _check_thresholds(thresholds, plan, output)
    output.write(THRESHOLDS, thresholds)

    summary = steps.sample_summary(output, len(bins))
    if summary["trials"] == 0:
        raise SncatError(f"the selection is empty: no object is left after --rule {options.rule}.")
    output.report(kind="forecast", caveat=None, **summary)


def _check_thresholds(thresholds: pa.Table, plan: Plan, output: Output) -> None:
    if not thresholds["p_min"].null_count:
        return
    sql = "select max(purity) from pooled_purity where run = ? group by fold order by all"
    best = output.query(sql, [plan.options.name])[0].to_pylist()
    if plan.rule.kind == "purity" and best and best[0] < plan.rule.level:
        raise SncatError(f"no threshold gives a purity of {plan.rule.level:g}. The best is {best[0]:.3f}.")
    raise SncatError("no redshift bin holds two objects with a fit and a prediction.")
