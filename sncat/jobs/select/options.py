"""The options of `select`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple, get_args

from sncat.errors import SncatError
from sncat.runs.options import Doc, Options

PLAIN_RULES = ("binned", "constant", "spectroscopic", "beams", "perfect", "random")
NUMBERED_RULES = ("purity", "probability")
# The names of the cuts in sql/select/quality_cuts.sql
QualityCut = Literal["x1", "c", "x1_err", "t0_err", "first_phase", "last_phase", "snr", "fit_probability"]
QUALITY_CUTS = get_args(QualityCut)
Mismatch = Literal["z_source", "noise", "z", "x1", "c", "p_ia", "scatter", "outliers", "ultraviolet"]


class Rule(NamedTuple):
    kind: str
    level: float = 0.5

    @classmethod
    def parse(cls, text: str) -> "Rule":
        kind, _, number = text.partition(":")
        if text in PLAIN_RULES:
            return cls(text, 0.0 if text == "beams" else 0.5)
        if kind in NUMBERED_RULES and number.replace(".", "", 1).isdecimal() and float(number) <= 1:
            return cls(kind, float(number))
        raise SncatError(
            f"--rule: '{text}' is not one of {', '.join(PLAIN_RULES)}, purity:P or probability:P, "
            "with P from 0 to 1."
        )

    @property
    def is_optimised(self) -> bool:
        """Whether its thresholds are chosen on a simulation."""
        return self.kind in ("binned", "constant", "purity")

    @property
    def needs_predictions(self) -> bool:
        return self.kind not in ("spectroscopic", "perfect", "random")


@dataclass(frozen=True, kw_only=True)
class CutOptions(Options):
    """Changes to the standard cuts on light-curve fits."""

    drop_cut: Annotated[Sequence[QualityCut], Doc("Leave out one standard cut. Repeat for more.")] = ()
    change_cut: Annotated[
        Mapping[QualityCut, str],
        Doc("Replace one standard cut, as in 'c=abs(c) < 0.2'. Repeat for more.", metavar="NAME=SQL"),
    ] = field(default_factory=dict)
    cut: Annotated[
        Sequence[str],
        Doc(
            "Keep objects that meet this condition on salt_fits and objects. Repeat for more.", metavar="SQL"
        ),
    ] = ()

    @property
    def conditions(self) -> list[str]:
        """All of the user's SQL."""
        return list(dict.fromkeys([*self.change_cut.values(), *self.cut]))

    def check(self) -> None:
        for name in self.change_cut.keys() & set(self.drop_cut):
            raise SncatError(f"the cut {name} is given to both --drop-cut and --change-cut.")


@dataclass(frozen=True, kw_only=True)
class Select(CutOptions):
    """Choose the supernovae for a Hubble diagram, and standardise their distances."""

    command = "select"
    table = "thresholds"

    fits: Annotated[str, Doc("The SALT fits that give the distances.", metavar="RUN")]
    predictions: Annotated[str | None, Doc("The probabilities of being a Ia.", metavar="RUN")] = None
    rule: Annotated[
        str | None,
        Doc(
            "The least mean squared error in each redshift bin (binned) or over all (constant); purity:P; "
            "probability:P; spectroscopic; beams, which weights and never discards; or the references "
            "perfect and random. By default the calibration's rule, or binned."
        ),
    ] = None
    calibration: Annotated[
        str | None,
        Doc(
            "A selection on a simulation. This one becomes a measurement: it takes thresholds and bias "
            "corrections from there, and reads no truth of its own.",
            metavar="RUN",
        ),
    ] = None
    quality: Annotated[
        Literal["standard", "none"] | None,
        Doc("Cuts on the light-curve fit. By default none in a forecast, and standard in a measurement."),
    ] = None
    in_sample: Annotated[
        bool, Doc("Choose thresholds on the objects that they are judged on, as the paper does.")
    ] = False
    folds: Annotated[int, Doc("Folds to cross-fit the thresholds over.", minimum=2, maximum=20)] = 5
    alpha: Annotated[
        float | None,
        Doc(
            "Fix alpha. A forecast takes the simulation's, and a measurement fits it.", minimum=-1, maximum=1
        ),
    ] = None
    beta: Annotated[float | None, Doc("Fix beta, likewise.", minimum=0, maximum=10)] = None
    bin_width: Annotated[
        float, Doc("Width of the redshift bins. A calibration brings its own.", minimum=0.005, maximum=5)
    ] = 0.1
    trial: Annotated[
        int | None,
        Doc("In a measurement, use this trial's p_ia where there is one, not the mean of all.", minimum=0),
    ] = None
    calibrating: Annotated[
        bool,
        Doc("Store the calibration's simulation as if it were data, to see where corrections come from."),
    ] = False
    accept_mismatch: Annotated[
        Sequence[Mismatch], Doc("Go on although the calibration differs in this. Results then say so.")
    ] = ()

    def check(self) -> None:
        if self.quality == "none" and (self.drop_cut or self.change_cut):
            raise SncatError("--drop-cut and --change-cut alter the standard cuts. Give --quality standard.")
        super().check()
        rule = Rule.parse(self.rule) if self.rule is not None else None
        if rule and rule.needs_predictions and not self.predictions:
            raise SncatError(f"--rule {self.rule} needs --predictions.")
        if not (rule or self.predictions or self.calibration):
            raise SncatError("give --predictions, or --rule spectroscopic.")
        if not self.calibration and (self.calibrating or self.rule == "beams"):
            flag = "--calibrating" if self.calibrating else "--rule beams"
            raise SncatError(f"{flag} needs --calibration, a selection on a simulation.")
        if self.accept_mismatch and (self.calibrating or not self.calibration):
            raise SncatError("--accept-mismatch is for data that are measured with a --calibration.")
        if self.calibration and self.in_sample:
            raise SncatError("--in-sample is for a forecast. With --calibration, thresholds come from there.")
        if self.calibration == self.name:
            raise SncatError(f"--name {self.name} would replace its own calibration. Choose another.")
