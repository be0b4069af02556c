"""A measurement: a selection that reads no truth of its data, and the simulation that calibrates it."""

from collections.abc import Mapping
from contextlib import closing
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sncat.arrays import Columns, Floats, as_columns, gathered
from sncat.cosmology.calibration import Calibration, calibrate, follow_up_counts, kept_outliers, take
from sncat.cosmology.matching import Kept, differences, usual_distances
from sncat.cosmology.models import IA_MAGNITUDE
from sncat.cosmology.unbinned import (
    MEASURED,
    Standardised,
    assumed_coefficients,
    sample_of,
    standardise_in_bins,
)
from sncat.errors import SncatError
from sncat.jobs.select import steps
from sncat.jobs.select.cuts import HAS_DUST, HAS_TRUE_TYPE, IS_CALIBRATED, MAY_BE_IA, apply_cuts
from sncat.jobs.select.plan import ULTRAVIOLET, Plan
from sncat.jobs.select.workspace import Workspace
from sncat.runs.output import Output
from sncat.schema.selections import ABSOLUTE_MAGNITUDES, THRESHOLDS

IS_INLIER = "within 5 sigma of the Hubble diagram"
NAMED_OUTLIERS = 5


class Selection(NamedTuple):
    """A workspace that has `measured_objects`, with the thresholds and the labels of the cuts."""

    work: Workspace
    thresholds: pa.Table
    labels: list[str]

    def candidates(self, *, only_kept: bool = False) -> Columns:
        """Return the objects that pass the cuts and have a probability, uncorrected and in order of ID."""
        where = "is_kept" if only_kept else "failed_cut is null and p_ia is not null"
        columns = self.work.columns(
            f"select object_id, p_ia, is_kept, {', '.join(MEASURED)}, source, "
            "spec_is_ia is null as is_scored, columns('^(is_ia|simulated_residual)$') "
            "from (select *, 0::double as correction from measured_objects) "
            f"inner join redshift_sources using (object_id) where {where} order by object_id"
        )
        # The objects share a few strings, and all their ones.
        sources = columns["source"].dictionary_encode()
        columns["source"] = np.array(sources.dictionary.to_pylist(), object)[sources.indices]
        return columns | {"multiplicity": np.broadcast_to(1.0, len(sources))}

    def correct(self, contamination: pa.Table | Columns, outliers: pa.Array) -> None:
        """Define `corrected_objects`, given the outliers' IDs."""
        cut = {"step": len(self.labels) + 1, "cut": IS_INLIER}
        listed = {name: pa.repeat(value, len(outliers)) for name, value in cut.items()}
        self.work.give("outliers", listed | {"object_id": outliers})
        self.work.give("bin_contamination", contamination)
        self.work.view("corrected_objects")


def write_measurement(plan: Plan, simulation: Plan | None, output: Output) -> None:
    """Select from the data. With a `simulation`, correct the distances by the biases that it shows."""
    if simulation:
        typed = _candidates(_select(plan), plan) if plan.rule.kind == "spectroscopic" else None
        selection, calibration, simulated = _calibrate(simulation, typed)
        selection.work.connection.close()  # to free its memory
        magnitudes, contaminants = _magnitudes(selection, calibration), calibration.contaminants
        selection = _select(plan, magnitudes["z_bin"].to_pylist())
    else:
        selection, contaminants = _select(plan), None
        edges = selection.thresholds.select(["z_bin", "z_min", "z_max"])
        magnitudes = edges.append_column("absolute_magnitude", pa.repeat(IA_MAGNITUDE, len(edges)))
    bins, fixed = len(selection.thresholds), plan.fixed_coefficients
    kept = _candidates(selection, plan)
    is_outlier = kept_outliers(kept, bins, fixed, beams=plan.rule.kind == "beams")
    outliers = kept["object_id"].filter(is_outlier)
    for name in list(kept):  # one at a time, since ten million objects take over a gigabyte
        kept |= take({name: kept[name]}, ~is_outlier)
    selection.correct(magnitudes if simulation else _contamination(np.zeros(bins)), outliers)
    sql = "select var_mb, correction from corrected_objects where is_kept order by object_id"
    sample = sample_of(kept | selection.work.columns(sql), contaminants=contaminants)
    fitted = standardise_in_bins(sample, kept["z_bin"], bins, fixed)
    del sample
    caveats = [plan.caveat]
    if simulation:
        # `kept` is as it was before the contaminants' variance was added, like the simulation's.
        far = int(calibration.is_outlier.sum())
        theirs = Kept(simulated, calibration.fitted, far, _optical(simulation, simulated))
        caveats.append(
            _check_match(plan, differences(Kept(kept, fitted, len(outliers), _optical(plan, kept)), theirs))
        )
    kind = "measurement" if simulation else "measurement without bias correction"
    output.report(kind=kind, caveat=", ".join(filter(None, caveats)) or None)
    ids = kept["object_id"]
    kept.clear()
    _write(output, plan, selection, magnitudes, ids, fitted, contaminants)
    named = ", ".join(outliers[:NAMED_OUTLIERS].to_pylist()) + ", ..." * (len(outliers) > NAMED_OUTLIERS)
    output.report(outliers_cut=f"{len(outliers)} ({named})" if len(outliers) else None)


