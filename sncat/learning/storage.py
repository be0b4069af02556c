"""Trained models as data: a zip of `model.json` and the files that it names.

`model.json` is {"format": 1, "model": VALUE}. A value is a JSON scalar, a list of values, or one of

    {"kind": KIND, FIELD: VALUE, ...}   one of sncat's models, or a part of one
    {"array": FILE}                     a NumPy .npy file
    {"bytes": FILE}                     such as XGBoost's own JSON model
    {"skops": FILE}                     a scikit-learn estimator, which loads only if its types are trusted
"""

import io
import json
import zipfile
from collections.abc import Collection, Mapping
from pkgutil import resolve_name
from typing import Any

import numpy as np

from sncat.errors import SncatError

FORMAT = 1
# Each kind's class in `sncat.learning`, and the attributes that it needs to predict. The kinds and the
# attributes, less a final underscore, are the format: to change one, raise FORMAT and migrate.
KINDS = {
    "scaler": ("network:FeatureScaler", "centre_ scale_ flagged_"),
    "trees": ("boosting:BoostedTrees", "base_score_ model_"),
    "blend": ("blend:Blend", "scaler_ sizes_ members_ weights_"),
    "class_trees": ("boosting:ClassTrees", "classes_ model_"),
    "discriminant": ("discriminant:Discriminant", "projection_ means_ precisions_ log_shares_"),
    "class_blend": ("class_blend:ClassBlend", "scaler_ sizes_ members_ log_shares_ weights_ offsets_"),
    "all_classes": ("all_classes:AllClasses", "model classes is_learnt prior doubt"),
    "class_templates": ("class_templates:ClassTemplates", "classes span mixtures"),
    "with_curves": ("with_curves:WithCurves", "model bands has_statistics templates"),
    "redshift_model": (
        "photoz.redshift_model:RedshiftModel",
        "regressor pool uses_host edges_ training_range_ prior_",
    ),
    "training_range": ("photoz.redshift_model:TrainingRange", "indicators redshifts_ width_ minima_ maxima_"),
    "networks": (
        "photoz.networks:Networks",
        "width_only edges_ target_edges_ scaler_ sizes_ weights_ width_scaler_ slopes_",
    ),
    "templates": (
        "photoz.templates:Templates",
        "bands edges_ nodes_ luminosity_ surfaces_ scatters_ log_priors_",
    ),
    "pool": ("photoz.pooling:PooledDensity", "templates edges_ log_prior_ scaler_ slopes_ pulls_"),
    "baseline": ("photoz.baselines:Baseline", "pipeline_"),
    "h2o": ("photoz.h2o_automl:AutoML", "edges_ stacks_ files_"),
}
H2O_TYPE = "sncat.learning.photoz.h2o_automl.AutoML"  # what --trust calls H2O's files, which Java loads

# What format 1 calls the classes and attributes in the skops files of sncat 0.1.
RELEASED_KINDS = {
    "sncat.learning.scaling.Squash": "scaler",
    "sncat.learning.boosting.BoostedTrees": "trees",
    "sncat.learning.blend.Blend": "blend",
    "sncat.learning.photoz.model.RedshiftModel": "redshift_model",
    "sncat.learning.photoz.reach.Reach": "training_range",
    "sncat.learning.photoz.ensemble.Ensemble": "networks",
    "sncat.learning.photoz.templates.model.Templates": "templates",
    "sncat.learning.photoz.pool.Pool": "pool",
    "sncat.learning.photoz.baselines.Baseline": "baseline",
    "sncat.learning.photoz.h2o_automl.AutoML": "h2o",
}
RELEASED_FIELDS = {
    "squash_": "scaler",
    "width_squash_": "width_scaler",
    "reach_": "training_range",
    "least_": "minima",
    "greatest_": "maxima",
}

# Beyond the estimators that skops trusts by itself. Each is named in full, since a module's name
# also reaches everything that the module imports.
TRUSTED = frozenset(
    {
        "numpy.dtype",
        "sklearn.calibration._CalibratedClassifier",
        "sklearn.calibration._SigmoidCalibration",
        "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
        "sklearn.feature_selection._univariate_selection.f_classif",
        "sklearn.metrics._dist_metrics.EuclideanDistance64",
        "sklearn.metrics._dist_metrics.ManhattanDistance64",
        "sklearn.neighbors._kd_tree.KDTree",
        "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
        "sklearn.tree._tree.Tree",
        "sncat.learning.boosting.BoostedTrees",
        "sncat.learning.boosting.ClassTrees",
        "sncat.learning.transformers.Stacking",
        "sncat.learning.transformers.ZeroCount",
        "tpot.builtin_modules.column_one_hot_encoder.ColumnOneHotEncoder",
        "tpot.builtin_modules.column_one_hot_encoder.ColumnOrdinalEncoder",
        "tpot.builtin_modules.estimatortransformer.EstimatorTransformer",
        "tpot.builtin_modules.passthrough.Passthrough",
        "tpot.builtin_modules.passthrough.SkipTransformer",
        "tpot.builtin_modules.zero_count.ZeroCount",
        "xgboost.core.Booster",
        "xgboost.sklearn.XGBClassifier",
        "xgboost.sklearn.XGBRegressor",
    }
)


