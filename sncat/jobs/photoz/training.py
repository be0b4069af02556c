"""The trials of `photoz`, and the redshifts that they may learn from."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sncat.arrays import Bools, Floats, Ints
from sncat.curves import Curves, joined
from sncat.errors import SncatError, suggestion
from sncat.fitting.salt.tables import MAX_REDSHIFT
from sncat.jobs.photoz.features import PeakedCurves, redshift_features
from sncat.jobs.photoz.options import Photoz
from sncat.jobs.photoz.predicting import model_rows, report_scores, write_priors, write_redshifts
from sncat.jobs.training.sample import Objects
from sncat.jobs.training.sources import Sources
from sncat.jobs.training.trials import Learner, Trial, run_trials
from sncat.learning.descriptors import WIDTH_ONLY
from sncat.learning.examples import Names
from sncat.learning.photoz.baselines import Baseline
from sncat.learning.photoz.h2o_automl import AutoML
from sncat.learning.photoz.h2o_server import h2o_server
from sncat.learning.photoz.networks import Networks
from sncat.learning.photoz.pooling import MIN_POOLED, PooledDensity
from sncat.learning.photoz.redshift_model import HOST_FEATURES, RedshiftModel, Regressor
from sncat.learning.photoz.templates import Templates
from sncat.learning.splits import Splits, TrainingSet
from sncat.runs.output import Output
from sncat.schema.photoz import LEADERBOARD

MIN_TRAINING = 20  # training objects
INDICATORS = ("peak_magnitude", "scan_mb", "scan_z_mean")  # the features that follow the distance
_SPECTRA = "(select object_id, spec_type as type, spec_is_ia as is_ia, z_spec as z from objects)"


class Teachers(NamedTuple):
    """Objects of known redshift. `curves` are None where the networks answer alone."""

    features: Floats
    z: Floats
    types: Names
    curves: Curves | None


def train_and_predict(
    options: Photoz, sources: Sources, simulated: Sources | None, training: TrainingSet, output: Output
) -> None:
    features = redshift_features(sources, options)
    objects, by_h2o = features.objects, options.method == "h2o"
    if not simulated:
        check_types(objects, options.types, spectroscopic=training.kind == "spectroscopic")
    z, types, is_wanted = known_redshifts(
        objects, options.types, spectroscopic=training.kind == "spectroscopic"
    )
    # Templates know each redshift's brightness, and so cannot serve --shapes-only.
    may_pool = sources.is_default and not options.shapes_only
    extra = _simulated(simulated, options, features.names, with_curves=may_pool) if simulated else None
    extra_count = len(extra.z) if extra else 0
    _check_enough(int(np.isfinite(z).sum()) + extra_count)
    eligible = objects.eligible(training, ~np.isnan(z))
    check_redshifts(objects, z, eligible & (training.kind != "none"))
    splits = Splits(
        training, eligible, repeats=options.trials, seed=options.seed, supernova=objects.supernovae()
    )
    _check_enough((size := len(splits.training(0))) + extra_count)
    if 0 < size == is_wanted.sum() and not training.takes_every_label:
        raise SncatError(
            "--train takes every object of these --types. --train kfold:5 predicts each of them, "
            "and --train all makes a model for `sncat predict`."
        )

    curves = PeakedCurves(features) if may_pool and size + extra_count >= MIN_POOLED else None

    def train(trial: Trial) -> tuple[RedshiftModel, Mapping[str, object]]:
        model = RedshiftModel(
            _regressor(options, features.names, trial.seed),
            pool=PooledDensity(Templates(bands=len(curves.bands), seed=trial.seed)) if curves else None,
            uses_host=options.host_z,
            indicators=[place for place, name in enumerate(features.names) if name in INDICATORS],
        )
        own, parts = trial.training, [extra] if extra else []
        if len(own):
            parts.insert(
                0, Teachers(features.values[own], z[own], types[own], curves.read(own) if curves else None)
            )
        values, redshifts, names, pieces = zip(*parts, strict=True)
        out_of_fold = model.train(
            np.vstack(values), np.hstack(redshifts), joined(pieces) if curves else None, np.hstack(names)
        )
        if trial.number == 0 and out_of_fold is not None and len(own):
            write_priors(output, objects, own, out_of_fold[: len(own)], out_of_fold=True)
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
    output.report(trained_on=size, simulated=extra_count or None)
    report_scores(output)
    features.report_gaps(output)
    if options.model_seconds:
        output.report(note="a timed search, which a rerun need not repeat")


def _simulated(sources: Sources, options: Photoz, names: list[str], *, with_curves: bool) -> Teachers:
    """Return the simulation's objects of the wanted types. No model learns from a host, so they have none."""
    features = redshift_features(sources, options)
    check_types(features.objects, options.types, spectroscopic=False)
    z, types, _ = known_redshifts(features.objects, options.types, spectroscopic=False)
    check_redshifts(features.objects, z, ~np.isnan(z))
    _check_enough(len(positions := np.flatnonzero(~np.isnan(z))))
    values = features.in_order([name for name in names if name not in HOST_FEATURES])[positions]
    values = np.pad(values, ((0, 0), (0, len(names) - values.shape[1])), constant_values=np.nan)
    return Teachers(
        values,
        z[positions],
        types[positions],
        PeakedCurves(features).read(positions) if with_curves else None,
    )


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
            "Widen --train or --types, or use --train simulation."
        )


def check_types(objects: Objects, types: Sequence[str], *, spectroscopic: bool) -> None:
    """Refuse a type that no object has."""
    source = _SPECTRA if spectroscopic else "labels"
    present = objects.dataset.query(
        f"select distinct type from {source} where type is not null order by type"
    )
    known = ["all", "Ia", *present["type"].to_pylist()]
    for name in types:
        if name.lower() not in map(str.lower, known):
            hint = suggestion(name, known) or f" It has {', '.join(known[2:]) or 'no types'}."
            raise SncatError(f"--types: no object of '{objects.dataset.name}' is of type '{name}'.{hint}")


def known_redshifts(
    objects: Objects, types: Sequence[str], *, spectroscopic: bool
) -> tuple[Floats, Names, Bools]:
    """Return the redshifts to learn from, NaN for the rest; the types; and who may be of `types`."""
    source, wanted = _SPECTRA if spectroscopic else "labels", [name.lower() for name in types]
    rows = objects.dataset.query(
        f"""select object_id, if(is_ia, 'Ia', coalesce(type, '')) as name, z,
            list_contains($types, 'all') or list_contains($types, lower(type))
            or (list_contains($types, 'ia') and is_ia) as is_wanted
        from {source}""",
        {"types": wanted or ["all"]},
    )
    z, is_wanted = objects.columns(rows.drop_columns("name")).values()
    names = rows["name"].to_numpy().astype(str)[np.argsort(objects.positions(rows))]
    return np.where((is_wanted == 1) & (z > 0), z, np.nan), names, is_wanted != 0


def check_redshifts(objects: Objects, z: Floats, eligible: Bools) -> None:
    """Refuse a redshift that must be a mistake, since it would coarsen every object's density."""
    if len(too_high := np.flatnonzero(eligible & (z > MAX_REDSHIFT))):
        raise SncatError(
            f"object '{objects.ids[too_high[0]]}' has a redshift of {z[too_high[0]]:g}, and the limit is "
            f"{MAX_REDSHIFT:g}. Correct it, or leave it out with a condition in --train."
        )
