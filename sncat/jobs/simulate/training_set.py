"""`--train simulation`: a simulation of the user's survey, with the same fits as the data."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sncat.errors import SncatError
from sncat.jobs.fit.salt.options import FitSalt
from sncat.jobs.simulate.imitating import WRONG_HOSTS, contaminants, same_fit
from sncat.jobs.simulate.options import Simulate
from sncat.jobs.training.options import TrainingOptions
from sncat.jobs.training.sources import Sources, name_stem, redshift_of
from sncat.learning.examples import Examples, joined_examples
from sncat.progress import notice
from sncat.runs.chunks import band_names
from sncat.runs.inputs import Inputs
from sncat.runs.stored import StoredRun
from sncat.schema.datasets import OBJECTS, TRUTH

SIMULATION = "simulation"  # its role among a run's inputs
# Wider than the Ia of a cosmology sample: a search also finds the dusty and the fast-declining.
EVERY_IA: dict[str, Any] = {"x1": (0.4, 1.6, 0.8), "colour": (-0.06, 0.06), "host_ebv": 0.13, "scatter": 0.14}
OWN_WEIGHT = 4.0  # of a labelled object, in simulated ones
FEWEST_CALIBRATING = 100  # objects that the simulation counts for in calibration, if all have labels


def simulated_sources(options: TrainingOptions, inputs: Inputs, sources: Sources) -> Sources:
    """Run or reuse the simulation, unless the user names one, and fit it as the data were fitted."""
    for fit in sources.fits.values():
        if not fit.job.startswith("fit ") or str(redshift_of(fit)).startswith("photoz"):
            raise SncatError(
                f"'{fit.name}' cannot be repeated on a simulation, because it is imported or takes its "
                "redshifts from another run. Train on other --features."
            )
    if options.simulation:
        simulation = inputs.run(SIMULATION, options.simulation, OBJECTS, same_dataset=False)
        _check_given(simulation, sources.dataset)
    else:
        wanted = _imitation(sources, options.simulated_objects)
        if wanted.name not in inputs.folder.snapshot().newest:
            notice(f"Simulating {wanted.count:,} objects like '{sources.dataset.name}', as '{wanted.name}'.")
        simulation = inputs.require(SIMULATION, wanted, same_dataset=False)
    fits = {
        role: inputs.require(f"{SIMULATION}_{role}", _fit_like(fit, simulation, sources), same_dataset=False)
        for role, fit in sources.fits.items()
    }
    return replace(sources, dataset=simulation, fits=fits)


def _check_given(simulation: StoredRun, data: StoredRun) -> None:
    if simulation.name == data.name:
        raise SncatError(f"--simulation '{data.name}' is the data set itself. Use --train kfold:5.")
    if not simulation.has(TRUTH):
        raise SncatError(f"--simulation: '{simulation.name}' has no truth to learn from.")
    if set(band_names(simulation)) != set(band_names(data)):
        raise SncatError(
            f"--simulation '{simulation.name}' has the bands {', '.join(band_names(simulation))}, and "
            f"'{data.name}' has {', '.join(band_names(data))}. Make it with `simulate --like {data.name}`."
        )


def _imitation(sources: Sources, count: int) -> Simulate:
    """Return the simulation's options. Its name spells out what varies, so that none replaces another."""
    data, redshift = sources.dataset, sources.redshift
    models = (fit.options.model for fit in sources.fits.values() if fit.job == FitSalt.command)
    model = next(models, FitSalt.model)
    parts = (
        redshift,
        model != FitSalt.model and re.sub("[^A-Za-z0-9]", "_", Path(model).name),
        count != TrainingOptions.simulated_objects and count,
    )
    known = data.read(OBJECTS, ["z_host", "z_spec"])
    with_host, with_spec = (round(1 - column.null_count / len(column), 2) for column in known.columns)
    return Simulate(
        name="_".join(map(str, (name_stem(_reference(data)), "simulated", *filter(None, parts)))),
        like=_reference(data),
        as_observed=True,
        matched=redshift in ("host", "best"),
        variety=1,
        count=count,
        model=model,
        cc_templates=(*contaminants(model), "rare"),
        typed_fraction=0,
        host_z_fraction=max(with_host, 0.01) if redshift in ("host", "best") else 0,
        spec_z_fraction=max(with_spec, 0.01) if redshift in ("spec", "best") else 0,
        host_z_outliers=WRONG_HOSTS,
        **EVERY_IA,
    )


def _reference(dataset: StoredRun) -> str:
    """Return NAME for the newest version, and otherwise NAME@VERSION."""
    is_newest = dataset.folder.snapshot().newest[dataset.name].version == dataset.version
    return dataset.name if is_newest else str(dataset.record)


def _fit_like(fit: StoredRun, simulation: StoredRun, sources: Sources) -> Any:
    """A default fit gets the name that `--dataset SIMULATION` would give it, and so is made only once."""
    suffix = f"default_{fit.name.rpartition('_default_')[2]}" if sources.is_default else f"like_{fit.name}"
    reference = _reference(simulation)
    options = same_fit(fit, reference, f"{name_stem(reference)}_{suffix}")
    if fit.job == "fit wavelets" and not sources.is_default:
        return replace(options, basis=fit.options.basis or str(fit.record))
    return options


def with_simulated(own: Examples, simulated: Examples, unlabelled: int) -> Examples:
    """Return both sets of rows. In calibration, the simulation stands for the objects without labels."""
    simulated = simulated._replace(group=-1 - simulated.group)
    if not len(own.group):
        return simulated
    share = min((unlabelled + FEWEST_CALIBRATING) / len(np.unique(simulated.group)), 1)
    return joined_examples(
        [
            own._replace(weight=OWN_WEIGHT * own.weight),
            simulated._replace(calibration_weight=share * simulated.calibration_weight),
        ]
    )