def dump_model(model: object) -> bytes:
    """Return a fitted model as a file's content."""
    kinds = {f"sncat.learning.{path}": kind for kind, (path, _) in KINDS.items()}
    files: dict[str, bytes] = {}

    def as_file(form: str, suffix: str, content: bytes) -> dict[str, str]:
        files[name := f"{len(files)}.{suffix}"] = content
        return {form: name}

    def encode(value: Any) -> Any:
        if value is None or isinstance(value, int | float | str):
            return value
        if isinstance(value, list | tuple):
            return [encode(item) for item in value]
        if isinstance(value, bytes):
            return as_file("bytes", "bin", value)
        if isinstance(value, np.ndarray):
            np.save(buffer := io.BytesIO(), value, allow_pickle=False)
            return as_file("array", "npy", buffer.getvalue())
        if kind := kinds.get(f"{type(value).__module__}:{type(value).__qualname__}"):
            names = KINDS[kind][1].split()
            return {"kind": kind} | {name.removesuffix("_"): encode(getattr(value, name)) for name in names}
        import skops.io

        return as_file("skops", "skops", skops.io.dumps(value))

    description = json.dumps({"format": FORMAT, "model": encode(model)})
    return _zipped(files | {"model.json": description.encode()})


def load_model(stored: bytes, trust: Collection[str] = ()) -> Any:
    """Return a model that is ready to predict. `trust` names further types that it may hold."""
    try:
        with zipfile.ZipFile(io.BytesIO(stored)) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        description = json.loads(files["model.json"]) if "model.json" in files else _migrate(files)
        if description["format"] != FORMAT:
            raise SncatError(
                f"the stored model has format {description['format']}, and this sncat reads {FORMAT}. "
                "Upgrade sncat."
            )
        return _decode(description["model"], files, trust)
    except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise SncatError(f"the stored model cannot be read ({error!r}). Train it again.") from error


def _decode(value: Any, files: Mapping[str, bytes], trust: Collection[str]) -> Any:
    match value:
        case [*items]:
            return [_decode(item, files, trust) for item in items]
        case {"kind": kind}:
            _check_trusted([H2O_TYPE] if kind == "h2o" else [], trust)
            path, names = KINDS[kind]
            model = object.__new__(resolve_name(f"sncat.learning.{path}"))
            for name in names.split():
                key = name.removesuffix("_")
                if key in value or not hasattr(model, name):  # a later attribute has a default on the class
                    setattr(model, name, _decode(value[key], files, trust))
            return model
        case {"array": name}:
            return np.load(io.BytesIO(files[name]), allow_pickle=False)
        case {"bytes": name}:
            return files[name]
        case {"skops": name}:
            return _load_estimator(files[name], trust)
    return value


def _load_estimator(stored: bytes, trust: Collection[str]) -> Any:
    import skops.io

    from sncat.learning.automl import import_tpot

    needed = skops.io.get_untrusted_types(data=stored)
    _check_trusted(needed, trust)
    if any(name.startswith("tpot.") for name in needed):
        import_tpot()
    return skops.io.loads(stored, trusted=needed)


def _check_trusted(types: Collection[str], trust: Collection[str]) -> None:
    if unknown := [name for name in types if name not in TRUSTED and name not in trust]:
        flags = " ".join(f"--trust {name}" for name in unknown)
        raise SncatError(
            f"the stored model holds types that could run any code. If you know them to be safe, add {flags}."
        )


def _migrate(files: dict[str, bytes]) -> dict[str, Any]:
    """Return format 1's `model.json` for a skops file of sncat 0.1, read as plain JSON. Adds to `files`."""
    schema = json.loads(files["schema.json"])

    def convert(node: dict[str, Any]) -> Any:
        if kind := RELEASED_KINDS.get(f"{node['__module__']}.{node['__class__']}"):
            fields = node["content"]["content"].items()
            return {"kind": kind} | {
                RELEASED_FIELDS.get(name, name.removesuffix("_")): convert(field) for name, field in fields
            }
        match node["__loader__"]:
            case "JsonNode":
                return json.loads(node["content"])
            case "ListNode" | "TupleNode":
                return [convert(item) for item in node["content"]]
            case "NdArrayNode":
                return {"array": node["file"]}
            case "BytesNode":
                return {"bytes": node["file"]}
            case "DictNode":
                return None  # the rows of H2O's leaderboard, which predicting does not need
        # A scikit-learn estimator stays in skops, as the root of a file of its own.
        root = node | {key: schema[key] for key in ("protocol", "_skops_version")}
        files[name := f"{len(files)}.skops"] = _zipped(files | {"schema.json": json.dumps(root).encode()})
        return {"skops": name}

    return {"format": 1, "model": convert(schema)}


def _zipped(files: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            # A ZipInfo's date is fixed, so that the same model gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()
