"""The options that every job which trains a model shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from sncat.errors import SncatError
from sncat.jobs.fit.options import BadPointOptions
from sncat.runs.options import Doc


@dataclass(frozen=True, kw_only=True)
class TrainingOptions(BadPointOptions):
    """What to learn from, and how to split it."""

    dataset: Annotated[
        str | None, Doc("The data set. Without --features, the default features are fitted or reused.")
    ] = None
    features: Annotated[
        Sequence[str],
        Doc("A run of `sncat fit` to take features from. Repeat it for more.", metavar="RUN", keyed=False),
    ] = ()
    salt_model: Annotated[
        str | None, Doc("The SALT model of the default features, as `fit salt --model` names it.")
    ] = None
    train: Annotated[
        str,
        Doc(
            "The training set: random:N, random:FRACTION, kfold:K, spectroscopic, SQL on `objects`, "
            "or all: every labelled object, for `sncat predict`. simulation needs no labels, and "
            "simulation+kfold:5 and the like use both."
        ),
    ] = "kfold:5"
    simulation: Annotated[
        str | None,
        Doc(
            "A simulated data set for --train simulation. By default one is made like the data.",
            metavar="DATASET",
            keyed=False,
        ),
    ] = None
    simulated_objects: Annotated[
        int, Doc("Objects that --train simulation makes.", minimum=200, maximum=1_000_000)
    ] = 10_000
    trials: Annotated[
        int,
        Doc("Times to repeat the split. Each repeat of kfold:K is K trials.", minimum=1, maximum=1_000_000),
    ] = 1
    seed: Annotated[int, Doc("Seed for the splits and the models.", minimum=0)] = 0
    keep_models: Annotated[
        int, Doc("Store the model and the feature importances of this many first trials.", minimum=0)
    ] = 5

    def check(self) -> None:
        is_resized = self.simulated_objects != TrainingOptions.simulated_objects
        if (self.simulation or is_resized) and not self.train.strip().lower().startswith("simulation"):
            raise SncatError("--simulation and --simulated-objects need --train simulation.")
        if self.simulation and is_resized:
            raise SncatError("--simulated-objects sizes a new simulation. Drop it, or --simulation.")
        if not (self.dataset or self.features):
            raise SncatError("give --dataset for the default features, or name a fit with --features.")
        if self.features and self.salt_model:
            raise SncatError("--salt-model applies only to the default features. Drop it, or --features.")
        if self.features and not self.reject_bad_points:
            raise SncatError("--no-reject-bad-points cannot change the fits of --features. Give it to them.")
        if len(set(self.features)) < len(self.features):
            raise SncatError("--features names the same run twice.")
