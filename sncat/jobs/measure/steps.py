"""The runs that a measurement is made of. Each is an ordinary run, named after the measurement."""

import zlib
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from sncat.errors import SncatError
from sncat.jobs.classify.options import Classify
from sncat.jobs.fit.salt.options import FitSalt
from sncat.jobs.measure.given import (
    check_classifier_options,
    check_fit_options,
    check_tuned_sample,
    check_tuning,
)
from sncat.jobs.measure.options import Measure
from sncat.jobs.predict.options import Predict
from sncat.jobs.simulate.imitating import WRONG_HOSTS, contaminants, same_fit
from sncat.jobs.simulate.options import Simulate
from sncat.jobs.training.sources import IA_PRIORS
from sncat.jobs.tune.options import Tune
from sncat.jobs.tune.surveys import LOWEST_Z, SETTLED, Fits, by_dataset, stored_surveys
from sncat.progress import notice
from sncat.runs.inputs import Inputs
from sncat.runs.options import Options
from sncat.runs.stored import StoredRun
from sncat.schema.datasets import OBJECTS
from sncat.schema.learning import PREDICTIONS
from sncat.schema.measurements import POPULATIONS
from sncat.schema.salt import SALT_FITS

# SALT is least reliable in the rest-frame ultraviolet, which only the most distant supernovae are seen in.
WAVE_RANGE, PHASE_RANGE = (3500.0, 7000.0), (-15.0, 45.0)
# The classifier must meet enough distant contaminants, so they start brighter than nature's. BEAMS then
# fits their true level and brightness.
CC_OFFSET = -0.75
TREES = {"n_estimators": "250", "max_depth": "4", "learning_rate": "0.07", "colsample_bynode": "0.5"}
FIRST_MAGNITUDE = -19.5  # of a Ia without dust
LENSING = 0.055
FEWEST_TRAINED, MOST_TRAINED = 8000, 40_000
FEWEST_SIMULATED, MOST_SIMULATED = 3000, 400_000  # in a round
SMALLEST_SURVEY = 600  # one with fewer Ia needs as large a simulation, to learn the same functions
MOST_ROUNDS = 4


class Survey(NamedTuple):
    """A data set's supernovae that have one source of redshifts."""

    dataset: str
    z_source: str
    label: str
    supernovae: float
    z_range: tuple[float, float]


