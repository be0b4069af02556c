"""The trials of `photoz`, and the redshifts that they may learn from."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext

import numpy as np
import pyarrow as pa

from sncat.arrays import Bools, Floats, Ints
from sncat.errors import SncatError, suggestion
from sncat.fitting.salt.tables import MAX_REDSHIFT
from sncat.jobs.photoz.features import PeakedCurves, redshift_features
from sncat.jobs.photoz.options import Photoz
from sncat.jobs.photoz.predicting import model_rows, report_scores, write_priors, write_redshifts
from sncat.jobs.training.sample import Objects
from sncat.jobs.training.sources import Sources
from sncat.jobs.training.trials import Learner, Trial, run_trials
from sncat.learning.descriptors import WIDTH_ONLY
from sncat.learning.photoz.baselines import Baseline
from sncat.learning.photoz.h2o_automl import AutoML
from sncat.learning.photoz.h2o_server import h2o_server
from sncat.learning.photoz.networks import Networks
from sncat.learning.photoz.pooling import MIN_POOLED, PooledDensity
from sncat.learning.photoz.redshift_model import RedshiftModel, Regressor
from sncat.learning.photoz.templates import Templates
from sncat.learning.splits import Splits, TrainingSet
from sncat.runs.output import Output
from sncat.schema.photoz import LEADERBOARD

MIN_TRAINING = 20  # training objects
_SPECTRA = "(select object_id, spec_type as type, spec_is_ia as is_ia, z_spec as z from objects)"


def train_and_predict(options: Photoz, sources: Sources, training: TrainingSet, output: Output) -> None:
    features = redshift_features(sources, options)
    objects, by_h2o = features.objects, options.method == "h2o"
    z, is_wanted = known_redshifts(objects, options.types, spectroscopic=training.kind == "spectroscopic")
    _check_enough(int(np.isfinite(z).sum()))
    eligible = objects.eligible(training, ~np.isnan(z))
    check_redshifts(objects, z, eligible)
    splits = Splits(
        training, eligible, repeats=options.trials, seed=options.seed, supernova=objects.supernovae()
    )
    _check_enough(size := len(splits.training(0)))
    if size == is_wanted.sum() and not training.takes_every_label:
        raise SncatError(
            "--train takes every object of these --types. --train kfold:5 predicts each of them, "
            "and --train all makes a model for `sncat predict`."
        )

    # Templates know each redshift's brightness, and so cannot serve --shapes-only.
    is_pooled = sources.is_default and not options.shapes_only and size >= MIN_POOLED
    curves = PeakedCurves(features) if is_pooled else None

    def train(trial: Trial) -> tuple[RedshiftModel, Mapping[str, object]]:
        model = RedshiftModel(
            _regressor(options, features.names, trial.seed),
            pool=PooledDensity(Templates(bands=len(curves.bands), seed=trial.seed)) if curves else None,
            uses_host=options.host_z,
        )
        positions = trial.training
        out_of_fold = model.train(
            features.values[positions], z[positions], curves.read(positions) if curves else None
        )
        if trial.number == 0 and out_of_fold is not None:
            write_priors(output, objects, trial.training, out_of_fold, out_of_fold=True)
        if isinstance(model.regressor, AutoML):
            ranks = [{"trial": trial.number, **row} for row in model.regressor.leaderboard_]
            output.write(LEADERBOARD, pa.Table.from_pylist(ranks))
        return model, {"method": options.method}

    def predict(model: RedshiftModel, positions: Ints) -> Floats:
        return model_rows(model, features.values, curves, positions)

    learner = Learner(train, predict, RedshiftModel.redshifts, threaded=not by_h2o)
    with h2o_server() if by_h2o else nullcontext():
        for trial, rows, *_ in run_trials(output, options, features, splits, learner):
            is_kept = is_wanted[trial.held_out]
            write_redshifts(output, objects, trial.number, trial.held_out[is_kept], rows[is_kept])
            if trial.number == 0:
                write_priors(output, objects, trial.held_out, rows, out_of_fold=False)
    output.report(trained_on=size)
    report_scores(output)
    features.report_gaps(output)
    if options.model_seconds:
        output.report(note="a timed search, which a rerun need not repeat")


def _regressor(options: Photoz, names: list[str], seed: int) -> Regressor:
    if options.method == "h2o":
        return AutoML(models=options.models, model_seconds=options.model_seconds, seed=seed)
    if options.method == "default":
        return Networks(
            width_only=[n for n, name in enumerate(names) if name.startswith(WIDTH_ONLY)], seed=seed
        )
    return Baseline(method=options.method, seed=seed)


def _check_enough(count: int) -> None:
    if count < MIN_TRAINING:
        raise SncatError(
            f"there are {count} objects with a known redshift to train on, and a model needs {MIN_TRAINING}. "
            "Widen --train or --types, or train on a simulation and use `sncat predict`."
        )


def known_redshifts(objects: Objects, types: Sequence[str], *, spectroscopic: bool) -> tuple[Floats, Bools]:
    """Return the redshifts to learn from, NaN for the rest, and which objects may be of these types."""
    source, wanted = _SPECTRA if spectroscopic else "labels", [name.lower() for name in types]
    present = objects.dataset.query(
        f"select distinct type from {source} where type is not null order by type"
    )
    known = ["all", "Ia", *present["type"].to_pylist()]
    for name in types:
        if name.lower() not in map(str.lower, known):
            hint = suggestion(name, known) or f" It has {', '.join(known[2:]) or 'no types'}."
            raise SncatError(f"--types: no object of '{objects.dataset.name}' is of type '{name}'.{hint}")
    rows = objects.dataset.query(
        f"""select object_id, z,
            list_contains($types, 'all') or list_contains($types, lower(type))
            or (list_contains($types, 'ia') and is_ia) as is_wanted
        from {source}""",
        {"types": wanted or ["all"]},
    )
    z, is_wanted = objects.columns(rows).values()
    return np.where((is_wanted == 1) & (z > 0), z, np.nan), is_wanted != 0


def check_redshifts(objects: Objects, z: Floats, eligible: Bools) -> None:
    """Refuse a redshift that must be a mistake, since it would coarsen every object's density."""
    if len(too_high := np.flatnonzero(eligible & (z > MAX_REDSHIFT))):
        raise SncatError(
            f"object '{objects.ids[too_high[0]]}' has a redshift of {z[too_high[0]]:g}, and the limit is "
            f"{MAX_REDSHIFT:g}. Correct it, or leave it out with a condition in --train."
        )
