"""The options of `predict`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from sncat.errors import SncatError
from sncat.runs.options import Doc, Options


@dataclass(frozen=True, kw_only=True)
class Predict(Options):
    """Apply a stored model to another data set, running or reusing the fits that it needs."""

    command = "predict"
    table = "predictions"

    using: Annotated[str, Doc("The run that trained the model.", metavar="RUN", keyed=False)]
    dataset: Annotated[str, Doc("The data set to apply it to.")]
    days: Annotated[
        float | None,
        Doc(
            "Use only the points up to this many days after an object's first with S/N > 5.",
            minimum=0,
            maximum=10_000,
        ),
    ] = None
    allow_unlike: Annotated[
        bool, Doc("Apply the model even to a data set whose depth, cadence or redshifts are unlike its own.")
    ] = False
    trial: Annotated[int, Doc("The trial whose model to use.", minimum=0)] = 0
    features: Annotated[
        Sequence[str],
        Doc(
            "Use these fits of the data set, whose settings must be the model's own.",
            metavar="RUN",
            keyed=False,
        ),
    ] = ()
    trust: Annotated[
        Sequence[str], Doc("Allow the stored model to hold this Python type.", metavar="TYPE", keyed=False)
    ] = ()

    def check(self) -> None:
        if self.features and self.days is not None:
            raise SncatError("--features names fits of whole curves, and --days needs its own. Drop one.")
