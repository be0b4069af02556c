"""What the report holds: for each stage of an analysis, its tables and its figures."""

from typing import NamedTuple

from sncat.report import kinds
from sncat.report.diagram import LIKELY_IA, OUTLIERS


class Stage(NamedTuple):
    """A section on the runs whose main table is among `tables`. `summaries` has a query for each title."""

    title: str
    tables: tuple[str, ...]
    summaries: dict[str, str]
    figures: tuple[str, ...]
    is_scored: bool = False


MEANINGS = {
    "measurement": "reads no truth of its own data. Thresholds and bias corrections, where it has any, come "
    "from simulations.",
    "forecast": "reads the simulation's truth. It shows what classification costs, and returns the input "
    "cosmology by construction, so it measures nothing.",
}

COSMOLOGY = """
    select
        run,
        kind || if(bool_or(is_blinded), ' (blinded)', '') as kind,
        model,
        parameter,
        avg(value) as value,
        avg(error) as error,
        if(count(*) = 1, min(p16), null) as p16,
        if(count(*) = 1, min(p84), null) as p84,
        avg(chi2) as chi2,
        round(avg(ndof))::integer as ndof,
        count(*) as trials,
        errors || if(bool_or(at_bound), '; at a bound', '') as errors
    from history.cosmology_fits
    where {run}
    group by run, version, kind, model, parameter, errors
    order by run, version, parameter in ('alpha', 'beta', 'gamma', 'sigma_int'), parameter"""

COMPLETENESS = """
    select run, parameter, avg(value) as effective_completeness, stddev_samp(value) as sd_of_trials
    from history.effective_completeness
    where {run}
    group by run, version, parameter
    order by run, version"""

BUDGET = """
    select run, parameter, source, shift, error, variance_share
    from history.error_budget
    where {run} and parameter in ('omega_m', 'omega_de', 'w', 'wa', 'h0')
    qualify row_number() over (partition by run, version, parameter order by variance_share desc) <= 6
    order by run, version, parameter, variance_share desc"""

SURVEYS = """
    select run, dataset, count(*) as kept, sum(weight * mu_err ** 2) as expected_ia, min(z) as z_min,
        max(z) as z_max, median(mu_err) as median_mu_err
    from history.selected
    where {run}
    group by run, version, dataset
    order by run, version, median(z)"""

CUT_OUTLIERS = f"""
with outliers as (
    {OUTLIERS}
)
select run, dataset, object_id, z, x1, c, p_ia
from outliers
inner join (
    select * replace (coalesce(object_dataset, dataset) as dataset)
    from history.selection_objects
    where {{run}}
) using (run, dataset, object_id)
where coalesce(p_ia, 1) > {LIKELY_IA}
order by run, dataset, object_id"""

POPULATIONS = """
    select run, coalesce(survey, '') as survey, parameter, value, error
    from history.populations
    where {run}
    order by run, version, survey, parameter"""

DATA = """
    select
        dataset,
        count(*) as objects,
        sum(n_obs)::bigint as observations,
        count(truth.object_id) as simulated_with_truth,
        count(spec_type) as with_spec_type,
        count(z_spec) as with_z_spec,
        count(z_host) as with_z_host
    from history.objects
    left join history.truth using (dataset, version, object_id)
    where {dataset}
    group by dataset, version
    order by dataset, version"""

REJECTED = """
    select dataset, reason, count(*) as n
    from history.rejected
    where {dataset}
    group by dataset, version, reason
    order by n desc, dataset, reason
    limit 20"""

CLASSIFIERS = """
    select run, dataset, trials, objects_scored, auc, auc_sd, average_precision, completeness_90,
        calibration_error, scored_on
    from history.classifier_summary
    inner join (
        select run, version, summary ->> 'scored_on' as scored_on from history.runs where {run}
    ) using (run, version)
    inner join (
        select run, version, round(avg(n_scored))::bigint as objects_scored
        from history.classifier_scores
        where {run}
        group by run, version
    ) using (run, version)
    where {run}
    order by dataset, auc desc, run"""

CLASSES = """
    select run, type, n_true, purity, completeness, f1, log_loss
    from history.class_scores
    where {run}
    order by run, version, n_true desc, type"""

REDSHIFTS = """
    select
        run,
        dataset,
        count(*) as trials,
        round(avg(n))::bigint as objects_scored,
        avg(rmse) as rmse,
        avg(bias) as bias,
        avg(sigma_mad) as sigma_mad,
        avg(outlier_fraction) as outlier_fraction,
        avg(coverage_68) as coverage_68,
        scored_on
    from history.photoz_scores
    inner join (
        select run, version, summary ->> 'scored_on' as scored_on from history.runs where {run}
    ) using (run, version)
    where {run}
    group by run, version, dataset, scored_on
    order by dataset, rmse, run"""

SELECTIONS = """
    select run, dataset, kind, rule, is_calibrated, alpha, beta, sigma_int
    from history.selections
    where {run}
    order by run, version"""

FITTED = "Fitted parameters, with those of the simulation"

STAGES = (
    Stage(
        "Cosmology",
        kinds.COSMOLOGY,
        {
            "Parameters, as means of the trials": COSMOLOGY,
            "The largest sources of error": BUDGET,
            "Information kept by each forecast": COMPLETENESS,
        },
        ("hubble", "residuals", "contours", "constraints", "budget"),
    ),
    Stage(
        "Measurement",
        kinds.SELECTION,
        {"Supernovae": SURVEYS, "Likely Ia that were cut as outliers": CUT_OUTLIERS, FITTED: POPULATIONS},
        ("hubble", "residuals", "simulation", "supernovae", "cut-flow"),
    ),
    Stage("Data", kinds.DATA, {"Data sets": DATA, "Left out": REJECTED}, ("redshifts", "lightcurve")),
    Stage(
        "Classification",
        kinds.CLASSIFIER,
        {"Scores on labelled objects that were not trained on": CLASSIFIERS, "Scores by class": CLASSES},
        ("roc", "purity", "calibration", "scores", "contamination", "confusion", "importance"),
        is_scored=True,
    ),
    Stage(
        "Photometric redshifts",
        kinds.PHOTOZ,
        {"Scores on objects that were not trained on": REDSHIFTS},
        (
            "photoz-bias",
            "photoz-rmse",
            "photoz-coverage",
            "photoz-histogram",
            "photoz",
            "photoz-residuals",
            "photoz-density",
        ),
        is_scored=True,
    ),
    Stage(
        "Selection",
        kinds.SELECTION,
        {"Selections": SELECTIONS},
        (
            "cut-flow",
            "absolute-magnitude",
            "bias",
            "rmse",
            "bins",
            "magnitudes",
            "hubble",
            "residuals",
            "supernovae",
        ),
    ),
)
