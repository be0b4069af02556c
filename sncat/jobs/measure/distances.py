"""A measurement's distances, from its fits and its tuned corrections, stored as a selection."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sncat.arrays import Bools, Columns, Floats, Ints, as_columns
from sncat.cosmology.beams import (
    BY_SURVEY,
    LEAST_P_IA,
    Classified,
    Corrected,
    Mixture,
    SurveyModel,
    fit_mixture,
)
from sncat.cosmology.combining import (
    combine_twins,
    contamination_bias,
    redshift_modes,
    statistical_modes,
    variant_shifts,
)
from sncat.cosmology.corrections import ALPHA, BETA, OUTLIER_SIGMAS
from sncat.cosmology.models import IA_MAGNITUDE
from sncat.errors import SncatError
from sncat.jobs.measure.options import Measure
from sncat.jobs.select import steps
from sncat.jobs.select.options import Rule
from sncat.jobs.select.workspace import Workspace
from sncat.jobs.tune.surveys import BIN_WIDTH, LOWEST_Z, SETTLED, Fits, stored_surveys, supernovae, take
from sncat.jobs.twins import supernova_groups
from sncat.runs.output import Output
from sncat.runs.stored import StoredRun
from sncat.schema.cosmology import DISTANCE_SHIFTS
from sncat.schema.measurements import POPULATIONS
from sncat.schema.selections import ABSOLUTE_MAGNITUDES, SELECTIONS, THRESHOLDS

# The cuts that follow those on the light-curve fit, in the order of sql/select/measured_distances.sql
LATER_CUTS = (
    "in a survey that has corrections",
    f"typed as a Ia, or p_ia > {LEAST_P_IA}",
    f"within {OUTLIER_SIGMAS:g} sigma of the Hubble diagram",
    "not merged into its twin's distance",
)
LARGEST_ERROR_SCALE, LARGEST_OUTLIER_SHARE = 1.6, 0.1
KEYS = ("object_dataset", "object_id")


class Distances(NamedTuple):
    """A row for each object that has a fit, a redshift and a survey's correction."""

    rows: Columns
    corrected: Corrected
    mixture: Mixture
    found: Classified
    is_candidate: Bools  # passes the cuts, and may be a Ia

    @property
    def is_outlier(self) -> Bools:
        """Below the Hubble flow, a redshift says too little of the distance to condemn it."""
        return self.is_candidate & self.found.is_outlier & (self.rows["z"] >= LOWEST_Z)


class Diagram(NamedTuple):
    """The same rows after the rule and the merging of twins. `kept` has the positions of those that stay."""

    residual: Floats
    variance: Floats
    beams_weight: Floats
    kept: Ints
    is_merged: Bools

    @property
    def weight(self) -> Floats:
        return (np.nan_to_num(self.beams_weight, nan=1.0) / self.variance)[self.kept]


