"""Systematic errors: each is the same measurement with one thing changed in all its surveys at once."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from sncat.errors import SncatError, suggestion
from sncat.formats.snana.fitopts import Fitopt, read_fitopt
from sncat.jobs.fit.bandpasses import from_json
from sncat.jobs.measure.given import CLASSIFIER_OPTIONS
from sncat.jobs.measure.options import Measure
from sncat.jobs.measure.steps import Steps
from sncat.runs.options import Doc, Options, declared
from sncat.runs.stored import StoredRun
from sncat.schema.datasets import DATASETS
from sncat.schema.learning import PREDICTIONS
from sncat.schema.measurements import POPULATIONS

MOST_VARIANTS = 500
PIVOT = 5500.0  # Angstrom, where `zp_slope` changes nothing
OF_FITS = {"salt_model": "model", "dust": "dust", "r_v": "r_v", "mwebv_scale": "mwebv_scale"}
UNUSED_CLASSIFIER = {name: getattr(Measure, name) for name in CLASSIFIER_OPTIONS}
OF_DISTANCES = ("z_shift", "velocity_scale", "mass_split")


@dataclass(frozen=True, kw_only=True)
class Variant(Options):
    """A `[[variant]]` of the file. A band is BAND, DATASET:BAND, DATASET:* or *."""

    scale: Annotated[float, Doc("What to multiply its shifts by.", minimum=0, maximum=100)] = 1.0
    datasets: Annotated[Sequence[str], Doc("The data sets whose fits it changes. By default, all.")] = ()
    for_each_dataset: Annotated[bool, Doc("Make one independent variant for each data set.")] = False
    zp_offset: Annotated[Mapping[str, float], Doc("Magnitudes to add, by band.")] = field(
        default_factory=dict
    )
    zp_slope: Annotated[float, Doc("Magnitudes to add for each micron of a band's wavelength.")] = 0.0
    wave_shift: Annotated[Mapping[str, float], Doc("Angstrom to add, by band.")] = field(default_factory=dict)
    population: Annotated[Mapping[str, float], Doc("What to add to fitted parameters.")] = field(
        default_factory=dict
    )
    fitopt: Annotated[
        tuple[str, str] | None, Doc("Pippin's file of FITOPTs, and the label of one whose shifts to add.")
    ] = None
    # These are as the options of `fit salt` and `measure`. A shift adds to the nominal one, and a scale
    # multiplies it.
    salt_model: Annotated[str | None, Doc("")] = None
    dust: Annotated[str | None, Doc("")] = None
    r_v: Annotated[float | None, Doc("")] = None
    mwebv_scale: Annotated[float | None, Doc("")] = None
    z_shift: Annotated[float | None, Doc("")] = None
    velocity_scale: Annotated[float | None, Doc("")] = None
    mass_split: Annotated[float | None, Doc("")] = None
    cc_templates: Annotated[Sequence[str] | None, Doc("")] = None
    classifier: Annotated[str | None, Doc("")] = None
    seed: Annotated[int | None, Doc("")] = None
    predictions: Annotated[Sequence[str], Doc("")] = ()

    def given(self, names: Sequence[str] | Mapping[str, str]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def snana_shifts(self) -> Fitopt:
        return read_fitopt(Path(self.fitopt[0]), self.fitopt[1]) if self.fitopt else Fitopt({}, False)

    @property
    def reclassifies(self) -> bool:
        return bool(self.given(CLASSIFIER_OPTIONS) or self.predictions)

    @property
    def changes_more_than_fits(self) -> bool:
        return bool(self.reclassifies or self.population or self.given(OF_DISTANCES))

    def on_top_of(self, nominal: Any, names: Sequence[str] | Mapping[str, str]) -> dict[str, Any]:
        """Return the settings among `names` that it gives, after the nominal options' shifts and scales."""
        settings = self.given(names)
        for name in settings.keys() & {"mwebv_scale", "velocity_scale"}:
            settings[name] *= getattr(nominal, name, 1.0)
        if "z_shift" in settings:
            settings["z_shift"] += nominal.z_shift
        return settings


class Measured(NamedTuple):
    variant: Variant
    run: StoredRun


def read_variants(options: Measure) -> list[Variant]:
    """Return the variants of `--systematics` and `--variant`, one for each data set where they ask that."""
    given = [("--variant", Path(), options.variant)]
    if options.systematics:
        path = Path(options.systematics).expanduser()
        if options.systematics == "default":
            path = Path(str(resources.files(__package__).joinpath("default_systematics.toml")))
        given.insert(0, (f"{path.name}, variant", path.parent, _entries(path)))
    variants, names = [], [name.partition("@")[0] for name in options.dataset]
    for source, folder, entries in given:
        for number, entry in enumerate(entries, start=1):
            try:
                variant = _variant(entry, folder, names)
            except SncatError as error:
                raise SncatError(f"{source} {entry.get('name', number)!r}: {error}") from None
            each = [
                replace(variant, name=f"{variant.name} of {name}", datasets=[name])
                for name in variant.datasets or names
            ]
            variants += each if variant.for_each_dataset else [variant]
    if len({variant.name for variant in variants}) < len(variants) or len(variants) > MOST_VARIANTS:
        raise SncatError(f"there may be up to {MOST_VARIANTS} variants, each with a name of its own.")
    return variants


def _entries(path: Path) -> Sequence[dict[str, Any]]:
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise SncatError(f"--systematics: {path} cannot be read as TOML: {error}.") from None
    entries = document.pop("variant", None)
    if document or not (
        isinstance(entries, list) and entries and all(isinstance(one, dict) for one in entries)
    ):
        raise SncatError(f"{path.name} must hold [[variant]] tables, and nothing else.")
    return entries


