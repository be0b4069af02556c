"""How a data set's objects appear: how bright, and whether their faint points are listed.

A simulation that copies this shares the data's selection, whatever that was, and needs no type or redshift.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sncat.arrays import Bools, Floats, Ints
from sncat.curves import ZERO_POINT, Curves, between, joined
from sncat.fitting.events import event_mjd, keep_rows, time_range

DETECTION = 5.0  # S/N
# A data set lists only detections if under this share of its measured points have a S/N below `FAINT`.
FAINT, FAINT_SHARE = 2.5, 0.02
NEAR_PEAK = 5.0  # days
AT_END = 2.0  # a curve that is brightest this many days from an end may have peaked beyond it
# Days by which such a peak may lie after the end, or before the start.
LATEST_PEAK, EARLIEST_PEAK = 12.0, 20.0
PEAK_SPREAD = 4.0  # days
MAGNITUDE_WINDOW = 0.15  # how far a simulated peak may be from the object's own, mag
# A curve of detections that ends below this S/N has faded out, and the survey probably looked on.
FADED, DAYS_ADDED = 9.0, (20.0, 60.0)
STRAIGHT = 7.0  # days over which a light curve is a straight line, within most errors
FEWEST_PULLS, NOISE_SCALES = 30, (0.3, 3.0)


class Appearance(NamedTuple):
    """One value for each history. `peak_mag` is the brightest point in any band, Milky Way dust included.

    A point whose S/N is below `least_snr` is not measured: it is an upper limit if the history `has_limits`,
    and is otherwise not listed. `noise_scale` is the fluxes' scatter over their stated errors.
    """

    peak_mag: Floats
    is_rising: Bools
    is_declining: Bools
    bands_detected: Ints
    least_snr: Floats
    has_limits: Bools
    noise_scale: Floats

    def peaks(self, history: Ints, random: Generator) -> tuple[Floats, Floats]:
        """Draw the days from each history's brightest point to a true peak, and that peak's magnitude."""
        late = self.is_rising[history] * random.uniform(0, LATEST_PEAK, len(history))
        early = self.is_declining[history] * random.uniform(0, EARLIEST_PEAK, len(history))
        early *= late < random.uniform(0, LATEST_PEAK, len(history))  # one night may be either
        late *= early == 0
        unseen = (late / 11) ** 2 + 0.03 * early  # about what a supernova gains or has lost, mag
        return random.normal(late - early, PEAK_SPREAD), self.peak_mag[history] - unseen

    def listed(self, curves: Curves, history: Ints) -> Curves:
        """Return the curves as the data set would list them."""
        owner = np.repeat(history, np.diff(curves.offsets))
        is_measured = curves.flux > self.least_snr[owner] * curves.flux_err
        limited = curves._replace(flux=np.where(is_measured, curves.flux, 0.0))
        return keep_rows(limited, is_measured | self.has_limits[owner])


def appearance_of(curves: Curves, band_count: int) -> Appearance:
    """Describe curves that each have a point, and no bad ones."""
    starts, snr = curves.offsets[:-1], curves.flux / curves.flux_err
    owner, peak_mjd = np.repeat(np.arange(len(starts)), np.diff(curves.offsets)), event_mjd(curves)
    is_near = np.abs(curves.mjd - peak_mjd[owner]) <= NEAR_PEAK
    # The point that is most surely bright, less what choosing the highest adds.
    best = np.lexsort((np.where(is_near, curves.flux - 2 * curves.flux_err, -np.inf), owner))
    best = best[curves.offsets[1:] - 1]
    peak = np.maximum(curves.flux[best] - curves.flux_err[best] / 2, curves.flux_err[best])
    is_seen = np.zeros((len(starts), band_count), bool)
    is_seen[owner[snr > DETECTION], curves.band[snr > DETECTION]] = True
    measured = snr[curves.flux != 0]
    omits = len(measured) > 0 and np.mean(measured < FAINT) < FAINT_SHARE
    least_snr = np.clip(np.quantile(measured, 0.1), FAINT, DETECTION) if omits else -np.inf
    first, last = time_range(curves)
    return Appearance(
        peak_mag=ZERO_POINT - 2.5 * np.log10(peak),
        is_rising=last - curves.mjd[best] < AT_END,
        is_declining=curves.mjd[best] - first < AT_END,
        bands_detected=is_seen.sum(axis=1),
        least_snr=np.full(len(starts), least_snr),
        has_limits=np.logical_or.reduceat(curves.flux == 0, starts),
        noise_scale=np.full(len(starts), _noise_scale(curves, owner * band_count + curves.band)),
    )


def _noise_scale(curves: Curves, curve: Ints) -> float:
    """Return how far points lie from the line through their close neighbours in a band, in errors."""
    order = np.argsort(curve, kind="stable")
    series, mjd, flux, error = (
        np.lib.stride_tricks.sliding_window_view(np.pad(column[order], 1), 3).T
        for column in (curve + 1, curves.mjd, curves.flux, curves.flux_err)
    )
    span = mjd[2] - mjd[0]
    is_used = (series[0] == series[2]) & (span > 0) & (span < STRAIGHT) & flux.all(axis=0)
    share = (mjd[1] - mjd[0])[is_used] / span[is_used]
    weights = np.array([share - 1, np.ones(len(share)), -share])
    pulls = (weights * flux[:, is_used]).sum(axis=0) / np.linalg.norm(weights * error[:, is_used], axis=0)
    if len(pulls) < FEWEST_PULLS:
        return 1.0
    return float(np.clip(1.4826 * np.median(np.abs(pulls)), *NOISE_SCALES))


def with_unlisted_visits(visits: Curves, curves: Curves, appearance: Appearance) -> Curves:
    """Continue each history of detections past an end at which its object was too faint to be listed.

    Without that, a long-lived supernova would stop where the short-lived lender did. The added visits
    mirror the listed ones in time. `curves` are the objects' own, of which `visits` are the times and depths.
    """
    is_cut = np.isfinite(appearance.least_snr) & ~appearance.has_limits
    if not is_cut.any():
        return visits
    first, last = time_range(curves)
    pieces = []
    for index in range(len(first)):
        own, real = between(visits, index, index + 1), between(curves, index, index + 1)
        rows, times, snr = [np.arange(len(own.mjd))], [own.mjd], real.flux / real.flux_err
        ends, peaks_there = (first[index], last[index]), (appearance.is_declining, appearance.is_rising)
        for end, days, is_peak in zip(ends, DAYS_ADDED, peaks_there, strict=True):
            apart = np.abs(own.mjd - end)
            if is_cut[index] and not is_peak[index] and snr[apart < AT_END].min() < FADED:
                rows.append(np.flatnonzero((apart > 0.5) & (apart < days)))
                times.append(2 * end - own.mjd[rows[-1]])
        mjd = np.concatenate(times)
        order = np.argsort(mjd, kind="stable")
        taken, offsets = np.concatenate(rows)[order], np.array([0, len(mjd)])
        pieces.append(Curves(offsets, mjd[order], own.band[taken], own.flux[taken], own.flux_err[taken]))
    return joined(pieces)


def equally_bright(magnitude: Floats, weight: Floats, wanted: Floats, random: Generator) -> Ints:
    """Return, for each wanted magnitude, one of the candidates of about that magnitude, drawn by weight.

    Where there is none, it is the next in magnitude.
    """
    order = np.argsort(magnitude, kind="stable")
    below = np.concatenate([[0], np.cumsum(weight[order])])
    low, high = (
        below[np.searchsorted(magnitude[order], wanted + side * MAGNITUDE_WINDOW)] for side in (-1, 1)
    )
    place = np.searchsorted(below, random.uniform(low, high), side="right") - 1
    return order[place.clip(0, len(order) - 1)]
