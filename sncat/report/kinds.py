"""The kinds of figure. `sncat --help` loads this, so it imports nothing heavy."""

from typing import NamedTuple

from sncat.fitting.parametric import MODELS

DATA = ("objects",)
FITS = ("salt_fits", *(f"{model}_fits" for model in MODELS), "wavelet_features")
CLASSIFIER = ("predictions",)
PHOTOZ = ("photoz",)
SELECTION = ("thresholds",)
COSMOLOGY = ("cosmology_fits",)
DISTANCES = COSMOLOGY + SELECTION
TUNING = ("populations",)

# What a kind may ask of a run besides its table, in the words of the error that it gives.
FORECAST = "a forecast from `select`"
MEASUREMENT = "a measurement from `measure` or `select`, or a cosmology fit of one"
TUNED = "a run of `measure` or `tune`, or a cosmology fit of a `measure`"

MOST_COLOURS = 7
MOST_ROWS = 200  # in a figure with a row for each run


class Kind(NamedTuple):
    """A figure of up to `most` runs, whose main table is one of `tables`. `module` of `figures` draws it."""

    module: str
    tables: tuple[str, ...]
    most: int
    caption: str
    needs: str = ""


KINDS = {
    "redshifts": Kind("data", DATA, 1, "The redshifts of a data set, by type."),
    "lightcurve": Kind("curves", DATA + FITS, MOST_COLOURS, "Light curves, with the models fitted to them."),
    "tree": Kind("data", FITS[:1], 1, "A small decision tree on SALT fits, as an illustration."),
    "roc": Kind("classifiers", CLASSIFIER, MOST_COLOURS, "ROC curves: the mean and spread of the trials."),
    "purity": Kind("classifiers", CLASSIFIER, MOST_COLOURS, "Completeness against purity."),
    "calibration": Kind("classifiers", CLASSIFIER, MOST_COLOURS, "The share of Ia at each probability."),
    "scores": Kind("classifiers", CLASSIFIER, MOST_ROWS, "AUC and average precision of each classifier."),
    "contamination": Kind("classifiers", CLASSIFIER, 1, "The types that contaminate each redshift."),
    "confusion": Kind("classifiers", CLASSIFIER, 1, "The classes that each true class is taken for."),
    "importance": Kind("classifiers", CLASSIFIER, 1, "The features that a classifier relies on most."),
    "photoz": Kind("photoz", PHOTOZ, 1, "Predicted against true redshift."),
    "photoz-histogram": Kind("photoz", PHOTOZ, 9, "The distributions of predicted and true redshifts."),
    "photoz-density": Kind("photoz", PHOTOZ, MOST_COLOURS, "The redshift densities of single objects."),
    "photoz-residuals": Kind("photoz", PHOTOZ, 1, "Redshift errors, coloured by the number of observations."),
    "photoz-bias": Kind("photoz", PHOTOZ, MOST_COLOURS, "The mean redshift error in bins of true redshift."),
    "photoz-rmse": Kind("photoz", PHOTOZ, MOST_COLOURS, "The RMS redshift error in bins of true redshift."),
    "photoz-coverage": Kind(
        "photoz", PHOTOZ, MOST_COLOURS, "Where the true redshifts fall in the densities."
    ),
    "leaderboard": Kind("photoz", PHOTOZ, 1, "The errors of each family of models in an H2O search."),
    "cut-flow": Kind("selections", SELECTION, 1, "The objects left after each cut."),
    "absolute-magnitude": Kind(
        "selections", SELECTION, 1, "The absolute magnitude used in each redshift bin."
    ),
    "bias": Kind("tradeoff", SELECTION, MOST_COLOURS, "Distance bias against redshift, by purity.", FORECAST),
    "rmse": Kind(
        "tradeoff", SELECTION, 4, "Bias, scatter and RMSE of the distances against purity.", FORECAST
    ),
    "magnitudes": Kind("tradeoff", SELECTION, 1, "Absolute magnitudes of each type, by purity.", FORECAST),
    "bins": Kind(
        "selections", SELECTION, MOST_COLOURS, "Purity, RMSE and bias in each redshift bin.", FORECAST
    ),
    "hubble": Kind("distances", DISTANCES, 1, "The Hubble diagram by survey, with its residuals."),
    "residuals": Kind(
        "distances", DISTANCES, 1, "Hubble residuals by redshift, colour, stretch and host mass.", MEASUREMENT
    ),
    "simulation": Kind(
        "measurements",
        DISTANCES + TUNING,
        1,
        "The data beside the simulation that was fitted to them.",
        TUNED,
    ),
    "supernovae": Kind(
        "measurements",
        DISTANCES,
        1,
        "Typical supernovae and the worst outliers, with their fits.",
        MEASUREMENT,
    ),
    "contours": Kind("cosmology", COSMOLOGY, MOST_COLOURS, "The 68% and 95% regions of the parameters."),
    "budget": Kind("cosmology", COSMOLOGY, 1, "Each systematic's shift, and its share of the variance."),
    "constraints": Kind(
        "cosmology", COSMOLOGY, MOST_ROWS, "Each fit's parameters, beside a perfect classifier's."
    ),
}