class Steps:
    """Runs or reuses each step, and records it as an input."""

    def __init__(self, options: Measure, inputs: Inputs) -> None:
        self.options, self.inputs = options, inputs
        if options.fix:  # before any work, since the first simulation takes these values
            from sncat.jobs.tune.fitting import check_fixed

            check_fixed(options.fix)
        self.datasets = {
            name.partition("@")[0]: inputs.run(f"data {at}", name, OBJECTS, same_dataset=False)
            for at, name in enumerate(options.dataset, start=1)
        }
        own_fits = self._own("fits", SALT_FITS)
        if own_fits.keys() == self.datasets.keys():
            check_fit_options(options, own_fits.values())
        given = options.tuning and inputs.run("tuning", options.tuning, POPULATIONS, same_dataset=False)
        self.fits = {name: own_fits.get(name) or self.run(self._fit_options(name)) for name in self.datasets}
        self.predictions = self._own("predictions", PREDICTIONS)
        self.classifiers: dict[str, StoredRun] = {}
        self.simulated: list[StoredRun] = []
        self.rounds = 0
        if given:
            check_tuning(options, given, self.fits, own_fits)
        surveys = [survey for name in self.datasets for survey in self._prepare(name)]
        if not self.classifiers:
            check_classifier_options(options)
        if given:
            # A variant's fits may let an untyped object through the cuts, in a survey that had none.
            checked = self.datasets.keys() - (own_fits.keys() & self.classifiers.keys())
            check_tuned_sample(given, self.predictions, sorted(checked))
        self.tuning = given or self._tune(surveys)

    def _own(self, option: str, table: Any) -> dict[str, StoredRun]:
        runs = by_dataset(self.inputs, option, getattr(self.options, option), table)
        for name, run in runs.items():
            if (
                name not in self.datasets
                or run.dataset.record.result.key != self.datasets[name].record.result.key
            ):
                raise SncatError(
                    f"--{option} '{run.name}' is of {run.dataset.record}, which is no --dataset here."
                )
        return runs

    def run(self, options: Options) -> StoredRun:
        """Run a step, and say so unless it was current."""
        before = self.inputs.folder.snapshot().newest.get(options.name)
        run = self.inputs.require(
            options.name.removeprefix(f"{self.options.name}."), options, same_dataset=False
        )
        if before is None or before.version != run.version:
            notice(f"{run.record}: {run.job}")
        return run

    def _name(self, *parts: object) -> str:
        return ".".join(map(str, (self.options.name, *parts)))

    def _fit_options(self, dataset: str) -> FitSalt:
        options, is_free = self.options, self.options.redshift == "free"
        return FitSalt(
            name=self._name(dataset, "fits"),
            dataset=str(self.datasets[dataset].record),
            model=options.salt_model,
            redshift=options.redshift,
            wave_range=options.wave_range or (None if is_free else WAVE_RANGE),
            phase_range=options.phase_range or (None if is_free else PHASE_RANGE),
            dust=options.dust,
            prior=IA_PRIORS if is_free else {},
            quick_scan=is_free,
        )

    def _prepare(self, dataset: str) -> list[Survey]:
        """Classify the data set if it needs that, and return its surveys."""
        options, fits = self.options, self.fits[dataset]
        if options.tuning and (dataset in self.predictions or options.rule == "spectroscopic"):
            return []  # nothing is left to classify or to simulate
        rows = Fits.of(fits, options, self.inputs).usable()
        is_untyped = np.isnan(rows["p_ia"])
        if is_untyped.any() and options.rule != "spectroscopic":
            self._classify(dataset, rows)
            rows = Fits.of(fits, options, self.inputs, self.predictions[dataset]).usable()
        p_ia, surveys = np.nan_to_num(rows["p_ia"]), []
        sources = np.unique(rows["z_source"][p_ia > 0.01]).tolist()
        for source in sources:
            is_own = (rows["z_source"] == source) & (p_ia > 0.01)
            label = dataset + f".{source}" * (len(sources) > 1)
            z_range = _z_range(rows["z"][is_own], p_ia[is_own], source)
            surveys.append(Survey(dataset, source, label, float(p_ia[is_own].sum()), z_range))
        return surveys

    def _simulate(self, dataset: str, stem: str, **settings: Any) -> StoredRun:
        """Simulate a data set, and fit the simulation as the data were fitted."""
        from sncat.simulation.tuning import population, starting_values

        fits, data = self.fits[dataset], self.datasets[dataset]
        if fits.job != FitSalt.command:
            raise SncatError(
                f"--fits '{fits.name}' cannot be repeated on a simulation. Give a run of `fit salt`."
            )
        stated = data.query("select median(if(vpec_err >= 0, vpec_err, 300)) from objects")[0][0].as_py()
        start = asdict(population(starting_values() | dict(self.options.fix), FIRST_MAGNITUDE))
        simulation = self.run(
            Simulate(
                name=self._name(stem),
                like=str(data.record),
                matched=True,
                model=fits.options.model,
                # Surveys get different seeds, and keep them whichever others are measured with them.
                seed=self.options.seed * 2**32 + zlib.crc32(stem.encode()),
                lensing=LENSING,
                vpec_error=min(stated, 2000),
                typed_fraction=0,
                host_z_outliers=WRONG_HOSTS,
                **start | settings,
            )
        )
        return self.run(same_fit(fits, simulation.name, self._name(stem, "fits")))

    def _classify(self, dataset: str, rows: Any) -> None:
        options, fits = self.options, self.fits[dataset]
        simulated = self._simulate(
            dataset,
            f"{dataset}.mixed",
            count=int(np.clip(8 * len(rows["z"]), FEWEST_TRAINED, MOST_TRAINED)),
            z_range=_z_range(rows["z"], np.ones(len(rows["z"])), str(rows["z_source"][0])),
            cc_templates=options.cc_templates or contaminants(fits.options.model),
            cc_offset=CC_OFFSET,
            spec_z_fraction=round(float(np.mean(rows["z_source"] == "spec")), 2),
        )
        self.classifiers[dataset] = model = self.run(
            Classify(
                name=self._name(dataset, "classifier"),
                features=[simulated.name],
                shapes_only=True,
                host_z=fits.options.uses_outside_redshift,
                redshift=fits.options.redshift if fits.options.fixes_redshift else "auto",
                method=options.classifier,
                param=TREES if options.classifier == "xgb" else {},
                train="random:0.65",
                seed=options.seed,
            )
        )
        if dataset not in self.predictions:
            name, features = self._name(dataset, "p_ia"), [str(fits.record)]
            scoring = Predict(
                name=name, using=model.name, dataset=str(fits.dataset.record), features=features
            )
            self.predictions[dataset] = self.run(scoring)

    def _tune(self, surveys: list[Survey]) -> StoredRun:
        """Simulate and tune, at first roughly, until the simulation is at the cosmology that it gives."""
        if not surveys:
            raise SncatError(
                f"no object above z = {LOWEST_Z} passes the cuts and may be a Ia. Nearer ones take their "
                "corrections from the rest of their survey."
            )
        options, last, start = self.options, dict[Any, Any](), None
        for self.rounds in range(1, MOST_ROUNDS + 1):
            self.simulated = [self._simulate_ia(survey, last.get(survey[:2])) for survey in surveys]
            tuning = self.run(self._tune_options(self._name(f"tune{self.rounds}"), start))
            start = str(tuning.record)
            last = {(one["dataset"], one["z_source"]): one for one in stored_surveys(tuning)}
            is_enough = all(
                one["effective_share"] * one["simulated"]
                > min(options.simulated * one["supernovae"], 2e4) / 3
                for one in last.values()
            )
            if self.rounds > 1 and tuning.summary["change_in_mu"] < SETTLED and is_enough:
                break
        return tuning

    def _tune_options(self, name: str, start: str | None) -> Tune:
        options = self.options
        return Tune(
            name=name,
            start=start,
            fits=[str(run.record) for run in self.fits.values()],
            simulated=[str(run.record) for run in self.simulated],
            predictions=[str(run.record) for run in self.predictions.values()],
            contaminants=[str(run.record) for run in self.classifiers.values()],
            **{key: getattr(options, key) for key in ("drop_cut", "change_cut", "cut", "fix")},
        )

    def _simulate_ia(self, survey: Survey, last: dict[str, Any] | None) -> StoredRun:
        wanted = 4 * survey.supernovae
        if last:
            needed = self.options.simulated * max(last["supernovae"], SMALLEST_SURVEY)
            wanted = needed / max(last["effective_share"], 0.35)
        return self._simulate(
            survey.dataset,
            f"{survey.label}.sim{self.rounds}",
            count=int(round(np.clip(wanted, FEWEST_SIMULATED, MOST_SIMULATED), -2)),
            z_range=survey.z_range,
            cc_rate=(0, 0),
            spec_z_fraction=float(survey.z_source == "spec"),
            **last["next_simulation"] if last else {},
        )


def _z_range(z: np.ndarray, p_ia: np.ndarray, source: str) -> tuple[float, float]:
    """Return the true redshifts to simulate. Photometric ones scatter beyond the true ones' ends."""
    share, margin = (0.0005, 1.0) if source == "spec" else (0.004, 1.02)
    low, high = np.quantile(z, [share, 1 - share], weights=p_ia, method="inverted_cdf")
    margin = max(margin, 1 + 1 / len(z))
    return round(max(low / margin / 1.1, 0.005), 4), round(min(high * margin, 3.9), 4)
