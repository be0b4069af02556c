"""The tables of the redshift models."""

from sncat.schema.datasets import OBJECT_ID
from sncat.schema.learning import PREDICTIONS, TRIAL
from sncat.storage.table import Column, Table

PHOTOZ = Table(
    name="photoz",
    grain="trial and object not trained on",
    columns=(
        TRIAL,
        OBJECT_ID,
        Column("z", "double", "The redshift: the density's mean, or a paper's method's own prediction"),
        Column("z_err", "double", "The density's standard deviation; NULL for a baseline, which has none"),
        Column("z_p16", "double", "16th percentile"),
        Column("z_p84", "double", "84th percentile"),
        Column("quantiles", "float[]", "The 0.5, 1.5, ..., 99.5% points: 100 equally likely redshifts"),
        Column("z_mode", "double", "The density's highest peak"),
        Column("z_second", "double", "A second peak, where one holds 5% of the density or more"),
        Column("p_second", "double", "The probability in that peak"),
        Column("outside_training", "boolean", "Whether the object may lie beyond what the model learnt from"),
        Column("p_wrong_host", "double", "With --host-z, the probability that z_host is not this object's"),
        Column("host_disagrees", "boolean", "Whether p_wrong_host is above 0.5"),
        *(column for column in PREDICTIONS.columns if column.name in ("age", "flag")),
    ),
)

PHOTOZ_PRIORS = Table(
    name="photoz_priors",
    grain="object of any type: what `fit salt --redshift photoz:RUN` takes, from the first trial",
    columns=(
        OBJECT_ID,
        Column("z", "double", "As in photoz"),
        Column("z_err", "double", "As in photoz"),
        Column(
            "out_of_fold", "boolean", "True for a training object, which models that never saw it predict"
        ),
    ),
)

LEADERBOARD = Table(
    name="leaderboard",
    grain="trial and model of an H2O search",
    columns=(
        TRIAL,
        Column("rank", "integer", "Place by rmse, from 1"),
        Column("model", "text", "H2O's name for it"),
        Column("family", "text", "gbm, xgboost, drf, glm, deeplearning or stackedensemble"),
        Column("rmse", "double", "Root mean squared error, cross-validated on the training objects"),
        Column("mae", "double", "Mean absolute error, likewise"),
        Column("weight", "double", "Its weight in the ensemble of all models; NULL for an ensemble"),
    ),
)
