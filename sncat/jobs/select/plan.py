"""What a `select` is to do, settled from its options and its inputs before any work."""

import hashlib
from dataclasses import dataclass, replace

from sncat.errors import SncatError
from sncat.jobs.select.cuts import Cuts, failing_objects
from sncat.jobs.select.options import QUALITY_CUTS, Rule, Select
from sncat.jobs.simulate.imitating import CORRECTIONS
from sncat.runs.inputs import Inputs
from sncat.runs.stored import StoredRun
from sncat.schema.datasets import DATASETS, TRUTH
from sncat.schema.learning import PREDICTIONS
from sncat.schema.salt import SALT_FITS
from sncat.schema.selections import THRESHOLDS
from sncat.storage.records import Run

# Options of `fit salt` that may differ between a target and its calibration.
FREE_FIT_OPTIONS = {"name", "dataset", "model", "posterior", "samples", "seed"}
FREE_FIT_OPTIONS |= set(CORRECTIONS)
ULTRAVIOLET = 3500.0  # Angstrom, in the rest frame. Bluer than this, real Ia differ most from SALT


@dataclass(frozen=True, kw_only=True)
class Plan:
    """`options` has every default filled in, and all that it inherits from the `calibration`.

    `optical_fits` are the `fits` again without the ultraviolet, where that has to be checked.
    """

    options: Select
    fits: StoredRun
    predictions: StoredRun | None
    calibration: StoredRun | None
    cuts: Cuts
    is_forecast: bool = False
    optical_fits: StoredRun | None = None

    @property
    def rule(self) -> Rule:
        return Rule.parse(str(self.options.rule))

    @property
    def fixed_coefficients(self) -> dict[str, float]:
        given = {"alpha": self.options.alpha, "beta": self.options.beta}
        return {name: value for name, value in given.items() if value is not None}

    @property
    def simulated_coefficients(self) -> dict[str, float]:
        rows = self.fits.dataset.read(DATASETS, ["alpha", "beta"]).to_pylist()
        return {name: value for row in rows for name, value in row.items() if value is not None}

    @property
    def caveat(self) -> str | None:
        """What keeps the calibration from being an independent copy of this measurement, if anything."""
        if self.calibration is None or self.options.calibrating:
            return None
        ours, theirs = self.fits.record.dataset, self.calibration.record.dataset
        if ours.result.key == theirs.result.key:
            return "calibrated on its own truth"
        is_simulated = ours.result.job == theirs.result.job == "simulate"
        if is_simulated and ours.options["seed"] == theirs.options["seed"]:
            return "calibrated on a simulation with its own seed"
        if self.rule.needs_predictions and self.predictions:
            scores = self.predictions.record, self.calibration.record.inputs["predictions"]
            if len({_classifier(run) for run in scores}) > 1:
                return "calibrated with another classifier"
        return None


def make_plan(options: Select, inputs: Inputs) -> Plan:
    fits = inputs.run("fits", options.fits, SALT_FITS)
    predictions = inputs.run("predictions", options.predictions, PREDICTIONS) if options.predictions else None
    calibration, is_forecast = None, False
    if options.calibration:
        calibration = inputs.run("calibration", options.calibration, THRESHOLDS, same_dataset=False)
        options = _inherited(options, fits, calibration)
    else:
        is_forecast = fits.dataset.has(TRUTH) and options.rule != "spectroscopic"
        options = _with_defaults(options, fits, is_forecast)
    if not is_forecast:
        check_redshifts(fits)
    if predictions and options.trial is not None:
        _check_trial(predictions, options.trial)
    return Plan(
        options=options,
        fits=fits,
        predictions=predictions,
        calibration=calibration,
        cuts=_cuts(options, inputs, fits, calibration, is_forecast),
        is_forecast=is_forecast,
    )


def simulation_plan(plan: Plan, inputs: Inputs) -> Plan:
    """Return the same measurement, but of the calibration's simulation."""
    calibration, target = plan.calibration, plan.predictions
    assert calibration is not None
    fits = calibration.input("fits")
    check_redshifts(fits)
    predictions = calibration.input("predictions") if plan.rule.needs_predictions else None
    # The simulation's own scores by the very model that scored the target, where there are such.
    model = target.record.inputs.get("using") if target else None
    is_same_model = model and predictions and model.result.key == predictions.record.result.key
    trial = target.options.trial if target and is_same_model else plan.options.trial
    options = replace(plan.options, trial=trial, calibrating=True, accept_mismatch=())
    # Selections with equal fingerprints have the same corrections, so `cosmology` counts their error once.
    quality = options.quality, sorted(options.drop_cut), sorted(options.change_cut.items())
    settings = calibration.record.result.key, plan.rule, quality, options.cut, trial, plan.fixed_coefficients
    cuts = _cuts(options, inputs, fits, calibration)
    inputs.fingerprint("corrections", hashlib.sha256(repr(settings).encode()).hexdigest())
    return Plan(options=options, fits=fits, predictions=predictions, calibration=calibration, cuts=cuts)


def with_optical_fits(target: Plan, simulation: Plan, inputs: Inputs) -> tuple[Plan, Plan]:
    """Fit both again without the ultraviolet, if the target's fits use it and may not follow the model."""
    fits, datasets = target.fits, (target.fits.dataset, simulation.fits.dataset)
    if not (fits.job == simulation.fits.job == "fit salt" and fits.options.fixes_redshift):
        return target, simulation
    is_same_model = {one.job for one in datasets} == {"simulate"} and (
        datasets[0].options.model == datasets[1].options.model
    )
    shortest, longest = fits.options.wave_range or (0, None)
    if is_same_model or shortest >= ULTRAVIOLET or not _reaches_ultraviolet(fits):
        return target, simulation
    if longest is None:
        from sncat.fitting.salt.sources import load_model

        longest = min(load_model(fits.summary["model"]).trusted_waves[1], 1e5)

    def refitted(plan: Plan, role: str) -> Plan:
        run = plan.fits
        options = replace(
            run.options,
            name=f"{run.name}.optical",
            dataset=str(run.dataset.record),
            wave_range=(ULTRAVIOLET, float(longest)),
            posterior=False,
            samples=0,
        )
        return replace(plan, optical_fits=inputs.require(role, options, same_dataset=False))

    return refitted(target, "optical fits"), refitted(simulation, "optical simulation")