def write_calibration(plan: Plan, output: Output) -> None:
    """Store the measurement of a simulation, which `write_measurement` uses and discards."""
    selection, calibration, kept = _calibrate(plan)
    outliers = selection.candidates()["object_id"].filter(calibration.is_outlier)
    selection.correct(_contamination(calibration.contamination_variance), outliers)
    output.report(kind="calibration")
    magnitudes = _magnitudes(selection, calibration)
    _write(
        output, plan, selection, magnitudes, kept["object_id"], calibration.fitted, calibration.contaminants
    )


def _select(plan: Plan, calibrated_bins: list[int] | None = None) -> Selection:
    """Put the objects through the cuts and the rule, at their observed redshifts."""
    options, rule, is_simulation = plan.options, plan.rule, plan.options.calibrating
    work = Workspace(plan.fits, plan.predictions if rule.needs_predictions else None, truth=is_simulation)
    work.set(rule=rule.kind, trial=options.trial)
    theirs = plan.calibration.read(THRESHOLDS) if plan.calibration else None
    theirs = None if theirs is None else theirs.filter(theirs["fold"].is_null())
    diagram = "simulated_diagram" if is_simulation else "observed_diagram"
    bins = steps.place_objects(work, diagram, options.bin_width, None if theirs is None else len(theirs))
    work.set(calibrated_bins=calibrated_bins or bins["z_bin"].to_pylist())
    needs = {HAS_TRUE_TYPE: is_simulation, IS_CALIBRATED: plan.calibration, MAY_BE_IA: rule.needs_predictions}
    needs = {HAS_DUST: len(work.without_dust) > 0, **needs}
    labels = apply_cuts(work, plan.cuts, [label for label, applies in needs.items() if applies])
    fixed = bins.append_column("p_min", pa.repeat(rule.level, len(bins)))
    work.give("bin_thresholds", thresholds := theirs if rule.is_optimised else fixed)
    work.view("mean_probabilities")
    work.table("measured_objects")
    work.drop("diagram")
    work.view("redshift_sources")
    return Selection(work, thresholds, labels)


def _candidates(selection: Selection, plan: Plan) -> Columns:
    objects = selection.candidates(only_kept=not plan.options.calibrating)
    if objects["is_kept"].any():
        return objects
    last = steps.last_cut(selection.work, plan, selection.labels)
    if plan.options.calibrating:
        raise SncatError(
            f"the calibration's simulation '{plan.fits.dataset.name}' gets the same cuts and rule as its "
            f"target, and no object of it is left after {last}."
        )
    raise SncatError(f"the selection is empty: no object is left after {last}.")


def _like_typed(simulated: Columns, data: Columns, name: str) -> Columns:
    """Return the simulated Ia that the data's typed sample might hold, each with its multiplicity."""
    ia, typed = (take(one, one["is_kept"]) for one in (simulated, data))
    # Unless none has them, only those with the data's kinds of redshift.
    has_source = np.isin(ia["source"], list(set(typed["source"])))
    ia = take(ia, has_source | ~has_source.any())
    ia["multiplicity"] = follow_up_counts(ia, typed)
    if not ia["multiplicity"].any():
        raise SncatError(f"no Ia of the calibration's simulation '{name}' is at the data's redshifts.")
    return take(ia, ia["multiplicity"] > 0)