def write_distances(options: Measure, data: Mapping[str, Fits], tuning: StoredRun, output: Output) -> None:
    surveys, rule = stored_surveys(tuning), Rule.parse(options.rule)
    models = [SurveyModel.restored(one["model"]) for one in surveys]
    variables = {name: getattr(options, name) for name in ("z_shift", "velocity_scale", "mass_split")}
    pieces = []
    for name, fits in data.items():
        work, labels = fits.open(variables=variables)  # the last workspace serves for what follows
        own = work.rows("from survey_objects order by object_id")
        pieces.append(own.append_column("object_dataset", pa.repeat(name, len(own))))
    work.give("objects_before", objects := pa.concat_tables(pieces))
    distances = _distances(objects, surveys, models, tuning)
    caveats = _check_match(options, surveys, distances), _unsettled(tuning)
    output.report(kind="measurement", caveat="; ".join(filter(None, caveats)) or None)

    rows, mixture = distances.rows, distances.mixture
    thresholds = _thresholds(rule, int(rows["z_bin"].max()) + 1, surveys, work)
    diagram = _diagram(distances, rule, thresholds["p_min"], [fits.run.dataset for fits in data.values()])
    passing = work.rows(f"from objects_before where failed_cut is null and p_ia > {LEAST_P_IA}")
    uncorrected = len(passing) - int(distances.is_candidate.sum())
    _write_selection(output, work, distances, diagram, options.rule, labels)
    output.write(THRESHOLDS, thresholds)
    edges = {name: thresholds[name] for name in ("z_bin", "z_min", "z_max")}
    output.write(
        ABSOLUTE_MAGNITUDES, edges | {"absolute_magnitude": np.full(len(edges["z_bin"]), IA_MAGNITUDE)}
    )
    kept = distances.corrected.take(diagram.kept)
    is_photometric = ~np.array([model.has_spectroscopic_z for model in models])[kept.survey]
    size, waves = redshift_modes(kept.z, is_photometric, diagram.residual[diagram.kept], diagram.weight)
    keys = {key: rows[key].take(diagram.kept) for key in KEYS}
    for source, modes in (
        ("corrections", statistical_modes(models, mixture, kept, diagram.weight)),
        ("photo-z", waves),
    ):
        for number, shift in enumerate(modes.T, start=1):
            write_shifts(output, f"{source} {number}", keys, shift)
    _write_parameters(
        output, mixture, surveys, has_contaminants=bool((rows["p_ia"][distances.is_candidate] < 1).any())
    )
    _report(output, distances, diagram)
    output.report(shared_photoz_error=size or None, without_corrections=uncorrected or None)


def _diagram(distances: Distances, rule: Rule, p_min: Floats, datasets: Sequence[StoredRun]) -> Diagram:
    rows, _, mixture, found, is_candidate = distances
    is_kept = is_candidate & ~distances.is_outlier & (rows["p_ia"] >= p_min[rows["z_bin"]])
    if not is_kept.any():
        raise SncatError("no object has a p_ia that --rule keeps.")
    residual, variance, beams_weight = found.residual.copy(), found.variance.copy(), found.posterior
    if rule.kind != "beams":
        is_scored, beams_weight = is_kept & (rows["p_ia"] < 1), np.full(len(residual), np.nan)
        residual -= is_scored * contamination_bias(found, rows["z"], is_scored, mixture.z_knots)
    passing = take(rows, is_kept)
    first, *combined = combine_twins(
        _supernova_numbers(passing, datasets),
        residual[is_kept],
        variance[is_kept],
        supernovae(passing).fit_covariances[0],
    )
    kept = np.flatnonzero(is_kept)[first]
    residual[kept], variance[kept] = combined
    is_kept[kept] = False
    return Diagram(residual, variance, beams_weight, kept, is_merged=is_kept)


def _write_selection(
    output: Output, work: Workspace, distances: Distances, diagram: Diagram, rule: str, labels: Sequence[str]
) -> None:
    """Store the coefficients and each object's correction, from which the views make its distance."""
    fits = supernovae(distances.rows)
    alpha, beta, gamma = (float(distances.mixture.named(name)[0]) for name in ("alpha", "beta", "gamma"))
    tripp = fits.residual + alpha * fits.x1 - beta * fits.c + gamma * fits.host_step
    results = {name: distances.rows[name] for name in (*KEYS, "z_bin")} | {
        "correction": diagram.residual - tripp,
        "final_mu_err": np.sqrt(diagram.variance),
        "beams_weight": pa.array(diagram.beams_weight, from_pandas=True),
        "is_outlier": distances.is_outlier,
        "is_merged": diagram.is_merged,
    }
    work.give("results", results)
    work.set(later_cuts=list(LATER_CUTS), earlier_cuts=len(labels), least_p_ia=LEAST_P_IA)
    work.view("measured_distances")
    steps.write_objects(output, work, "from measured_distances")
    coefficients = {"alpha": ALPHA + alpha, "beta": BETA + beta, "gamma": gamma, "sigma_int": 0.0}
    settings = {"kind": "measurement", "rule": rule, "is_calibrated": True, "has_trials": False, "folds": 0}
    output.write(
        SELECTIONS, pa.Table.from_pylist([{**settings, **coefficients, "cuts": [*labels, *LATER_CUTS]}])
    )