def _variant(entry: dict[str, Any], folder: Path, datasets: Sequence[str]) -> Variant:
    known = [option.name for option in declared(Variant)]
    for key in entry.keys() - set(known):
        raise SncatError(f"a variant has no setting '{key}'.{suggestion(key, known)}")
    if "name" not in entry or not entry.keys() - {"name", "scale", "datasets", "for_each_dataset"}:
        raise SncatError("a variant needs a name, and something to change.")
    variant = Variant(**entry)
    for name in set(variant.datasets) - set(datasets):
        raise SncatError(f"'{name}' is no --dataset here.{suggestion(name, datasets)}")
    if (variant.datasets or variant.for_each_dataset) and variant.changes_more_than_fits:
        raise SncatError(
            "`datasets` and `for_each_dataset` are for changes of the fits alone. Its other changes would "
            "reach every data set."
        )
    if variant.fitopt:
        variant = replace(variant, fitopt=(str(folder / variant.fitopt[0]), variant.fitopt[1]))
        if variant.snana_shifts().changes_model and not variant.salt_model:
            raise SncatError("its fitopt has a FITMODEL_NAME. Give that model's folder as salt_model.")
    if variant.salt_model and (folder / variant.salt_model).is_dir():
        return replace(variant, salt_model=str(folder / variant.salt_model))
    return variant


def measure_variants(variants: Sequence[Variant], nominal: Steps) -> list[Measured]:
    """Run each variant. It reuses every step of the nominal measurement that it leaves alone."""
    options, measured = nominal.options, []
    users_own = [entry["name"] for entry in options.variant]
    for variant in variants:
        if variant.reclassifies and not nominal.predictions:
            if options.systematics == "default" and variant.name not in users_own:
                continue
            raise SncatError(
                f"the variant '{variant.name}' changes the classifier, and every supernova here is typed."
            )
        name = f"{options.name}.{variant.name}"
        fits = _fits(variant, nominal, name)
        if not (variant.changes_more_than_fits or variant.for_each_dataset) and fits == [
            *nominal.fits.values()
        ]:
            raise SncatError(f"the variant '{variant.name}' changes nothing in its data sets.")
        classifier = variant.given(CLASSIFIER_OPTIONS)
        changed = replace(
            options,
            name=name,
            systematics=None,
            variant=(),
            fits=[str(run.record) for run in fits],
            predictions=_predictions(variant, nominal),
            tuning=str(_tuning(variant, nominal, name).record),
            fix={},
            simulated=Measure.simulated,
            salt_model=Measure.salt_model,  # the fits bring their own
            dust=Measure.dust,
            **variant.on_top_of(options, OF_DISTANCES) | (classifier or UNUSED_CLASSIFIER),
        )
        measured.append(Measured(variant, nominal.run(changed)))
    return measured


def _predictions(variant: Variant, nominal: Steps) -> list[str]:
    """Return the variant's own probabilities, and the nominal ones for the rest unless it trains anew."""
    kept = {} if variant.given(CLASSIFIER_OPTIONS) else dict(nominal.predictions)
    for name in variant.predictions:
        kept.pop(nominal.inputs.find(name, PREDICTIONS).dataset.name, None)
    return [*variant.predictions, *(str(run.record) for run in kept.values())]


def _fits(variant: Variant, nominal: Steps, stem: str) -> list[StoredRun]:
    """Return the fits of each data set. The simulations stay as they are, since they stand for the truth."""
    from sncat.fitting.salt.tables import mean_wavelength

    runs, unused = [], {*variant.zp_offset, *variant.wave_shift}
    fitopt = variant.snana_shifts()
    for dataset, run in nominal.fits.items():
        survey = run.dataset.read(DATASETS, ["survey"])["survey"][0].as_py()
        changes = {OF_FITS[name]: value for name, value in variant.on_top_of(run.options, OF_FITS).items()}
        bands = from_json(run.load("bandpasses.json")) if run.has_file("bandpasses.json") else {}
        for option in ("zp_offset", "wave_shift"):
            shifts, given = dict(getattr(run.options, option, {})), getattr(variant, option)
            for band, curve in bands.items():
                keys = {band, "*", f"{dataset}:{band}", f"{dataset}:*"} & given.keys()
                shift, unused = sum(given[key] for key in sorted(keys)), unused - keys
                shift += fitopt.shift(option, survey, band)
                if option == "zp_offset" and variant.zp_slope:
                    shift += round(variant.zp_slope * (mean_wavelength(curve) - PIVOT) / 1e4, 6)
                if shift:
                    changes[option] = shifts = shifts | {band: shifts.get(band, 0.0) + shift}
        if changes and dataset in (variant.datasets or [dataset]):
            if run.job != "fit salt":
                raise SncatError(
                    f"the variant '{variant.name}' cannot repeat '{run.name}', which is imported."
                )
            run = nominal.run(
                replace(
                    run.options, name=f"{stem}.{dataset}.fits", dataset=str(run.dataset.record), **changes
                )
            )
        runs.append(run)
    if unused:
        raise SncatError(
            f"the variant '{variant.name}' shifts '{min(unused)}', which is no band of these data sets."
        )
    return runs


def _tuning(variant: Variant, nominal: Steps, stem: str) -> StoredRun:
    """Return the corrections. A moved parameter of the population is fixed, and the others fitted again."""
    tuning = nominal.tuning
    if not variant.population:
        return tuning
    fitted = {
        row["parameter"]: row["value"] for row in tuning.read(POPULATIONS).to_pylist() if not row["survey"]
    }
    moved = {name: round(fitted.get(name, 0.0) + shift, 6) for name, shift in variant.population.items()}
    return nominal.run(
        replace(
            tuning.options, name=f"{stem}.tune", start=str(tuning.record), fix={**tuning.options.fix, **moved}
        )
    )
