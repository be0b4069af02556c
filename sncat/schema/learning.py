"""The tables of the classifiers. Rows are sorted by trial, and a row group holds whole trials."""

from sncat.schema.datasets import OBJECT_ID
from sncat.storage.table import Column, Table

TRIAL = Column("trial", "integer", "The train/test split, counted from 0")

SPLITS = Table(name="splits", grain="trial and training object", columns=(TRIAL, OBJECT_ID))

PREDICTIONS = Table(
    name="predictions",
    grain="trial and object not trained on",
    columns=(
        TRIAL,
        OBJECT_ID,
        Column("p_ia", "float", "Probability that the object is a type Ia"),
        Column("age", "float", "Days from the first S/N > 5 to the last point", since="0.2"),
        Column("flag", "text", "Why p_ia needs care; NULL for an ordinary object", since="0.2"),
    ),
)

CLASS_PROBABILITIES = Table(
    name="class_probabilities",
    grain="trial, object not trained on, and class",
    columns=(
        TRIAL,
        OBJECT_ID,
        Column("type", "text", "The class, such as Ia, II or Ibc"),
        Column("p", "float", "Probability that the object is of this class; an object's sum to 1"),
    ),
)

TRIAL_SCORES = Table(
    name="trial_scores",
    grain="trial of a classifier",
    columns=(
        TRIAL,
        Column("n_train", "integer", "Objects trained on"),
        Column("n_scored", "integer", "Labelled objects not trained on, which the scores describe"),
        Column("n_ia", "integer", "Type Ia among them"),
        Column("auc", "double", "Area under the ROC curve; NULL unless both classes were scored"),
        Column("average_precision", "double", "Area under the completeness-purity curve, the paper's AP"),
        Column("completeness_90", "double", "Largest completeness at a purity of 90% or more"),
        Column("calibration_error", "double", "Expected calibration error, in ten equal bins of p_ia"),
        Column("brier", "double", "Mean squared difference between p_ia and the label"),
        Column("true_positives", "integer", "Type Ia with p_ia above 0.5"),
        Column("false_positives", "integer", "Others with p_ia above 0.5"),
    ),
)

HYPERPARAMETERS = Table(
    name="hyperparameters",
    grain="trial and setting of its method",
    columns=(
        TRIAL,
        Column("parameter", "text", "Name of the setting"),
        Column("value", "text", "The value that was fixed, or that the search chose"),
    ),
)

IMPORTANCES = Table(
    name="importances",
    grain="trial and feature",
    columns=(
        TRIAL,
        Column("feature", "text", "Name of the feature"),
        Column("importance", "double", "The feature's share of the model's importance; a trial's sum to 1"),
    ),
)