def _report(output: Output, distances: Distances, diagram: Diagram) -> None:
    rows, found, kept = distances.rows, distances.found, diagram.kept
    outliers = np.flatnonzero(distances.is_outlier & (rows["p_ia"] > 0.9))
    named = ", ".join(rows["object_id"].take(outliers[:5]).to_pylist()) + ", ..." * (len(outliers) > 5)
    output.report(
        kept=len(kept),
        expected_ia=round(found.posterior[kept].sum()) if (rows["p_ia"][kept] < 1).any() else None,
        merged_with_a_twin=int(diagram.is_merged.sum()) or None,
        outliers_cut=f"{len(outliers)} ({named})" if len(outliers) else None,
        rms_residual=np.sqrt(np.average((diagram.residual - found.mean)[kept] ** 2, weights=diagram.weight)),
    )


def write_shifts(
    output: Output, source: str, keys: Columns, shift: Floats, *, is_systematic: bool = False
) -> None:
    constant = {"source": pa.repeat(source, len(shift)), "is_systematic": np.full(len(shift), is_systematic)}
    output.write(DISTANCE_SHIFTS, keys | constant | {"shift": shift})


def write_systematic(output: Output, nominal: pa.Table, name: str, scale: float, variant: StoredRun) -> None:
    """Store how far a variant moves each kept supernova, even one that fails the variant's cuts."""
    theirs = variant.query(
        "select dataset as object_dataset, object_id, residual as moved, beams_weight from standardised"
    )
    both = nominal.join(theirs, list(KEYS), join_type="left outer").sort_by(
        [(key, "ascending") for key in KEYS]
    )
    rows = as_columns(both)
    survey = np.unique(rows["object_dataset"].to_numpy(), return_inverse=True)[1]
    weights = rows["weight"], np.nan_to_num(rows["beams_weight"], nan=1.0) / rows["mu_err"] ** 2
    shift = variant_shifts(survey, rows["z_bin"], rows["residual"], rows["moved"], weights)
    write_shifts(output, name, {key: rows[key] for key in KEYS}, scale * shift, is_systematic=True)


def _distances(
    objects: pa.Table, surveys: Sequence[Any], models: Sequence[SurveyModel], tuning: StoredRun
) -> Distances:
    rows = as_columns(objects.drop_columns("failed_cuts"))
    dataset, source = rows["object_dataset"].to_numpy(), rows["z_source"].fill_null("spec").to_numpy()
    survey = np.full(len(dataset), -1)
    for at, one in enumerate(surveys):
        survey[(dataset == one["dataset"]) & (source == one["z_source"])] = at
    rows["p_ia"] = np.nan_to_num(rows["p_ia"])
    is_candidate = np.isnan(rows["failed_cut"].astype(float)) & (rows["p_ia"] > LEAST_P_IA)
    for name in set(dataset[is_candidate & (rows["z"] >= LOWEST_Z)]) - {one["dataset"] for one in surveys}:
        raise SncatError(f"--tuning '{tuning.name}' has no corrections for the data set '{name}'.")
    has_distance = (survey >= 0) & np.isfinite(rows["mb"] + rows["mu_fiducial"]) & (rows["z"] > 0)
    has_distance &= (source == "spec") | (rows["z"] >= LOWEST_Z)  # a photo-z that low is all error
    order = np.flatnonzero(has_distance)[np.argsort(survey[has_distance], kind="stable")]
    rows, survey = {name: column.take(order) for name, column in rows.items()}, survey[order]
    rows["z_bin"] = np.floor(np.round(rows["z"] / BIN_WIDTH, 9)).astype(int)
    fits, is_candidate = supernovae(rows), is_candidate[order]
    corrected = Corrected.joined(
        model.correct(fits.take(survey == at), rows["p_ia"][survey == at], at)
        for at, model in enumerate(models)
    )
    if not (in_flow := is_candidate & (rows["z"] >= LOWEST_Z)).any():
        raise SncatError("no object passes the cuts and may be a Ia.")
    mixture = fit_mixture(corrected.take(in_flow), len(models), tuning.options.fix)
    return Distances(rows, corrected, mixture, mixture.classify(corrected), is_candidate)


