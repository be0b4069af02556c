"""`tune`: simulations fitted to the data, and the corrections that they then give."""

from sncat.errors import SncatError
from sncat.jobs.select.plan import check_redshifts, check_same_settings
from sncat.jobs.tune.options import Tune
from sncat.jobs.tune.surveys import Fits, by_dataset
from sncat.runs.inputs import Inputs
from sncat.runs.output import Output
from sncat.runs.stored import StoredRun
from sncat.schema.learning import PREDICTIONS
from sncat.schema.measurements import POPULATIONS
from sncat.schema.salt import SALT_FITS


class Job:
    algorithm = 7

    def __init__(self, options: Tune, inputs: Inputs) -> None:
        self.options = options
        fits = by_dataset(inputs, "fits", options.fits, SALT_FITS)
        scores = by_dataset(inputs, "predictions", options.predictions, PREDICTIONS)
        simulated = by_dataset(inputs, "simulated", options.simulated, SALT_FITS)
        for name in scores.keys() - fits.keys():
            raise SncatError(f"--predictions '{scores[name].name}' is of '{name}', which has no fits here.")
        inputs.fingerprint("data sets", repr(list(fits)))  # the stored corrections name them
        self.data = {name: Fits.of(run, options, inputs, scores.get(name)) for name, run in fits.items()}
        self.start = options.start and inputs.run("start", options.start, POPULATIONS, same_dataset=False)
        self.simulated: list[tuple[str, Fits]] = []
        for run in simulated.values():
            name, made = self._imitated("--simulated", run), run.dataset.options
            if not (
                made.host_rv and min(made.scatter, made.beta_scatter, made.host_rv[1], made.massive_rv[1])
            ):
                raise SncatError(
                    f"--simulated: '{run.dataset.name}' cannot be reweighted. Simulate it with --host-rv, "
                    "--beta-scatter and --scatter, and with no width of 0."
                )
            check_redshifts(fits[name])
            check_same_settings(fits[name], run)
            self.simulated.append((name, Fits.of(run, options, inputs, like=name)))
        self.contaminants = {}
        for run in by_dataset(inputs, "contaminants", options.contaminants, PREDICTIONS).values():
            name = self._imitated("--contaminants", run)
            self.contaminants[name] = Fits.of(_salt_features(run), options, inputs, run, like=name)

    def _imitated(self, flag: str, run: StoredRun) -> str:
        """Return the name of the data set that a run's simulation was made like."""
        simulation = run.dataset
        like = simulation.record.inputs.get("like") if simulation.job == "simulate" else None
        if not (like and like.name in self.data and simulation.options.truth):
            raise SncatError(
                f"{flag} '{run.name}' is of '{simulation.name}', which is not a `simulate --like` any of "
                f"{', '.join(self.data)}, with its truth."
            )
        return like.name

    def run(self, output: Output) -> None:
        from sncat.jobs.tune.fitting import write_tuning

        write_tuning(
            self.data, self.simulated, self.contaminants, self.options.fix, self.start or None, output
        )


def _salt_features(run: StoredRun) -> StoredRun:
    fits = run.record.inputs.get("features_0")
    if not (fits and fits.result.main_table == SALT_FITS.name):
        raise SncatError(
            f"--contaminants '{run.name}' must be a `classify` with SALT fits as its --features."
        )
    return run.input("features_0")