def _calibrate(plan: Plan, typed: Columns | None = None) -> tuple[Selection, Calibration, Columns]:
    """Measure a simulation as if it were data, or like the `typed` data. Return its kept objects, too."""
    selection, name = _select(plan), plan.fits.dataset.name
    objects = _candidates(selection, plan)
    if typed:
        objects = _like_typed(objects, typed, name)
    # A user who fixes a coefficient takes it to be the true one, so the simulation gets its own.
    fixed = {key: plan.simulated_coefficients.get(key, one) for key, one in plan.fixed_coefficients.items()}
    calibration = calibrate(objects, len(selection.thresholds), fixed, beams=plan.rule.kind == "beams")
    if not len(calibration.magnitudes["z_bin"]):
        raise SncatError(f"'{name}' has too few selected objects to calibrate any bin.")
    return selection, calibration, take(objects, objects["is_kept"] & ~calibration.is_outlier)


def _optical(plan: Plan, kept: Columns) -> Columns | None:
    """Return the kept objects' distances from their fits without the ultraviolet."""
    if not plan.optical_fits:
        return None
    work = Workspace(plan.optical_fits)
    steps.place_objects(work, "observed_diagram", plan.options.bin_width, 1)
    work.give("kept", {name: kept[name] for name in ("object_id", "z_bin", "mu_fiducial", "correction")})
    parts = work.parts(
        f"select {', '.join(MEASURED)} from kept "
        "inner join (select * exclude (mu_fiducial) from diagram) using (object_id) order by object_id"
    )
    with closing(work.connection):
        return gathered(usual_distances(as_columns(part)) for part in parts)


def _check_match(plan: Plan, found: Mapping[str, str]) -> str | None:
    """Refuse data that the calibration does not describe. Return a caveat if the user accepts that."""
    refused = [name for name in found if name not in plan.options.accept_mismatch]
    if not refused:
        return f"the simulation differs in {' and '.join(found)}" if found else None
    advice = "Simulate these data more closely"
    if "ultraviolet" in refused:
        advice = f"Fit data and simulation with --wave-range {ULTRAVIOLET:g},7000"
    raise SncatError(
        f"the calibration '{plan.options.calibration}' does not match '{plan.fits.dataset.name}' in "
        f"{'; and in '.join(found[name] for name in refused)}. Its corrections would be wrong. {advice}, "
        "or use `sncat measure`, which fits its own simulation. To go on regardless, pass "
        f"{' '.join(f'--accept-mismatch {name}' for name in refused)}."
    )


def _magnitudes(selection: Selection, calibration: Calibration) -> pa.Table:
    edges = selection.thresholds.select(["z_bin", "z_min", "z_max"])
    return pa.table(calibration.magnitudes).join(edges, "z_bin", join_type="inner").sort_by("z_bin")


def _contamination(variance: Floats) -> Columns:
    return {"z_bin": np.arange(len(variance)), "contamination_variance": variance, "ia_offset": 0 * variance}


def _write(
    output: Output,
    plan: Plan,
    selection: Selection,
    magnitudes: pa.Table,
    kept_ids: pa.Array,
    fitted: Standardised,
    contaminants: Floats | None,
) -> None:
    settings = {"kind": "measurement", "is_calibrated": bool(plan.calibration), "has_trials": False}
    settings |= {"folds": 0, **fitted.parameters}
    objects = "select * exclude (is_ia) from corrected_objects"
    if contaminants is not None:
        settings["contaminant_mean"], settings["contaminant_sd"] = contaminants
        selection.work.give("beams_weights", {"object_id": kept_ids, "beams_weight": fitted.weight})
        objects += " left join beams_weights using (object_id)"
    steps.write_objects(output, selection.work, objects)
    steps.write_settings(output, plan, selection.labels, settings)
    output.write(ABSOLUTE_MAGNITUDES, magnitudes)
    output.write(THRESHOLDS, selection.thresholds)
    output.report(**steps.sample_summary(output, len(selection.thresholds)))
    output.report(**{name: settings[name] for name in ("alpha", "beta", "sigma_int")})
    output.report(assumed=assumed_coefficients(fitted.coefficient_errors, plan.fixed_coefficients))
