"""How light curves differ from those that a model learnt from: in depth, cadence, brightness and redshift."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sncat.arrays import Bools, Floats
from sncat.curves import ZERO_POINT, Curves
from sncat.fitting.events import event_mjd, keep_rows
from sncat.learning.ages import is_unfinished, owners

SKY_LIMITED = 15.0  # S/N below which a point's error is the sky's, and not the supernova's own
EVENT = (-30.0, 60.0)  # days from the brightest point, within which the cadence is measured
NIGHT = 0.5  # days
FEWEST = 5  # objects that can show a data set to be unlike another
STANDARD_ERRORS = 3.0
FEWEST_POINTS = 200  # that can show a survey to keep only its detections
SEEN = 2.0  # S/N


class Traits(NamedTuple):
    """Each is NaN where an object does not show it.

    `depth` is (objects, bands): the 5 sigma limiting magnitude. `peak` is a magnitude, `cadence` the log of
    the mean days between a band's nights, and `redshift` the log of the one that the model is given.
    """

    depth: Floats
    peak: Floats
    cadence: Floats
    redshift: Floats
    is_unfinished: Bools


class Limit(NamedTuple):
    """A data set is unlike another if its median has moved by `shift`, into the other's outer `tail`.

    An object is, if it lies `margin` beyond all of the other's.
    """

    shift: float
    tail: float
    margin: float


DEPTH, PEAK = Limit(0.9, 0.05, 0.5), Limit(2.0, 0.05, 0.5)
CADENCE, REDSHIFT = Limit(np.log(2), 0.1, np.log(1.5)), Limit(np.log(1.5), 0.01, np.log(1.2))


@np.errstate(all="ignore")
def traits(curves: Curves, band_count: int, z: Floats) -> Traits:
    count, owner, unfinished = len(z), owners(curves), is_unfinished(curves)
    cell, size = owner * band_count + curves.band, count * band_count
    depth = ZERO_POINT - 2.5 * np.log10(5 * curves.flux_err)
    is_sky = curves.flux < SKY_LIMITED * curves.flux_err
    mean = np.bincount(cell, depth * is_sky, size) / np.bincount(cell, is_sky, size)
    np.fmax.at(deepest := np.full(size, np.nan), cell, depth)

    phase = curves.mjd - event_mjd(curves)[owner]
    is_peak = phase == 0
    np.fmax.at(flux := np.full(count, np.nan), owner[is_peak], curves.flux[is_peak])
    event = keep_rows(curves, (phase > EVENT[0]) & (phase < EVENT[1]))
    series = owners(event) * band_count + event.band
    order = np.argsort(series, kind="stable")
    gaps, series = np.diff(event.mjd[order]), series[order]
    is_gap = (gaps > NIGHT) & (np.diff(series) == 0)
    owner = series[1:][is_gap] // band_count
    days, nights = (np.bincount(owner, weights, count) for weights in (gaps[is_gap], None))
    return Traits(
        depth=np.where(np.isnan(mean), deepest, mean).reshape(count, band_count),
        peak=np.where(unfinished | ~(flux > 0), np.nan, ZERO_POINT - 2.5 * np.log10(flux)),
        cadence=np.where(nights >= 2, np.log(days / nights), np.nan),
        redshift=np.where(z > 0, np.log(z), np.nan),
        is_unfinished=unfinished,
    )


def differences(trained: Traits, given: Traits, bands: Sequence[str], *, sees_flux: bool) -> list[str]:
    """Describe each way in which a data set is unlike the one trained on, beyond what chance allows."""
    found = list(_of_fluxes(trained, given, bands)) if sees_flux else []
    if (medians := _moved(trained.cadence, given.cadence, CADENCE)) is not None:
        was, now = np.exp(medians)
        found.append(f"the cadence is {now:.1f} days, and was {was:.1f}")
    # A model of shapes is applied wherever its simulation reached, however thinly.
    limit = REDSHIFT if sees_flux else REDSHIFT._replace(tail=0)
    if (medians := _moved(trained.redshift, given.redshift, limit)) is not None:
        was, now = np.exp(medians)
        found.append(f"the median redshift is {now:.3g}, and was {was:.3g}")
    return found


def _of_fluxes(trained: Traits, given: Traits, bands: Sequence[str]) -> Iterator[str]:
    depths = {
        band: medians
        for band, was, now in zip(bands, trained.depth.T, given.depth.T, strict=True)
        if (medians := _moved(was, now, DEPTH)) is not None
    }
    peaks = _median(trained.peak), _median(given.peak)
    if depths:
        band, (was, now) = next(iter(depths.items()))
        evidence = f"the 5 sigma depth in {band} is {now:.1f} mag, and was {was:.1f}"
        # A wrong zero point moves the supernovae as far as the noise.
        follows = (peaks[1] - peaks[0]) / (now - was)
        if follows > 0.6:
            yield f"the zero point seems {abs(now - was):.1f} mag off in {', '.join(depths)} ({evidence})"
        else:
            cause = "noise" if follows < 0.3 and len(depths) == len(bands) else "noise or the zero point"
            yield f"the {cause} differs in {', '.join(depths)} ({evidence})"
    elif _moved(trained.peak, given.peak, PEAK) is not None:
        yield (
            f"the brightness differs, as if the fluxes had another zero point than their errors (the median "
            f"peak is {peaks[1]:.1f} mag, and was {peaks[0]:.1f})"
        )


def _median(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else np.nan


def _moved(trained: Floats, given: Floats, limit: Limit) -> Floats | None:
    """Return the two medians, if they are further apart than the limit allows."""
    trained, given = trained[~np.isnan(trained)], given[~np.isnan(given)]
    if min(len(trained), len(given)) < FEWEST:
        return None
    lowest, low, was, high, highest = np.quantile(trained, [limit.tail, 0.16, 0.5, 0.84, 1 - limit.tail])
    now = np.median(given)
    error = 1.25 * (high - low) / 2 * np.sqrt(1 / len(given) + 1 / len(trained))
    has_moved = abs(now - was) > limit.shift + STANDARD_ERRORS * error and not lowest <= now <= highest
    return np.array([was, now]) if has_moved else None


def outliers(trained: Traits, given: Traits, *, sees_flux: bool) -> dict[str, Bools]:
    """Return, by the name of each trait, which objects lie beyond all of the training objects."""

    def is_beyond(was: Floats, now: Floats, limit: Limit) -> Bools:
        low, high = (extreme.reduce(was, initial=np.nan) for extreme in (np.fmin, np.fmax))
        return (now < low - limit.margin) | (now > high + limit.margin)

    found: dict[str, Any] = {}
    if sees_flux:
        found["depth"] = is_beyond(trained.depth, given.depth, DEPTH).any(axis=1)
        found["brightness"] = is_beyond(trained.peak, given.peak, PEAK)
    is_usual = ~np.isnan(trained.depth).any(axis=0)
    found["bands"] = np.isnan(given.depth[:, is_usual]).any(axis=1) & ~given.is_unfinished
    found["cadence"] = is_beyond(trained.cadence, given.cadence, CADENCE)
    lacks_redshift = np.isnan(given.redshift) & ~np.isnan(trained.redshift).any()
    found["redshift"] = is_beyond(trained.redshift, given.redshift, REDSHIFT) | lacks_redshift
    return found


def missing_bands(trained: Traits, given: Traits, observations: int) -> Bools:
    """Return which bands most training objects have, and none of enough given objects to expect it."""
    share = np.mean(~np.isnan(trained.depth), axis=0)
    # A few young alerts may well have been seen in only one band so far.
    chances = min(len(given.depth), observations // (2 * len(share)))
    return (
        np.isnan(given.depth).all(axis=0) & (share > 0.5) & (chances >= 3) & ((1 - share) ** chances < 1e-3)
    )


def is_younger(trained: Traits, given: Traits) -> bool:
    """Whether a data set has clearly more unfinished curves than the one trained on."""
    share = trained.is_unfinished.mean()
    error = np.sqrt(share * (1 - share) / len(given.is_unfinished))
    return bool(given.is_unfinished.mean() > min(1.25 * share + 0.02 + 2 * error, (1 + share) / 2))


def detection_threshold(curves: Curves) -> float | None:
    """Return the S/N below which a survey's points were left out, or None if it has non-detections."""
    if len(curves.flux) < FEWEST_POINTS:
        return None
    least = float(np.quantile(curves.flux / curves.flux_err, 0.001))
    return min(least, SEEN) if least > 1 else None
