"""Fits to selections: a forecast's bins, or the supernovae of one or more measurements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sncat.arrays import Bools, Columns, Floats, Ints, as_columns
from sncat.cosmology.binned import Bins
from sncat.cosmology.calibration import take
from sncat.cosmology.hubble import calibration_modes, fit_bins, fit_supernovae, variant_shift
from sncat.cosmology.solver import Model
from sncat.cosmology.unbinned import MEASURED, Matrix, Sample, assumed_coefficients, sample_of
from sncat.errors import SncatError
from sncat.identity.twins import SAME_PEAK
from sncat.jobs.cosmology.results import Result, errors_label
from sncat.jobs.cosmology.systematics import by_name, change_name
from sncat.jobs.twins import rows_in, supernova_groups
from sncat.progress import notice
from sncat.runs.stored import StoredRun, fetch_columns
from sncat.schema.selections import SELECTIONS, THRESHOLDS

SUPERNOVAE = """
    select
        objects.*,
        -- A sample shows only the fraction `response` of its difference from the calibration's cosmology.
        coalesce((1 - magnitudes.response) * magnitudes.simulated_residual, 0) as response_bias,
        selected.residual - response_bias as residual,
        selected.weight,
        magnitudes.error as calibration_err,
        coalesce(magnitudes.response, 1) as response,
        magnitudes.absolute_magnitude + response_bias as absolute_magnitude
    from selected
    inner join selection_objects as objects using (run, version, object_id, z_bin)
    inner join absolute_magnitudes as magnitudes using (run, version, z_bin)
"""
# What tells repeats and gives a variant's shifts, and what only the fit needs.
HELD = ("z", "t0", "var_mb", "residual", "weight")
FITTED = (*MEASURED, "p_ia", "z_helio", "calibration_err", "response", "absolute_magnitude")


def fit_forecast(selection: StoredRun, model: Model) -> Result:
    selected = as_columns(selection.query("select * from hubble_bins"))
    perfect = as_columns(selection.query("select * from sample_bins where sample = 'perfect'"))
    trials = np.union1d(selected["trial"], perfect["trial"])

    def as_bins(rows: Columns) -> Bins:
        grid = np.full((len(Bins._fields), len(trials), rows["z_bin"].max() + 1), np.nan)
        grid[:, np.searchsorted(trials, rows["trial"]), rows["z_bin"]] = [rows[name] for name in Bins._fields]
        return Bins(*grid)

    bins = as_bins(selected)
    hubble, names = (
        fit_bins(bins, as_bins(perfect), model),
        [f"bin{at}" for at in np.flatnonzero(bins.is_usable[0])],
    )
    hubble.points |= {
        "source": [selection.name] * len(names),
        "object_id": names,
        "z_helio": hubble.points["z"],
    }
    counts = {"trials": len(trials) * (len(trials) > 1), "bins_left_out_with_one_object": np.sum(bins.n == 1)}
    return Result(hubble, "statistical and classification bias", counts, "forecast", trials.tolist())


@dataclass(frozen=True)
class Measurement:
    """A selection's kept supernovae, with their `HELD` columns. `settings` is its row of `selections`.

    `is_used` marks them among all those from `z_min` on, in order of ID.
    """

    run: StoredRun
    z_min: float
    is_used: Bools
    ids: pa.Array
    columns: Columns
    settings: dict[str, Any]

    @classmethod
    def read(cls, run: StoredRun, z_min: float) -> "Measurement":
        ids = (columns := _supernovae(run, z_min, ["object_id", *HELD])).pop("object_id")
        return cls(run, z_min, np.ones(len(ids), bool), ids, columns, run.read(SELECTIONS).to_pylist()[0])

    def __len__(self) -> int:
        return len(self.ids)

    def only(self, which: Bools) -> "Measurement":
        is_used = self.is_used.copy()
        is_used[self.is_used] = which
        return replace(self, is_used=is_used, ids=self.ids.filter(which), columns=take(self.columns, which))

    @property
    def calibration_key(self) -> str:
        """Equal for selections that share their bias corrections, and so those corrections' errors."""
        record = self.run.record
        corrections = record.inputs.get("corrections")  # a run of its own, in catalogues made by sncat 0.1
        return corrections.result.key if corrections else record.result.fingerprints.get("corrections", "")

    @property
    def offset_key(self) -> str:
        """Equal for selections with one absolute magnitude. `simulate` uses the uncalibrated one."""
        calibration = self.run.record.inputs.get("calibration")
        return (
            calibration.dataset.result.key
            if calibration and calibration.dataset.result.job != "simulate"
            else ""
        )

    def fitted(self, group: int) -> Columns:
        """Return the fields of its `Sample`, and the other `FITTED` columns that outlast that."""
        columns = _supernovae(self.run, self.z_min, FITTED)
        for name in columns if not self.is_used.all() else ():
            columns[name] = columns[name][self.is_used]
        mean, sd = self.settings["contaminant_mean"], self.settings["contaminant_sd"]
        contaminants = None if mean is None else np.array([mean, sd])
        sample = sample_of(columns, columns["absolute_magnitude"], contaminants)
        others = {
            name: columns[name] for name in ("response", "z_bin", "z_helio", "mu_fiducial", "calibration_err")
        }
        return sample._asdict() | others | {"group": np.broadcast_to(group, len(self))}


