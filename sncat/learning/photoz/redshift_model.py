"""A trained regressor with what every method shares: the host's redshift, and the range of its training."""

from collections.abc import Sequence
from typing import Protocol, Self, cast

import numpy as np

from sncat.arrays import Bools, Floats
from sncat.curves import Curves
from sncat.learning.examples import Names
from sncat.learning.photoz import densities
from sncat.learning.photoz.densities import LEVELS, Estimates
from sncat.learning.photoz.pooling import PooledDensity

# The shares of the training objects that lie beyond each limit: in redshift, and in a distance indicator.
EDGE, INDICATOR_EDGE = 0.015, 0.005
# A training set must span this many of its own objects' 68% intervals for a model to tell inside from
# outside. In a narrower one, an interval of `MAX_WIDTH` of the set's own is the prior, and may hide anything.
RESOLVED, MAX_WIDTH, ANY_WIDTH = 4, 2 / 3, 100.0
OUTLYING_FEATURES = 3  # an object with this many outside their training range is flagged
# One row of `RedshiftModel.rows` holds these, then the quantiles.
COLUMNS = (
    *("z", "z_err", "z_p16", "z_p84", "z_mode", "z_second", "p_second"),
    *("p_wrong_host", "outside_training"),
)
HOST_FEATURES = ("z_host", "z_host_err")


class TrainingRange:
    """What the training objects were like. About one in twenty of such objects lies outside it.

    A model cannot answer beyond its training redshifts, so objects from there pile up at their ends. The
    features at `indicators` follow the distance closely, and one of them beyond its limits is enough.
    """

    indicators: Sequence[int] = ()  # a model of release 0.1 has none

    def __init__(self, indicators: Sequence[int] = ()) -> None:
        self.indicators = indicators

    def fit(self, features: Floats, z: Floats, z_low: Floats, z_high: Floats) -> Self:
        """`z_low` and `z_high` end the training objects' out-of-fold 68% intervals."""
        self.redshifts_ = np.array([np.quantile(z_low, EDGE), np.quantile(z_high, 1 - EDGE)])
        span, self.width_ = np.quantile(z, [EDGE, 1 - EDGE]), ANY_WIDTH
        if np.ptp(span) < RESOLVED * np.median(z_high - z_low):
            self.redshifts_, self.width_ = span, float(np.ptp(np.quantile(z, [0.16, 0.84])))
        self.minima_, self.maxima_ = np.fmin.reduce(features), np.fmax.reduce(features)
        for place in self.indicators:
            if len(known := features[~np.isnan(features[:, place]), place]):
                limits = np.quantile(known, [INDICATOR_EDGE, 1 - INDICATOR_EDGE])
                self.minima_[place], self.maxima_[place] = limits
        return self

    def excludes(self, features: Floats, z_low: Floats, z_high: Floats) -> Bools:
        """Return which objects have a 68% interval at an end, or outlying features."""
        is_beyond = (features < self.minima_) | (features > self.maxima_)
        is_outlier = is_beyond[:, list(self.indicators)].any(axis=1) | (
            is_beyond.sum(axis=1) >= OUTLYING_FEATURES
        )
        is_wide = z_high - z_low > MAX_WIDTH * self.width_
        return (z_low < self.redshifts_[0]) | (z_high > self.redshifts_[1]) | is_wide | is_outlier


class Regressor(Protocol):
    def train(self, features: Floats, z: Floats, edges: Floats) -> Estimates | None:
        """Fit, and return each training object's out-of-fold estimate if the method has densities."""

    def estimate(self, features: Floats, *, rough: bool = False) -> Estimates:
        """Return each object's estimate. A `rough` one needs no density."""


class RedshiftModel:
    """If it `uses_host`, the last features are the `HOST_FEATURES`, which the regressor never sees.

    With a `pool` it also needs the light curves, whose days count from their peaks.
    """

    def __init__(
        self,
        regressor: Regressor,
        *,
        pool: PooledDensity | None = None,
        uses_host: bool = False,
        indicators: Sequence[int] = (),
    ) -> None:
        self.regressor = regressor
        self.pool = pool
        self.uses_host = uses_host
        self.training_range_ = TrainingRange(indicators)

    def train(
        self, features: Floats, z: Floats, curves: Curves | None = None, types: Names | None = None
    ) -> Floats | None:
        """Fit, and return the training objects' out-of-fold `rows` if the method has densities."""
        self.edges_, shown = densities.bin_edges(z), self._without_host(features)
        self.prior_ = densities.histogram(self.edges_, z)
        found = self.regressor.train(shown, z, self.edges_)
        if self.pool:
            assert curves and found and found.mass is not None
            found = self.pool.train(curves, z, self.edges_, found.mass, self.prior_, types)
        intervals = np.column_stack([z, z])
        has_features = ~np.isnan(shown).all(axis=1)
        if found and found.mass is not None and has_features.any():
            below = densities.cumulative(found.mass[has_features])
            intervals = densities.interpolate_rows(np.array([0.16, 0.84]), below, self.edges_)
        self.training_range_.fit(shown, z, *intervals.T)
        return None if found is None else self._rows(features, found)

    def rows(self, features: Floats, curves: Curves | None = None) -> Floats:
        """Return the `COLUMNS` and the quantiles of each object, NaN where the method has none."""
        found = self.regressor.estimate(self._without_host(features))
        if self.pool:
            assert curves and found.mass is not None
            found = self.pool.estimate(curves, found.mass)
        return self._rows(features, found)

    def redshifts(self, features: Floats) -> Floats:
        """Return quick redshifts from the light curves alone, for ranking the features."""
        return self.regressor.estimate(self._without_host(features), rough=True).z

    def _without_host(self, features: Floats) -> Floats:
        return features[:, : -len(HOST_FEATURES)] if self.uses_host else features

    def _rows(self, features: Floats, found: Estimates) -> Floats:
        is_featureless = np.isnan(self._without_host(features)).all(axis=1)
        if found.mass is not None:
            found.mass[is_featureless] = self.prior_
            found.z[is_featureless] = self.prior_ @ densities.centres(self.edges_)
        columns = {} if found.mass is None else densities.summaries(self.edges_, found.mass)
        columns["z"] = found.z
        is_outside = self.training_range_.excludes(
            self._without_host(features), columns.get("z_p16", found.z), columns.get("z_p84", found.z)
        )
        if self.uses_host and found.mass is not None:
            mass, p_wrong = densities.with_host(
                self.edges_, found.mass, *features[:, -len(HOST_FEATURES) :].T
            )
            columns = densities.summaries(self.edges_, mass) | {"p_wrong_host": p_wrong}
        columns["outside_training"] = (is_outside | is_featureless).astype(float)
        rows = np.full((len(features), len(COLUMNS) + len(LEVELS)), np.nan, np.float32)
        for place, name in enumerate(COLUMNS):
            rows[:, place] = columns.get(name, np.nan)
        rows[:, len(COLUMNS) :] = columns.get("quantiles", np.nan)
        return cast(Floats, rows)  # single precision, because many trials wait in memory to be written
