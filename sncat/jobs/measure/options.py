"""The options of `measure`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from sncat.errors import SncatError
from sncat.jobs.select.options import Rule
from sncat.jobs.tune.options import SampleOptions
from sncat.runs.options import Doc

Pair = tuple[float, float]
Mismatch = Literal["z", "x1", "c", "noise", "p_ia", "scatter", "outliers"]


@dataclass(frozen=True, kw_only=True)
class Measure(SampleOptions):
    """Take data sets to bias-corrected distances, with simulations that are fitted to them."""

    command = "measure"
    table = "thresholds"

    dataset: Annotated[Sequence[str], Doc("A survey's data set. Repeat for more.")]
    redshift: Annotated[
        Literal["best", "spec", "host", "free"],
        Doc(
            "A spectrum's (spec), the host's photo-z (host), the better of those two (best), or the light "
            "curve's own (free)."
        ),
    ] = "best"
    salt_model: Annotated[str, Doc("The SALT model, as `fit salt --model` names it.", keyed=False)] = "salt2"
    wave_range: Annotated[
        Pair | None,
        Doc(
            "Rest-frame wavelengths of the bands to fit, in Angstrom. By default 3500,7000, or all bands "
            "with --redshift free.",
            metavar="FROM,TO",
        ),
    ] = None
    phase_range: Annotated[
        Pair | None,
        Doc("Rest-frame days to fit. By default -15,45, or all with --redshift free.", metavar="FROM,TO"),
    ] = None
    dust: Annotated[Literal["f99", "ccm89", "od94"], Doc("The law of Milky Way dust.")] = "f99"
    rule: Annotated[
        str,
        Doc(
            "What to do about contaminants: weigh them (beams), cut them at the paper's thresholds (binned) "
            "or at one (probability:P), or use only typed Ia (spectroscopic)."
        ),
    ] = "beams"
    cc_templates: Annotated[
        Sequence[str],
        Doc(
            "The contaminants to simulate, as for `simulate`. By default 18 of the v19 templates, analytic "
            "and peculiar; with hsiao-salt, only those that need no download.",
            metavar="NAME",
        ),
    ] = ()
    classifier: Annotated[
        Literal["xgb", "default", "rf", "ext", "gb", "ada"], Doc("The classifier's --method.")
    ] = "xgb"
    simulated: Annotated[
        float, Doc("Simulated Ia, after weighting, for each observed one.", minimum=1, maximum=1000)
    ] = 10.0
    seed: Annotated[int, Doc("Seed for the simulations and the classifier.", minimum=0, maximum=10**9)] = 0
    fits: Annotated[
        Sequence[str], Doc("Your own SALT fits of a data set, in place of that step's.", metavar="RUN")
    ] = ()
    predictions: Annotated[
        Sequence[str], Doc("Your own probabilities for a data set, in place of that step's.", metavar="RUN")
    ] = ()
    tuning: Annotated[
        str | None, Doc("Take the corrections of this `tune` run, and simulate nothing.", metavar="RUN")
    ] = None
    systematics: Annotated[
        str | None,
        Doc(
            "A TOML file of variants, or default. Their shifts go into the covariance.",
            metavar="FILE",
            keyed=False,
        ),
    ] = None
    variant: Annotated[
        Sequence[dict[str, Any]],
        Doc(
            "One more variant, as in '{name = \"dust\", mwebv_scale = 1.05}'. Repeat for more.",
            metavar="TABLE",
            keyed=False,
        ),
    ] = ()
    z_shift: Annotated[float, Doc("Add this to every redshift.", minimum=-0.05, maximum=0.05)] = 0.0
    velocity_scale: Annotated[
        float, Doc("Multiply the known peculiar velocities by this.", minimum=0, maximum=3)
    ] = 1.0
    mass_split: Annotated[
        float, Doc("log10 of the mass above which a host is massive.", minimum=7, maximum=13)
    ] = 10.0
    accept_mismatch: Annotated[
        Sequence[Mismatch], Doc("Go on although the simulation differs in this. Results then say so.")
    ] = ()

    def check(self) -> None:
        super().check()
        if not self.dataset:
            raise SncatError("give at least one --dataset.")
        if len({name.partition("@")[0] for name in self.dataset}) < len(self.dataset):
            raise SncatError("--dataset names the same data set twice.")
        if Rule.parse(self.rule).kind not in ("beams", "binned", "probability", "spectroscopic"):
            raise SncatError(
                f"--rule {self.rule} is for `select`. Use beams, binned, probability:P or spectroscopic."
            )
        if self.rule == "spectroscopic" and (
            self.predictions or self.cc_templates or self.classifier != "xgb"
        ):
            raise SncatError("--rule spectroscopic uses no classifier. Drop the options that set one.")
        if self.tuning and (self.fix or self.simulated != Measure.simulated):
            raise SncatError("--tuning brings its own population. Drop --fix and --simulated.")
        for name in ("z_shift", "velocity_scale", "mass_split"):
            if getattr(self, name) != getattr(Measure, name) and not self.tuning:
                raise SncatError(
                    f"--{name.replace('_', '-')} changes the distances under corrections that are already "
                    "made. Give it with --tuning, or in a --variant."
                )
