"""The options of `simulate`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

from sncat.cosmology.models import IA_MAGNITUDE
from sncat.errors import SncatError
from sncat.runs.options import Doc, Options

Pair = tuple[float, float]
Stretch = tuple[float, float, float]

COSMOLOGY = {"omega_m": 0.3, "w": -1.0, "wa": 0.0}
COSMOLOGY_LIMITS = {"omega_m": (0, 2), "omega_de": (-1, 2), "w": (-5, 1), "wa": (-10, 5)}
# The least and greatest value of each member of the options that have several.
LIMITS: dict[str, list[Pair]] = {
    "z_range": [(0.005, 3.9), (0.005, 3.9)],
    "ia_rate": [(0, 1), (-10, 10)],
    "cc_rate": [(0, 1), (-10, 10)],
    "x1": [(-3, 3), (0, 10), (0, 10)],
    "massive_x1": [(-3, 3), (0, 10), (0, 10)],
    "host_rv": [(0.5, 7), (0, 5)],
    "massive_rv": [(0.5, 7), (0, 5)],
    "selection": [(0, 40), (0.01, 10)],
    "colour": [(-0.4, 1), (0, 1)],
}


def _share(text: str) -> Doc:
    return Doc(text, minimum=0, maximum=1)


@dataclass(frozen=True, kw_only=True)
class Simulate(Options):
    """Simulate a survey of Ia and core-collapse supernovae, as a new data set."""

    command = "simulate"
    table = "objects"

    like: Annotated[
        str | None,
        Doc(
            "The data set whose cadence, noise and bands to use. Without it, a built-in survey that needs "
            "no download.",
            metavar="DATASET",
        ),
    ] = None
    matched: Annotated[
        bool,
        Doc(
            "With --like, give each supernova the cadence, host mass and photo-z error of an object at a "
            "similar redshift, and nearly its time of peak."
        ),
    ] = False
    as_observed: Annotated[
        bool,
        Doc(
            "With --like, make each supernova as bright as the object whose cadence it takes, and list faint "
            "points as the data set does. This copies any selection by brightness."
        ),
    ] = False
    count: Annotated[int, Doc("Number of objects to keep, after detection.", minimum=1, maximum=10**8)] = 3000
    seed: Annotated[int, Doc("The same seed gives the same survey.", minimum=0)] = 0
    cosmology: Annotated[
        Mapping[Literal["omega_m", "omega_de", "w", "wa"], float],
        Doc(
            "A parameter of the true cosmology. By default flat, omega_m=0.3, w=-1, wa=0.",
            metavar="NAME=VALUE",
        ),
    ] = field(default_factory=dict)
    z_range: Annotated[
        Pair | None, Doc("True redshifts. By default, as far as the data set reaches.", metavar="LOW,HIGH")
    ] = None
    truth: Annotated[bool, Doc("Store the truth, alpha and beta. Without them it looks like real data.")] = (
        True
    )
    model: Annotated[
        str | None,
        Doc("The Ia model, as for `fit salt`. By default salt2, or hsiao-salt without --like.", keyed=False),
    ] = None
    ia_rate: Annotated[Pair, Doc("Ia for each Mpc^3 and year, RATE (1 + z)^POWER.", metavar="RATE,POWER")] = (
        2.6e-5,
        1.5,
    )
    ia_magnitude: Annotated[
        float, Doc("Peak absolute B magnitude of a Ia with x1 = c = 0.", minimum=-25, maximum=-15)
    ] = IA_MAGNITUDE
    alpha: Annotated[float, Doc("Stretch coefficient.", minimum=-1, maximum=1)] = 0.14
    beta: Annotated[
        float,
        Doc("Colour coefficient; with --host-rv, of the intrinsic colour alone.", minimum=0, maximum=10),
    ] = 3.1
    beta_scatter: Annotated[float, Doc("Scatter of beta between supernovae.", minimum=0, maximum=3)] = 0.0
    x1: Annotated[
        Stretch,
        Doc(
            "The peak of x1's distribution, and its Gaussian width on each side.", metavar="MODE,BELOW,ABOVE"
        ),
    ] = (0.5, 1.2, 0.6)
    colour: Annotated[Pair, Doc("c of a Ia before its host's dust.", metavar="MEAN,SIGMA")] = (-0.07, 0.05)
    host_ebv: Annotated[float, _share("Mean E(B-V) of the hosts' dust, which is exponential.")] = 0.07
    host_rv: Annotated[
        Pair | None,
        Doc("R_V of the Ia's hosts. Without it, their dust acts as colour does.", metavar="MEAN,SIGMA"),
    ] = None
    massive_x1: Annotated[
        Stretch | None, Doc("Another --x1 for hosts above 1e10 solar masses.", metavar="MODE,BELOW,ABOVE")
    ] = None
    massive_ebv: Annotated[float | None, _share("Another --host-ebv for those hosts.")] = None
    massive_rv: Annotated[Pair | None, Doc("Another --host-rv for those hosts.", metavar="MEAN,SIGMA")] = None
    lensing: Annotated[float, _share("Scatter from weak lensing over z, mag. 0.055 is usual.")] = 0.0
    scatter: Annotated[float, _share("Intrinsic scatter of the Ia, the same in every band, mag.")] = 0.1
    colour_scatter: Annotated[
        float,
        Doc("Scatter between bands, in units of the Ia model's colour dispersion.", minimum=0, maximum=5),
    ] = 1.0
    mass_step: Annotated[
        float, Doc("How much brighter Ia are in hosts above 1e10 solar masses, mag.", minimum=-1, maximum=1)
    ] = 0.0
    cc_templates: Annotated[
        Sequence[str],
        Doc(
            "A core-collapse template of sncosmo's, or a family: s11, snana, v19, nugent, analytic, "
            "lookalike, peculiar for 91bg and Iax, or rare for SLSN-I, IIn and TDE. By default s11, or "
            "analytic without --like.",
            metavar="NAME",
        ),
    ] = ()
    cc_rate: Annotated[
        Pair, Doc("Core-collapse rate, as --ia-rate. 0,0 leaves only Ia.", metavar="RATE,POWER")
    ] = (6.8e-5, 3.6)
    cc_offset: Annotated[
        float, Doc("Magnitudes to add to every core-collapse supernova.", minimum=-5, maximum=5)
    ] = 0.0
    variety: Annotated[
        float,
        Doc(
            "Random changes to each supernova's time scale, colours and noise. 1 suits training a model.",
            minimum=0,
            maximum=3,
        ),
    ] = 0.0
    min_snr: Annotated[float, Doc("S/N above which a point is a detection.", minimum=0, maximum=1000)] = 5.0
    min_bands: Annotated[int, Doc("Bands that need a detection. 0 keeps every object.", minimum=0)] = 2
    selection: Annotated[
        Pair | None,
        Doc("Keep a share 1 / (1 + exp((m - MAG) / WIDTH)) of objects that peak at m.", metavar="MAG,WIDTH"),
    ] = None
    redshift_efficiency: Annotated[
        Sequence[Pair],
        Doc("The relative share kept at a redshift; repeat it to give a curve.", metavar="Z,SHARE"),
    ] = ()
    noise: Annotated[bool, Doc("Scatter the fluxes by their errors.")] = True
    vpec_error: Annotated[float, Doc("Scatter of peculiar velocities, km/s.", minimum=0, maximum=2000)] = (
        250.0
    )
    typed_fraction: Annotated[float, _share("Share with a spectroscopic type, mostly the brightest.")] = 0.1
    spec_z_fraction: Annotated[float, _share("Share of the rest with a spectroscopic host redshift.")] = 1.0
    host_z_fraction: Annotated[float, _share("Share with a photometric host redshift.")] = 1.0
    host_z_error: Annotated[float, Doc("Median error of those, over 1 + z.", minimum=1e-4, maximum=1)] = 0.02
    host_z_pull: Annotated[float, Doc("Their true errors over the stated ones.", minimum=0, maximum=10)] = 1.0
    host_z_outliers: Annotated[float, _share("Share of those that belong to an unrelated galaxy.")] = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        # The run's record then states the whole cosmology and the models, not only what the user changed.
        object.__setattr__(self, "cosmology", {**COSMOLOGY, **self.cosmology})
        object.__setattr__(self, "model", self.model or ("salt2" if self.like else "hsiao-salt"))
        object.__setattr__(self, "cc_templates", self.cc_templates or ("s11" if self.like else "analytic",))
        for massive, light in (("massive_x1", "x1"), ("massive_ebv", "host_ebv"), ("massive_rv", "host_rv")):
            if getattr(self, massive) is None:
                object.__setattr__(self, massive, getattr(self, light))

    def check(self) -> None:
        for name, value in self.cosmology.items():
            _check_within(f"--cosmology {name}", value, COSMOLOGY_LIMITS[name])
        for option, given in self.items():
            if option.name in LIMITS and isinstance(given, tuple):
                members = str(option.doc.metavar).split(",")
                for member, value, limits in zip(members, given, LIMITS[option.name], strict=True):
                    _check_within(f"{option.flag}: {member}", value, limits)
        if self.z_range and not self.z_range[1] - self.z_range[0] >= 1e-4:
            raise SncatError("--z-range must rise, as in --z-range 0.02,1.1.")
        if self.ia_rate[0] == self.cc_rate[0] == 0:
            raise SncatError("--ia-rate and --cc-rate are both 0, so nothing explodes.")
        if self.matched and not self.like:
            raise SncatError("--matched needs --like, whose objects it matches.")
        if self.as_observed and not self.like:
            raise SncatError("--as-observed needs --like, whose objects' brightness it copies.")
        if self.massive_rv and not self.host_rv:
            raise SncatError("--massive-rv needs --host-rv, for the other hosts.")
        knots = self.redshift_efficiency
        if (
            len(knots) == 1
            or len(dict(knots)) < len(knots)
            or not all(0 < min(k) <= max(k) < 1e30 for k in knots)
        ):
            raise SncatError(
                "--redshift-efficiency needs two or more different redshifts, with shares above 0."
            )
        if self.like == self.name:
            raise SncatError(
                f"--name {self.name} would replace the data set that --like reads. Choose another."
            )


def _check_within(what: str, value: float, limits: Pair) -> None:
    if not limits[0] <= value <= limits[1]:
        raise SncatError(f"{what} is {value:g}, and must be from {limits[0]:g} to {limits[1]:g}.")
