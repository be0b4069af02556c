"""From the runs that `tune` was given to the tables that it stores."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa

from sncat.arrays import Columns
from sncat.cosmology.beams import LEAST_P_IA
from sncat.cosmology.comparison import BINS, histograms, mismatches
from sncat.cosmology.corrections import Supernovae
from sncat.cosmology.distances import Cosmology, distance_modulus
from sncat.errors import SncatError, suggestion
from sncat.jobs.simulate.options import Simulate
from sncat.jobs.simulate.setup import ia_population
from sncat.jobs.tune.band_offsets import band_scatter
from sncat.jobs.tune.surveys import CORRECTIONS_FILE, Fits, stored_surveys, supernovae, take
from sncat.runs.output import Output
from sncat.runs.stored import StoredRun
from sncat.schema.measurements import POPULATIONS, SIMULATION_HISTOGRAMS
from sncat.simulation.band_scatter import Estimate, next_scatter
from sncat.simulation.calibrating import (
    Calibration,
    Given,
    Scored,
    calibrate,
    compared,
    fitted_sample,
    magnitude_offset,
)
from sncat.simulation.ia import IaDraws
from sncat.simulation.tuning import PHYSICS, Simulated, Tuned

FEWEST_SIMULATED = 200


def check_fixed(fixed: Mapping[str, float]) -> None:
    for name, value in fixed.items():
        if name not in PHYSICS:
            hint = suggestion(name, PHYSICS) or f" They are {', '.join(PHYSICS)}."
            raise SncatError(f"--fix: the population has no parameter '{name}'.{hint}")
        low, high = sorted(PHYSICS[name].at(sigmas) for sigmas in (-5, 5))
        if not low <= value <= high:
            raise SncatError(f"--fix {name} is {value:g}, and must be from {low:.3g} to {high:.3g}.")


def write_tuning(
    data: Mapping[str, Fits],
    simulations: Sequence[tuple[str, Fits]],
    contaminants: Mapping[str, Fits],
    fixed: Mapping[str, float],
    start: StoredRun | None,
    output: Output,
) -> None:
    check_fixed(fixed)
    observed = {name: fits.usable(depth=True) for name, fits in data.items()}
    mixed = {name: (fits.usable(truth=True), fits.run.dataset.options) for name, fits in contaminants.items()}
    surveys: dict[tuple[str, str], Given] = {}
    made: dict[tuple[str, str], Simulate] = {}
    fitted: list[tuple[StoredRun, pa.Array, StoredRun, pa.Array]] = []
    for name, fits in simulations:
        rows = fits.usable(truth=True, depth=True)
        for source in np.unique(rows["z_source"]).tolist():
            own = take(
                observed[name], (observed[name]["z_source"] == source) & (observed[name]["p_ia"] > LEAST_P_IA)
            )
            ia = take(rows, (rows["z_source"] == source) & rows["is_ia"])
            if len(own["z"]) and len(ia["z"]) >= FEWEST_SIMULATED:
                made[name, source] = fits.run.dataset.options
                surveys[name, source] = _given(own, ia, made[name, source], source, mixed.get(name))
                fitted.append((data[name].run, own["object_id"], fits.run, ia["object_id"]))
    for name, rows in observed.items():
        for source in set(rows["z_source"][rows["p_ia"] > LEAST_P_IA]):
            if (name, source) not in surveys:
                raise SncatError(
                    f"'{name}' has supernovae whose redshift source is '{source}', and its simulations have "
                    f"under {FEWEST_SIMULATED} such Ia that pass the cuts."
                )
    if not surveys:
        raise SncatError("no Ia passes the cuts, so there is nothing to fit a simulation to.")
    earlier = (
        {(one["dataset"], one["z_source"]): one["values"] for one in stored_surveys(start)} if start else {}
    )
    begun = [earlier[key] for key in surveys] if surveys.keys() <= earlier.keys() else []
    found = calibrate(list(surveys.values()), fixed, begun)
    scatters = []
    for (real, ids, simulated, their_ids), result in zip(fitted, found.surveys, strict=True):
        theirs = band_scatter(simulated, their_ids, result.weight / np.sum(result.weight**2))
        scatters.append(
            (band_scatter(real, ids, result.p_ia), theirs, simulated.dataset.options.colour_scatter)
        )
    _write(output, surveys, made, found, next_scatter(scatters))


def _cosmology(made: Simulate) -> Cosmology:
    return Cosmology(**{str(name): value for name, value in made.cosmology.items()})


def _from_own_cosmology(rows: Columns, made: Simulate) -> Supernovae:
    fits = supernovae(rows)
    return fits._replace(excess=fits.excess - magnitude_offset(fits.z, _cosmology(made), made.ia_magnitude))


def _given(
    data: Columns, ia: Columns, made: Simulate, source: str, mixed: tuple[Columns, Simulate] | None
) -> Given:
    fits, cosmology = _from_own_cosmology(ia, made), _cosmology(made)
    # A photo-z's error belongs to the distance's. A peculiar velocity does not, since each has its own error.
    error, pull = fits.residual, None
    if source == "spec":
        observed, true = (distance_modulus(ia[z], cosmology, ia["z_helio"]) for z in ("z", "true_z"))
        error = error + observed - true
    elif source == "host":
        pull = (ia["z_host"] - ia["true_z"]) / ia["z_host_err"]
    draws = IaDraws._make(ia.get(f"true_{name}", ia[name]) for name in IaDraws._fields)
    others = scored_ia = Scored(fits.take(slice(0)), np.zeros(0))
    if mixed:
        rows = take(mixed[0], (mixed[0]["z_source"] == source) & (mixed[0]["p_ia"] > LEAST_P_IA))
        others, scored_ia = (
            Scored(_from_own_cosmology(part, mixed[1]), part["p_ia"])
            for part in (take(rows, ~rows["is_ia"]), take(rows, rows["is_ia"]))
        )
    return Given(
        data=Scored(supernovae(data), data["p_ia"]),
        mb=data["mb"],
        depth=data["depth"],
        simulated=Simulated(
            fits=fits,
            draws=draws,
            z=ia["true_z"],
            peak_mag=ia["peak_mag"],
            depth=ia["depth"],
            sky_depth=ia["sky_depth"],
            host_z_pull=pull,
            host_z_width=made.host_z_pull,
            population=ia_population(made),
            selection=made.selection,
            redshift_efficiency=made.redshift_efficiency,
        ),
        error=error,
        cosmology=cosmology,
        has_spectroscopic_z=source == "spec",
        contaminants=others,
        scored_ia=scored_ia,
    )


def _write(
    output: Output,
    surveys: Mapping[tuple[str, str], Given],
    made: Mapping[tuple[str, str], Simulate],
    found: Calibration,
    colour_scatter: Estimate,
) -> None:
    names, stored = [name for name, _ in surveys], list[dict[str, Any]]()
    parameters = _parameter_rows(None, found.surveys[0].tuned, PHYSICS)
    parameters.append({"survey": None, "parameter": "colour_scatter", **colour_scatter._asdict()})
    bins: list[pa.Table] = []
    for at, ((key, given), result) in enumerate(zip(surveys.items(), found.surveys, strict=True)):
        label, values = key[0] + f" ({key[1]} z)" * (names.count(key[0]) > 1), result.tuned.values
        parameters += _parameter_rows(label, result.tuned, [name for name in values if name not in PHYSICS])
        pairs = compared(given, result)
        for quantity, pair in pairs.items():
            bins.append(
                pa.table(histograms(*pair) | {"survey": [label] * BINS, "quantity": [quantity] * BINS})
            )
        following = asdict(result.next_population) | {
            "cosmology": {"omega_m": found.cosmology.omega_m, "w": found.cosmology.w},
            "redshift_efficiency": result.next_efficiency,
            "colour_scatter": colour_scatter.value,
            "host_z_pull": values.get("host_z_pull", 1.0),
        }
        sample = fitted_sample(given, result, found.mixture, at)
        stored.append(
            {
                "dataset": key[0],
                "z_source": key[1],
                "label": label,
                "model": result.model.written(),
                "values": values,
                "mismatches": mismatches(pairs),
                "supernovae": float(result.p_ia.sum()),
                "effective_share": float(1 / np.sum(result.weight**2) / made[key].count),
                "simulated": made[key].count,
                "next_simulation": json.loads(json.dumps(following), parse_float=_rounded),
                "fitted_sample": {name: column.tolist() for name, column in sample.items()},
            }
        )
    output.write(POPULATIONS, pa.Table.from_pylist(parameters))
    output.write(SIMULATION_HISTOGRAMS, pa.concat_tables(bins))
    output.save(CORRECTIONS_FILE, json.dumps(stored).encode())
    differing = [f"{one['label']}: {', '.join(one['mismatches'])}" for one in stored if one["mismatches"]]
    output.report(surveys=len(stored), supernovae=round(sum(one["supernovae"] for one in stored)))
    output.report(change_in_mu=round(found.moved, 4), simulation_differs_in="; ".join(differing) or None)


def _parameter_rows(survey: str | None, tuned: Tuned, names: Iterable[str]) -> list[dict[str, Any]]:
    return [
        {"survey": survey, "parameter": name, "value": tuned.values[name], "error": tuned.errors[name]}
        for name in names
    ]


def _rounded(number: str) -> float:
    """Return five digits, so that the next simulation's options can be read and typed."""
    return float(f"{float(number):.5g}")