def _supernovae(run: StoredRun, z_min: float, names: Sequence[str]) -> Columns:
    # A literal, because DuckDB does not stream a query that has parameters.
    where = f"z >= '{float(z_min)}'::double"
    return fetch_columns(
        run.database, f"select {', '.join(names)} from ({SUPERNOVAE}) where {where} order by object_id"
    )


def fit_measurement(
    given: Sequence[Measurement],
    variants: Sequence[tuple[str | None, Measurement]],
    model: Model,
    fix: Mapping[str, float],
    *,
    shared_offset: bool = False,
) -> Result:
    """Each variant comes with the name that the user gave its change, if any."""
    if model.probes.has_calibrators:
        raise SncatError(
            "--calibrators needs the distances of `measure` or imported ones, not those of `select`."
        )
    parts = list(filter(len, _without_repeats(given))) or given[:1]
    systematics, weight = _systematics(given, parts, variants), [part.columns["weight"] for part in parts]
    pieces = [part.fitted(group) for group, part in enumerate(parts)]
    columns = pieces[0]
    if len(parts) > 1:
        columns = {name: np.concatenate([piece.pop(name) for piece in pieces]) for name in list(pieces[0])}
    sample = Sample(*(columns[name] for name in Sample._fields))

    def numbered(keys: list[str]) -> Ints:
        return np.unique(keys, return_inverse=True)[1][sample.group]

    calibration = [part.calibration_key for part in parts]
    offset = numbered(["" if shared_offset else part.offset_key for part in parts])
    in_bins = calibration_modes(numbered(calibration), columns.pop("z_bin"), columns.pop("calibration_err"))
    # A shift's mean is a change of absolute magnitude, so it takes the offset's response.
    shifts = [
        one + np.average(one, weights=np.concatenate(weight)) * (sample.response - 1)
        for one in systematics.values()
    ]
    modes = Matrix(
        (len(offset), in_bins.shape[1] + len(shifts)),
        lambda rows: np.column_stack([in_bins[rows], *(shift[rows] for shift in shifts)]),
    )
    fixed = _fixed_by_select(parts) | dict(fix)
    hubble, scatter = fit_supernovae(sample, columns["mu_fiducial"], offset, modes, model, fixed)

    names = [part.run.name for part in parts]
    for name, sigma_int in zip(names, scatter, strict=True) if "sigma_int" not in fix else ():
        hubble.nuisance[f"sigma_int:{name}" if len(parts) > 1 else "sigma_int"] = sigma_int, np.nan
    ids = pa.concat_arrays([part.ids for part in parts])
    hubble.points |= {"object_id": ids, "z_helio": columns["z_helio"]}
    for label, values in {"source": names, "dataset": [part.run.dataset.name for part in parts]}.items():
        hubble.points[label] = pa.array(values).take(sample.group.astype(np.int32))
    caveats = list(dict.fromkeys(filter(None, (part.run.summary.get("caveat") for part in parts))))
    if raw := [part.run.name for part in parts if not part.settings["is_calibrated"]]:
        caveats.append("no bias correction" + f" of {' and '.join(raw)}" * (len(raw) < len(parts)))
    counts = {"supernovae": len(ids), "separate_offsets": (offset.max() + 1) * offset.any()}
    counts["repeats_counted_once"] = sum(map(len, given)) - len(ids)
    counts["assumed"] = assumed_coefficients(hubble.nuisance, fixed)
    return Result(
        hubble, ", ".join([errors_label(systematics), *caveats]), counts, systematics=list(systematics)
    )


