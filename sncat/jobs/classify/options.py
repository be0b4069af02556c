"""The options of `classify`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal

from sncat.errors import SncatError, suggestion
from sncat.jobs.training.options import TrainingOptions
from sncat.runs.options import Doc

ENSEMBLES = ("ada", "rf", "ext", "gb", "xgb")
PUBLISHED = tuple(
    f"tpot-{features}{redshift}-{score}"
    for features in ("salt2", "newling", "karpenka", "wavelets")
    for redshift in ("", "-z")
    for score in ("auc", "ap")
)
METHOD_NAMES = ("default", *ENSEMBLES, "tpot", *PUBLISHED)


@dataclass(frozen=True, kw_only=True)
class Classify(TrainingOptions):
    """Train a classifier, and give every object not trained on its probability of being a type Ia."""

    command = "classify"
    table = "predictions"

    multiclass: Annotated[
        bool, Doc("Give each class a probability, in `class_probabilities`. p_ia is that of the class Ia.")
    ] = False
    early: Annotated[
        bool, Doc("Also learn from each curve cut short, so that one model is calibrated at every age.")
    ] = False
    host_z: Annotated[
        bool, Doc("Let the classifier know the host's redshift. No outside redshift reaches it otherwise.")
    ] = False
    redshift: Annotated[
        Literal["auto", "host", "spec", "best"],
        Doc("The redshift of --host-z, as in `fit salt`. auto is host, or spec if more objects have it."),
    ] = "auto"
    shapes_only: Annotated[
        bool,
        Doc(
            "With one SALT fit as --features, learn from its shape, colour and residuals, and never from "
            "brightness. p_ia then knows no cosmology, as BEAMS needs."
        ),
    ] = False
    method: Annotated[
        str,
        Doc(
            "default, ada, rf, ext, gb, xgb, tpot for an AutoML search, "
            "or a published pipeline such as tpot-salt2-z-auc."
        ),
    ] = "default"
    param: Annotated[
        Mapping[str, str], Doc("Fix a setting of the method, as in max_depth=4.", metavar="NAME=VALUE")
    ] = field(default_factory=dict)
    search: Annotated[
        Literal["auc", "ap"] | None, Doc("Tune each trial's method for this score, on its training objects.")
    ] = None
    draws: Annotated[int, Doc("Random settings that --search tries.", minimum=1, maximum=10_000)] = 30
    folds: Annotated[int, Doc("Validation folds of --search.", minimum=2, maximum=100)] = 5
    minutes: Annotated[float, Doc("Time for each trial's TPOT search.", minimum=0.05, maximum=10_000)] = 5.0
    calibrate: Annotated[
        bool, Doc("Calibrate p_ia on folds of the training set. The default method always does.")
    ] = False
    self_training: Annotated[
        bool, Doc("Let the default method learn from the features, never the labels, of the other objects.")
    ] = True
    train_redshift: Annotated[
        Literal["host", "true"], Doc("The redshift of the training objects; true needs a simulation.")
    ] = "host"
    estimator: Annotated[
        object, Doc("Any scikit-learn classifier, in place of a method.", python_only=True)
    ] = None

    def check(self) -> None:
        super().check()
        if self.method not in METHOD_NAMES:
            hint = suggestion(self.method, METHOD_NAMES) or f" The methods are {', '.join(METHOD_NAMES)}."
            raise SncatError(f"--method: no method is named '{self.method}'.{hint}")
        if self.estimator is not None:
            is_estimator = hasattr(self.estimator, "fit") and hasattr(self.estimator, "get_params")
            if not is_estimator or isinstance(self.estimator, type):
                raise SncatError("estimator must be a scikit-learn classifier, such as LogisticRegression().")
            if self.method != "default" or self.param:
                raise SncatError("give either an estimator, or a method and its params.")
        if self.multiclass and (self.search or self.method.startswith("tpot")):
            raise SncatError(
                "--search and the tpot methods are tuned for Ia alone. Drop them, or --multiclass."
            )
        if self.early and (self.search or self.calibrate or self.method == "tpot"):
            raise SncatError(
                "the folds of --search, --calibrate and tpot would split the ages of one supernova. "
                "Drop them, or --early. The default method calibrates itself."
            )
        if self.early and self.train_redshift == "true":
            raise SncatError("--early fits its curves at the host's redshift. Drop --train-redshift true.")
        if self.search and self.method not in (*ENSEMBLES, "tpot"):
            raise SncatError(f"--search needs one of --method {', '.join(ENSEMBLES)} or tpot.")
        if not self.search and (self.draws, self.folds) != (Classify.draws, Classify.folds):
            raise SncatError("--draws and --folds belong to a search. Add --search auc, or drop them.")
        if self.method != "tpot" and self.minutes != Classify.minutes:
            raise SncatError("--minutes applies only to --method tpot.")
        if self.method == "tpot" and (self.param or self.calibrate):
            raise SncatError("--method tpot chooses its own pipeline, and takes no --param or --calibrate.")
        if self.redshift != "auto" and not self.host_z:
            raise SncatError("--redshift chooses the redshift of --host-z. Add that, or drop this.")
        if self.shapes_only and (len(self.features) != 1 or self.train_redshift == "true"):
            raise SncatError("--shapes-only takes one run of `fit salt` as --features, at its own redshifts.")
        if self.train_redshift == "true" and not (self.host_z and self.features):
            raise SncatError("--train-redshift true needs --host-z and --features.")
