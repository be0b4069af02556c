"""Which objects each trial trains on. No split looks at the value of a label."""

import re
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from sncat.arrays import Bools, Ints
from sncat.errors import SncatError

FORMS = (
    "random:1100, random:0.5, kfold:5, all, spectroscopic, a SQL condition such as 'z_host < 0.5', "
    "simulation, or simulation+ and one of the others"
)


@dataclass(frozen=True, kw_only=True)
class TrainingSet:
    """A parsed --train. `size` is a count, a fraction or a number of folds; `condition` is SQL.

    `kind` says which of the data set's own objects train, and `simulated` whether a simulation's do too.
    """

    kind: Literal["count", "fraction", "kfold", "all", "spectroscopic", "condition", "none"]
    simulated: bool = False
    size: float = 0
    condition: str = ""

    @property
    def takes_every_label(self) -> bool:
        """Whether the model is a final one, for `predict`, which need leave no object to score."""
        return self.kind in ("all", "spectroscopic")


def parse_training_set(text: str) -> TrainingSet:
    """Return what a --train value means. Anything that is no named form is taken as SQL."""
    text = text.strip()
    if text.lower() == "simulation":
        return TrainingSet(kind="none", simulated=True)
    if found := re.fullmatch(r"simulation\s*\+(?!\s*simulation\b)(.*)", text, re.IGNORECASE | re.DOTALL):
        return replace(parse_training_set(found[1]), simulated=True)
    if text.lower() == "all":
        return TrainingSet(kind="all")
    if text.lower() == "spectroscopic":
        return TrainingSet(kind="spectroscopic")
    if found := re.fullmatch(r"(?:random:|fraction:)?(0?\.[0-9]*[1-9][0-9]*)", text, re.IGNORECASE):
        return TrainingSet(kind="fraction", size=float(found[1]))
    if found := re.fullmatch(r"random:0*([1-9][0-9]{0,11})", text, re.IGNORECASE):
        return TrainingSet(kind="count", size=int(found[1]))
    if found := re.fullmatch(r"kfold:([0-9]{1,6})", text, re.IGNORECASE):
        if int(found[1]) < 2:
            raise SncatError(f"--train {text} needs at least 2 folds.")
        return TrainingSet(kind="kfold", size=int(found[1]))
    if re.fullmatch(
        r"(\w+:(?!:).*|[-+0-9.]*|random|kfold|sim|simulat\w*\b.*)", text, re.IGNORECASE | re.DOTALL
    ):
        raise SncatError(f"--train is {text!r}. It takes {FORMS}.")
    return TrainingSet(kind="condition", condition=text)


def trial_seed(seed: int, trial: int) -> int:
    """Return the seed of one trial's model, which is independent of its split."""
    return int(np.random.SeedSequence([seed, trial, 1]).generate_state(1)[0] >> 1)


class Splits:
    """The training objects of every trial, drawn on demand from the `eligible` ones.

    A split depends only on the seed, the trial and who is eligible, so methods can be compared on the
    same splits. With K folds each repeat is K trials, which hold every eligible object out once.
    Objects with one number in `supernova` are twins, and are never on both sides of a split.
    """

    def __init__(
        self,
        training: TrainingSet,
        eligible: Bools,
        *,
        repeats: int,
        seed: int,
        supernova: Ints | None = None,
    ) -> None:
        self._kind, self._seed = training.kind, seed
        self._supernova = np.arange(len(eligible)) if supernova is None else supernova
        self._pool = np.flatnonzero(eligible & (training.kind != "none"))
        _, self._group, self._sizes = np.unique(
            self._supernova[self._pool], return_inverse=True, return_counts=True
        )
        self._folds = int(training.size) if training.kind == "kfold" else 1
        self._count = len(self._pool)
        self.trials = repeats * self._folds
        self.twins = len(eligible) - len(np.unique(self._supernova))
        if training.kind in ("count", "fraction"):
            self._count = round(training.size * (len(self._pool) if training.kind == "fraction" else 1))
        if training.kind == "none":
            return
        if max(self._count, self._folds) > len(self._pool):
            raise SncatError(
                f"--train needs {max(self._count, self._folds):,} labelled objects, and there are "
                f"{len(self._pool):,}. Ask for fewer, as in --train random:0.5."
            )
        if self._folds > len(self._sizes):
            raise SncatError(
                f"--train needs {self._folds:,} labelled supernovae, and the {len(self._pool):,} labelled "
                f"objects are only {len(self._sizes):,}: the others share their positions and times, or "
                "their measurements."
            )
        if self._folds == 1 and not training.takes_every_label and not len(self.held_out(self.training(0))):
            raise SncatError(
                f"--train takes every object{' or a twin of it' * bool(self.twins)}, which leaves none to "
                "predict. --train kfold:5 gives each a held-out prediction, and --train all makes a model "
                "for `sncat predict`."
            )

    def training(self, trial: int) -> Ints:
        """Return the rising positions of the trial's training objects."""
        repeat, fold = divmod(trial, self._folds)
        random, groups = np.random.default_rng([self._seed, repeat]), len(self._sizes)
        if self._kind == "kfold":
            return self._pool[(random.permutation(groups) % self._folds != fold)[self._group]]
        drawn = random.choice(groups, min(self._count, groups), replace=False)
        # Whole supernovae are taken until the count is reached, so the last one's twins may exceed it.
        taken = drawn[np.cumsum(self._sizes[drawn]) - self._sizes[drawn] < self._count]
        return self._pool[np.isin(self._group, taken)]

    def held_out(self, training: Ints) -> Ints:
        """Return the rising positions of the objects that are neither these nor their twins."""
        return np.flatnonzero(~np.isin(self._supernova, self._supernova[training]))
