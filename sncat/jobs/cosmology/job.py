"""`cosmology`: a model fitted to a forecast's bins, a measurement's supernovae, or given distances."""

from collections.abc import Sequence
from pathlib import Path

from sncat.cosmology.models import NUISANCE_BOUNDS
from sncat.errors import SncatError
from sncat.jobs.cosmology.options import DESI_NAME, Cosmology
from sncat.runs.inputs import Inputs
from sncat.runs.output import Output
from sncat.runs.stored import StoredRun
from sncat.schema.cosmology import CEPHEID_DISTANCES, COVARIANCE_FILE, FOR_PLOTS, IMPORTED_DISTANCES
from sncat.schema.selections import THRESHOLDS
from sncat.storage.records import Run


class Job:
    algorithm = 11

    def __init__(self, options: Cosmology, inputs: Inputs) -> None:
        self.options = options
        role, table = ("distances", IMPORTED_DISTANCES) if options.distances else ("selection", THRESHOLDS)
        names = [options.distances] if options.distances else options.selection

        def runs(role: str, names: Sequence[str]) -> list[StoredRun]:
            roles = [role, *(f"{role} {at + 1}" for at in range(1, len(names)))]
            return [
                inputs.run(one, name, table, same_dataset=False)
                for one, name in zip(roles, names, strict=False)
            ]

        self.sources, self.variants = (
            runs(role, names),
            runs("systematic", [run for _, run in options.variants]),
        )
        forecasts = [run for run in (*self.sources, *self.variants) if run.summary.get("kind") == "forecast"]
        self.is_forecast = bool(forecasts)
        if forecasts and len(self.sources) + len(self.variants) > 1:
            raise SncatError(
                f"'{forecasts[0].name}' is a forecast, which is fitted alone. Several selections, and "
                "--systematic, need measurements: see `sncat select --calibration`."
            )
        for name in options.fix.keys() & NUISANCE_BOUNDS if forecasts else ():
            raise SncatError(f"--fix {name}: a forecast's distances are settled by `select`.")
        if any(run.job == "measure" for run in (*self.sources, *self.variants)):
            self._check_final()
        if options.sql:
            from sncat.jobs.cosmology.given import queried

            self.given = queried(inputs, options.sql)
        for run in inputs.runs.values():
            if run.result.summary.get("errors") == FOR_PLOTS and not options.diagonal:
                raise SncatError(
                    f"'{run.name}' has only the diagonal errors that Pantheon+ gives for plots, and says not "
                    "to fit with. Import it with --covariance, or pass --diagonal to use them anyway."
                )
        if options.diagonal and options.distances and self.sources[0].has_file(COVARIANCE_FILE):
            raise SncatError(f"--diagonal: '{options.distances}' has a covariance. Import it without one.")
        read = [run.record for run in self.sources] or inputs.runs.values()
        self.datasets = [name for run in read for name in _datasets(run)]
        if options.stat_only and not any(run.result.job == "measure" for run in read):
            raise SncatError("--stat-only needs a run of `measure`: no other holds systematics of its own.")
        if forecasts and (options.bao or options.cmb or options.calibrators):
            raise SncatError(
                f"'{forecasts[0].name}' is a forecast in a simulated universe, which real BAO, CMB and "
                "Cepheids do not describe. Use --prior in their place."
            )
        self._find_probes(inputs)

    def _find_probes(self, inputs: Inputs) -> None:
        options = self.options
        if options.bao == DESI_NAME:
            inputs.fingerprint("bao", DESI_NAME)
        elif options.bao:
            from sncat.formats.probes import bao_covariance_path

            inputs.file("bao covariance", bao_covariance_path(path := Path(options.bao).expanduser()))
            inputs.file("bao", path)
        if options.calibrators:
            inputs.file("calibrators", options.calibrators)
        # Cepheids and the CMB disagree on H0, so they are fitted together only on request.
        by_default = options.distances and not (options.no_calibrators or options.cmb)
        self.has_calibrators = bool(
            options.calibrators or (by_default and self.sources[0].has(CEPHEID_DISTANCES))
        )
        options.check_parameters(has_calibrators=self.has_calibrators)

    def _check_final(self) -> None:
        options = self.options
        if len(self.sources) > 1 or any(run.job != "measure" for run in (*self.sources, *self.variants)):
            raise SncatError(
                "a run of `measure` is fitted alone, and its variants are runs of `measure` too. "
                "To fit several data sets together, give them all to one `measure`."
            )
        for name in sorted(options.fix.keys() & NUISANCE_BOUNDS):
            raise SncatError(
                f"--fix {name}: the distances of '{self.sources[0].name}' are settled by `measure`."
            )
        if options.shared_offset:
            raise SncatError("--shared-offset has no effect: a run of `measure` has one offset.")

    def run(self, output: Output) -> None:
        from sncat.cosmology.blinding import blinded
        from sncat.cosmology.hubble import fit_probes
        from sncat.cosmology.solver import Model
        from sncat.jobs.cosmology.final import Final, fit_final
        from sncat.jobs.cosmology.given import fit_given, imported
        from sncat.jobs.cosmology.probes import read_probes
        from sncat.jobs.cosmology.results import Result, write_fit
        from sncat.jobs.cosmology.selections import Measurement, fit_forecast, fit_measurement

        options = self.options
        probes, calibrators = read_probes(options, self.sources, has_calibrators=self.has_calibrators)
        model = Model(options.model, options.fix, options.prior, probes=probes)
        if options.blind:
            model = blinded(model, self.datasets)
        variants = [(name, run) for (name, _), run in zip(options.variants, self.variants, strict=True)]
        if self.is_forecast:
            result = fit_forecast(self.sources[0], model)
        elif options.selection and self.sources[0].job == "measure":
            result = fit_final(Final.read(self.sources[0]), variants, options, model, calibrators)
        elif options.selection:
            parts = [Measurement.read(run, options.z_min) for run in self.sources]
            changed = [(name, Measurement.read(run, options.z_min)) for name, run in variants]
            result = fit_measurement(parts, changed, model, options.fix, shared_offset=options.shared_offset)
        elif options.distances or options.sql:
            given = self.given if options.sql else imported(self.sources[0])
            result = fit_given(given, variants, options, model, calibrators)
        else:
            result = Result(fit_probes(model), "as published", {})
        write_fit(output, options, model, result)
        # Between degenerate parameters, a ratio of errors is noise.
        if self.is_forecast and len(model.free) - len(model.priors) <= 1:
            kept = output.query("select avg(value) from effective_completeness")
            output.report(effective_completeness=kept[0][0].as_py())


def _datasets(run: Run) -> list[str]:
    """Return the names of the data sets behind a run, which decide the blinding."""
    if run.result.job == "measure":
        return [name.partition("@")[0] for name in run.options["dataset"]]
    return [] if run.result.job == "view" else [run.dataset.name]
