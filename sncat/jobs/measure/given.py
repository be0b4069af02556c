"""Checks of the runs that a user gives `measure` in place of its own steps."""

from collections.abc import Collection, Mapping

from sncat.errors import SncatError
from sncat.jobs.fit.salt.options import FitSalt
from sncat.jobs.measure.options import Measure
from sncat.jobs.select.plan import FREE_FIT_OPTIONS
from sncat.runs.stored import StoredRun

# Each option of `measure` that sets up the fits, with its name in `fit salt`
FIT_OPTIONS = {"salt_model": "model"} | {
    name: name for name in ("redshift", "wave_range", "phase_range", "dust")
}
CLASSIFIER_OPTIONS = ("cc_templates", "classifier", "seed")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def check_fit_options(options: Measure, fits: Collection[StoredRun]) -> None:
    """Where --fits has every data set's, refuse a setting that those fits were not made with."""
    for name, theirs in FIT_OPTIONS.items():
        value = getattr(options, name)
        if value != getattr(Measure, name) and all(
            getattr(run.options, theirs, None) != value for run in fits
        ):
            raise SncatError(
                f"{_flag(name)} would have no effect: --fits replaces every fit, and they were made with "
                "another. Drop one of the two."
            )


def check_classifier_options(options: Measure) -> None:
    """Where no classifier is trained, refuse its settings. The seed also serves any simulation."""
    for name in CLASSIFIER_OPTIONS:
        if getattr(options, name) != getattr(Measure, name) and (options.tuning or name != "seed"):
            raise SncatError(
                f"{_flag(name)} would have no effect: no classifier is trained, since every supernova "
                "here is typed or has --predictions, or the rule is spectroscopic."
            )


def _tuned_runs(tuning: StoredRun, option: str) -> dict[str, StoredRun]:
    """Return the runs that `tune` was given for an option, by the names of their data sets."""
    runs = (tuning.input(role) for role in tuning.record.inputs if role.startswith(f"{option} "))
    return {run.dataset.name: run for run in runs}


def check_tuning(
    options: Measure, tuning: StoredRun, fits: Mapping[str, StoredRun], own: Collection[str]
) -> None:
    """Refuse corrections that were learnt for other data, cuts or fits.

    `own` names the data sets that have --fits. Those may differ in their model and calibration.
    """
    start, end = f"--tuning '{tuning.name}'", "Its corrections would be wrong. Match it, or drop --tuning."
    for name in ("cut", "drop_cut", "change_cut"):
        ours, theirs = (getattr(one, name) for one in (options, tuning.options))
        if ours != theirs if name == "change_cut" else set(ours) != set(theirs):
            raise SncatError(
                f"{start} has {_flag(name)} {tuning.record.options[name] or 'none'}, and this measurement "
                f"has {options.written()[name] or 'none'}. {end}"
            )
    tuned = _tuned_runs(tuning, "fits")
    for dataset in sorted(fits.keys() & tuned.keys()):
        run, nominal = fits[dataset], tuned[dataset]
        if run.dataset.record.result.key != nominal.dataset.record.result.key:
            raise SncatError(
                f"{start} was fitted to {nominal.dataset.record}, and the data here are "
                f"{run.dataset.record}. {end}"
            )
        if not run.job == nominal.job == FitSalt.command:
            continue
        ours, theirs = (
            {name: value for name, value in one.options.written().items() if name not in FREE_FIT_OPTIONS}
            for one in (run, nominal)
        )
        if dataset not in own and run.record.result.fingerprints != nominal.record.result.fingerprints:
            ours["salt_model"], theirs["salt_model"] = run.summary["model"], nominal.summary["model"]
        for name in ours:
            if ours[name] != theirs[name]:
                raise SncatError(
                    f"{start} is for fits of '{dataset}' with {_flag(name)} {theirs[name]}, and "
                    f"'{run.name}' has {ours[name]}. {end}"
                )


def check_tuned_sample(tuning: StoredRun, classified: Collection[str], datasets: Collection[str]) -> None:
    """Refuse to correct typed Ia as a photometric sample, or the reverse: their Malmquist biases differ."""
    tuned, scored = (_tuned_runs(tuning, option) for option in ("fits", "predictions"))
    for name in datasets:
        if name in tuned and (name in scored) != (name in classified):
            kinds = ("its typed Ia alone", "its classified objects too")
            raise SncatError(
                f"--tuning '{tuning.name}' has corrections of '{name}' for {kinds[name in scored]}, and this "
                f"measurement takes {kinds[name in classified]}. Change --rule, or drop --tuning."
            )