def match(ids: pa.Array, others: pa.Array) -> Ints:
    """Return the row of `others` that has each ID, or -1."""
    return pc.index_in(ids, others).fill_null(-1).to_numpy().astype(np.int64)


def _without_repeats(parts: Sequence[Measurement]) -> list[Measurement]:
    """Keep each supernova once, under whatever name: its best fit in the first selection that has it."""
    datasets = {part.run.dataset.record: part.run.dataset for part in parts}
    tables = (
        {"dataset": pa.repeat(part.run.dataset.name, len(part)), "object_id": part.ids}
        | {name: part.columns[name] for name in ("t0", "z")}
        for part in parts
    )
    fitted = pa.concat_tables(map(pa.table, tables))
    groups = supernova_groups(list(datasets.values()), fitted)
    supernova = groups["supernova"].to_numpy()[rows_in(groups, fitted)]
    selection = np.repeat(np.arange(len(parts)), list(map(len, parts)))
    variance = np.concatenate([part.columns["var_mb"] for part in parts])
    order, is_kept = np.lexsort((variance, selection)), np.zeros(len(fitted), bool)
    is_kept[order[np.unique(supernova[order], return_index=True)[1]]] = True
    return [part.only(is_kept[selection == number]) for number, part in enumerate(parts)]


def _systematics(
    given: Sequence[Measurement],
    parts: Sequence[Measurement],
    variants: Sequence[tuple[str | None, Measurement]],
) -> dict[str, Floats]:
    """Return each systematic's shift of the supernovae of `parts`, which are `given` less its repeats.

    Variants with no name are one change if they add the same words to the names of different selections.
    """
    moves = [_shifts(given, variant) for _, variant in variants]
    changes = [
        change_name(variant.run.name, [one.name for run in moved for one in (run, run.dataset)])
        for (_, variant), moved in zip(variants, moves, strict=True)
    ]
    whole, named = {one.run: one for one in given}, []
    for (name, variant), moved, change in zip(variants, moves, changes, strict=True):
        alike = [at for at, other in enumerate(changes) if other == change and not variants[at][0]]
        runs = [run for at in alike for run in moves[at]]
        is_shared = not name and len(alike) > 1 and len(set(runs)) == len(runs)
        if is_shared and variant is variants[alike[0]][1]:
            listed = ", ".join(variants[at][1].run.name for at in alike)
            notice(
                f"{listed} are one change, '{change}'. If they are independent, give each its own NAME=RUN."
            )
        shift = [
            moved[part.run][match(part.ids, whole[part.run].ids)]
            if part.run in moved
            else np.zeros(len(part))
            for part in parts
        ]
        named.append((change if is_shared else name or variant.run.name, np.concatenate(shift)))
    return by_name(named)


def _shifts(given: Sequence[Measurement], variant: Measurement) -> dict[StoredRun, Floats]:
    """Return the shifts in mu of the selections that a variant moves.

    They are those of the data set that it resembles most: other surveys may share some supernovae.
    """
    theirs, matches, likeness = variant.columns, {}, {}
    for part in given if len(variant) else ():
        at = match(part.ids, variant.ids)
        if (at >= 0).any() and np.median(np.abs(part.columns["t0"] - theirs["t0"][at])[at >= 0]) <= SAME_PEAK:
            matches[part.run], shared = (part, at), np.sum(at >= 0) / (len(part) + len(variant))
            likeness[part.run] = part.run.dataset.name == variant.run.dataset.name, shared
    if not matches:
        raise SncatError(f"--systematic '{variant.run.name}' shares no supernova with this fit.")
    dataset = max(likeness, key=likeness.__getitem__).dataset.name
    return {
        run: variant_shift(part.columns, theirs, at, pc.min(run.read(THRESHOLDS)["z_max"]).as_py())
        for run, (part, at) in matches.items()
        if run.dataset.name == dataset
    }


def _fixed_by_select(parts: Sequence[Measurement]) -> dict[str, float]:
    fixed = {}
    for name in ("alpha", "beta"):
        values = {getattr(part.run.options, name) for part in parts} - {None}
        if len(values) > 1:
            raise SncatError(f"these selections fix {name} at different values, and one fit has one.")
        if values:
            fixed[name] = values.pop()
    return fixed