def _reaches_ultraviolet(fits: StoredRun) -> bool:
    """Return whether over 5% of the objects have a band whose mean wavelength is in the ultraviolet."""
    from sncat.fitting.salt.tables import mean_wavelength
    from sncat.jobs.fit.bandpasses import from_json

    bluest = min(map(mean_wavelength, from_json(fits.load("bandpasses.json")).values()))
    z = fits.query("select quantile_cont(z, 0.95) from salt_fits where status = 'ok'")[0][0].as_py()
    return bluest / (1 + (z or 0)) < ULTRAVIOLET


def _cuts(
    options: Select, inputs: Inputs, fits: StoredRun, calibration: StoredRun | None, is_forecast: bool = False
) -> Cuts:
    inherited = calibration.options.conditions if calibration else ()
    failing = failing_objects(
        inputs, fits, options.conditions, may_read_truth=is_forecast, inherited=inherited
    )
    return Cuts(options.quality == "standard", options.drop_cut, options.change_cut, options.cut, failing)


def _with_defaults(options: Select, fits: StoredRun, is_forecast: bool) -> Select:
    rule = options.rule or "binned"
    if not is_forecast and Rule.parse(rule).kind not in ("spectroscopic", "probability"):
        raise SncatError(
            f"--rule {rule} needs the truth, and '{fits.dataset.name}' has none. Give --calibration, "
            "a selection on a simulation; or use --rule spectroscopic or probability:P."
        )
    if is_forecast and options.trial is not None:
        raise SncatError("--trial is for a measurement. A forecast keeps every trial.")
    return replace(options, rule=rule, quality=options.quality or ("none" if is_forecast else "standard"))


def _inherited(options: Select, fits: StoredRun, calibration: StoredRun) -> Select:
    """Return the options with the calibration's rule, cuts and bins, if it suits these fits."""
    theirs: Select = calibration.options
    if theirs.calibration or not calibration.dataset.has(TRUTH):
        raise SncatError(
            f"--calibration takes a selection on a simulation, and '{calibration.name}' is not one."
        )
    their_rule = theirs.rule or "binned"
    rule = Rule.parse(options.rule or their_rule)
    if rule.kind in ("perfect", "random"):
        raise SncatError(
            f"the rule '{rule.kind}' is a reference for forecasts. Give a measurement another --rule."
        )
    if rule.is_optimised and rule != Rule.parse(their_rule):
        raise SncatError(
            f"'{calibration.name}' has thresholds for {their_rule}, not {options.rule}. Drop --rule."
        )
    if rule.needs_predictions and not theirs.predictions:
        raise SncatError(f"--rule {options.rule} needs a calibration that has predictions.")
    check_same_settings(fits, calibration.input("fits"))
    if options.calibrating and fits.record.dataset.id != calibration.record.dataset.id:
        raise SncatError("--calibrating needs fits of the calibration's own data set.")
    # Each standard cut is as the calibration had it, unless this selection settles it.
    settled = {*options.drop_cut, *options.change_cut} if options.quality != "none" else set(QUALITY_CUTS)
    return replace(
        options,
        rule=options.rule or their_rule,
        quality=options.quality or "standard",
        drop_cut=(*(name for name in theirs.drop_cut if name not in settled), *options.drop_cut),
        change_cut={
            **{n: sql for n, sql in theirs.change_cut.items() if n not in settled},
            **options.change_cut,
        },
        cut=tuple(dict.fromkeys([*theirs.cut, *options.cut])),
        bin_width=theirs.bin_width,
    )


def _check_trial(predictions: StoredRun, trial: int) -> None:
    first, last = predictions.query("select min(trial), max(trial) from predictions").to_pylist()[0].values()
    if first is not None and not first <= trial <= last:
        raise SncatError(f"--trial is {trial}, and '{predictions.name}' has the trials {first} to {last}.")


def _classifier(scores: Run) -> str | None:
    """Return the key of the run that trained the model, or None for imported scores."""
    model = scores.inputs.get("using", scores).result
    return model.key if model.job == "classify" else None


def check_same_settings(fits: StoredRun, theirs: StoredRun) -> None:
    if not fits.job == theirs.job == "fit salt":
        return

    def settings(run: StoredRun) -> dict[str, object]:
        options = run.options.written() | {"redshift": run.options.redshift.partition(":")[0]}
        return {name: value for name, value in options.items() if name not in FREE_FIT_OPTIONS}

    for name, value in settings(fits).items():
        if value != settings(theirs)[name]:
            raise SncatError(
                f"'{fits.name}' has --{name.replace('_', '-')} {value}, and the calibration's fits "
                f"'{theirs.name}' have {settings(theirs)[name]}. Their biases differ, so fit both alike."
            )


def check_redshifts(fits: StoredRun) -> None:
    """Refuse redshifts that were learnt from brightness, and so carry a cosmology into the Hubble diagram."""
    for source in fits.record.inputs.values():
        model = source.inputs.get("using", source)
        if model.result.job == "photoz" and not model.options.get("shapes_only"):
            raise SncatError(
                f"'{fits.name}' takes its redshifts from '{source.name}', which has learnt its training "
                "set's distances. A measurement needs `photoz --shapes-only`."
            )
