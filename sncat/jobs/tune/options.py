"""The options of `tune`, and those that `measure` shares with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from sncat.jobs.select.options import CutOptions
from sncat.runs.options import Doc


@dataclass(frozen=True, kw_only=True)
class SampleOptions(CutOptions):
    """Which supernovae count, in the data and in the simulations alike."""

    fix: Annotated[
        Mapping[str, float],
        Doc("Fix a parameter of the Ia population, such as alpha or massive_rv_mean.", metavar="NAME=VALUE"),
    ] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Tune(SampleOptions):
    """Fit simulations to the data, and learn each survey's bias corrections. A step of `measure`."""

    command = "tune"
    table = "populations"

    fits: Annotated[
        Sequence[str], Doc("A data set's SALT fits. Repeat for more.", metavar="RUN", keyed=False)
    ]
    simulated: Annotated[
        Sequence[str],
        Doc(
            "SALT fits of a `simulate --like` one of those data sets. Repeat for more.",
            metavar="RUN",
            keyed=False,
        ),
    ]
    predictions: Annotated[
        Sequence[str],
        Doc(
            "Probabilities for a data set's untyped objects. Without them only typed Ia count.",
            metavar="RUN",
            keyed=False,
        ),
    ] = ()
    contaminants: Annotated[
        Sequence[str],
        Doc(
            "A `classify` run on a simulation like that data set, with its non-Ia.",
            metavar="RUN",
            keyed=False,
        ),
    ] = ()
    start: Annotated[
        str | None, Doc("An earlier `tune` run, whose values begin the search.", metavar="RUN", keyed=False)
    ] = None