def _check_match(options: Measure, surveys: Sequence[Any], distances: Distances) -> str | None:
    """Refuse data that the simulation does not describe. Return a caveat if the user accepts that."""
    _, corrected, mixture, _, is_candidate = distances
    problems = []
    for at, (survey, scale) in enumerate(zip(surveys, np.exp(mixture.named("log_error_scale")), strict=True)):
        differing = dict(survey["mismatches"])
        if scale > LARGEST_ERROR_SCALE:
            differing["scatter"] = f"scatter: the Hubble residuals are {scale:.1f} times the simulation's"
        outliers = distances.is_outlier[is_candidate & (corrected.survey == at) & (corrected.p_ia > 0.9)]
        if outliers.sum() > LARGEST_OUTLIER_SHARE * len(outliers) + 3:
            differing["outliers"] = (
                f"outliers: {outliers.sum()} of {len(outliers)} Ia are far off the Hubble diagram"
            )
        problems += [(name, survey["label"], phrase) for name, phrase in differing.items()]
    for name, label, phrase in problems:
        if name not in options.accept_mismatch:
            raise SncatError(
                f"the fitted simulation does not match '{label}' in {phrase}. Its corrections would be "
                "wrong. Check the data's calibration, errors, redshifts and types, or pass "
                f"--accept-mismatch {name}."
            )
    return "; ".join(f"the simulation of {label} differs in {name}" for name, label, _ in problems) or None


def _unsettled(tuning: StoredRun) -> str | None:
    """Return a caveat if the corrections come from simulations at another cosmology than the data's."""
    change = tuning.summary["change_in_mu"]
    if change < SETTLED:
        return None
    return f"the simulated Hubble diagram is {change:.3f} mag RMS from the data's, and has not settled"


def _thresholds(rule: Rule, bins: int, surveys: Sequence[Any], work: Workspace) -> Columns:
    z_bin = np.arange(bins)
    columns = {
        "z_bin": z_bin,
        "z_min": np.round(z_bin * BIN_WIDTH, 9),
        "z_max": np.round((z_bin + 1) * BIN_WIDTH, 9),
    }
    p_min, purity = np.full(bins, rule.level), np.full(bins, np.nan)
    samples = [pa.table(one["fitted_sample"]) for one in surveys if one["fitted_sample"]["z"]]
    if rule.kind == "binned" and samples:
        sample = pa.concat_tables(samples)
        work.give(
            "fitted_simulation",
            sample.append_column("z_bin", [(sample["z"].to_numpy() / BIN_WIDTH).astype(int)]),
        )
        work.view("fitted_thresholds")
        chosen = work.columns(f"from fitted_thresholds where z_bin < {bins}")
        p_min[chosen["z_bin"]], purity[chosen["z_bin"]] = chosen["p_min"], chosen["purity"]
    return columns | {"p_min": p_min, "purity": purity}


def _supernova_numbers(kept: Columns, datasets: Sequence[StoredRun]) -> np.ndarray:
    fitted = pa.table(
        {"dataset": kept["object_dataset"], "row": np.arange(len(kept["z"]))}
        | {name: kept[name] for name in ("object_id", "t0", "z")}
    )
    joined = fitted.join(supernova_groups(datasets, fitted), ["dataset", "object_id"], join_type="inner")
    return joined.sort_by("row")["supernova"].to_numpy()


def _write_parameters(
    output: Output, mixture: Mixture, surveys: Sequence[Any], *, has_contaminants: bool
) -> None:
    rows = []
    for name in dict.fromkeys(mixture.names):
        values, errors = mixture.named(name), mixture.errors(name)
        labels = [one["label"] for one in surveys] if name in BY_SURVEY else [None]
        values = values + {"alpha": ALPHA, "beta": BETA}.get(name, 0.0)
        if has_contaminants or name in ("alpha", "beta", "gamma", "log_error_scale"):
            rows += [
                (label, name, value, error)
                for label, value, error in zip(labels, values, errors, strict=True)
            ]
    names = [column.name for column in POPULATIONS.columns]
    output.write(POPULATIONS, pa.Table.from_pylist([dict(zip(names, row, strict=True)) for row in rows]))
