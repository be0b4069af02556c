"""Twins: objects that are one supernova, by position and time, by shared measurements or by name."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sncat.arrays import Bools, Floats, Ints
from sncat.curves import Curves
from sncat.identity.names import designations, originals
from sncat.identity.sky import chord, close_pairs, unit_vectors

RADIUS = 3.0  # arcsec
DETECTED = 5.0  # S/N
MARGIN = 15.0  # days before an object's first detection and after its last
SAME_PEAK = 10.0  # days
REDSHIFT_SLACK = 0.02  # a redshift from the supernova's own broad lines may be this far from its host's
CROWD = 4  # this many objects at one position are not a supernova and its siblings in one host


class Sightings(NamedTuple):
    """A row for each object of several data sets, with NaN for what is not known.

    `dataset` numbers the data sets, and `family` their names, which the versions of one share. An object was
    bright from `start` to `end`, and its redshift is from `z_low` to `z_high`. `t0` and `z` come from a fit.
    Only `copies` has other rows: the pairs of objects that share measurements.
    """

    dataset: Ints
    family: Ints
    name: pa.Array
    ra: Floats
    dec: Floats
    start: Floats
    end: Floats
    z_low: Floats
    z_high: Floats
    t0: Floats
    z: Floats
    copies: Ints


def bright_period(curves: Curves) -> tuple[Floats, Floats]:
    """Return the MJDs between which each object was detected, or observed if it never was, with a margin."""
    counts = np.diff(curves.offsets)
    starts = curves.offsets[:-1][counts > 0]
    detections = np.where(curves.flux > DETECTED * curves.flux_err, curves.mjd, np.nan)
    period = np.full((2, len(counts)), np.nan)
    for side, extreme in zip(period, (np.fmin, np.fmax), strict=True):
        found = extreme.reduceat(detections, starts)
        side[counts > 0] = np.where(np.isnan(found), extreme.reduceat(curves.mjd, starts), found)
    return period[0] - MARGIN, period[1] + MARGIN


def group_twins(seen: Sightings) -> Ints:
    """Return for each object the row of the first that is the same supernova."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(seen.name)
    has_curve = ~np.isnan(seen.start)
    seen = seen._replace(
        start=np.where(has_curve, seen.start, seen.t0 - MARGIN),
        end=np.where(has_curve, seen.end, seen.t0 + MARGIN),
    )
    by_position, is_borrowed = _by_position(seen)
    pairs = np.concatenate([by_position, seen.copies, *_by_name(seen, is_borrowed)])
    links = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    return _firsts(connected_components(links, directed=False)[1])


def _firsts(keys: np.ndarray) -> Ints:
    """Return for each key the first row that has it."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first[inverse]


def _overlap(low: Floats, high: Floats, pairs: Ints, slack: Floats | float = 0.0) -> Bools:
    """Return which pairs' ranges meet. One that is not known meets any."""
    return ~(low[pairs].max(axis=1) > high[pairs].min(axis=1) + slack)


class Sites(NamedTuple):
    """The positions of each data set. `rows` lists the objects site by site, and `starts` each site's first.

    A site is mixed if its objects cannot all be one supernova, and `z_differs` if their redshifts say so.
    """

    rows: Ints
    starts: Ints
    size: Ints
    is_mixed: Bools
    z_differs: Bools


def _sites(seen: Sightings) -> Sites:
    rows = np.flatnonzero(~np.isnan(seen.ra + seen.dec) & ((seen.ra != 0) | (seen.dec != 0)))
    rows = rows[np.lexsort((seen.dec[rows], seen.ra[rows], seen.dataset[rows]))]
    changes = [np.diff(key[rows], prepend=np.inf) != 0 for key in (seen.dataset, seen.ra, seen.dec)]
    starts = np.flatnonzero(np.any(changes, axis=0))
    time_differs, z_differs = (
        np.fmax.reduceat(low[rows], starts) > np.fmin.reduceat(high[rows], starts)
        for low, high in ((seen.start, seen.end), (seen.z_low, seen.z_high))
    )
    return Sites(rows, starts, np.diff(starts, append=len(rows)), time_differs | z_differs, z_differs)


def _is_borrowed(sites: Sites, dataset: Ints) -> Bools:
    """Return which sites are not their objects' own positions. `dataset` is each site's.

    A simulation takes its positions from a library, so that different supernovae lie at exactly one site.
    Where that is the rule in a data set, those that agree in time and redshift do so by chance.
    """

    def count(values: np.ndarray) -> np.ndarray:
        return np.bincount(dataset, values)[dataset]

    _, _, size, is_mixed, z_differs = sites
    # Real data have a few mixed sites too, where siblings were given their host's position.
    is_common = ((count(is_mixed) >= 3) | (count(z_differs) >= 2)) & (
        50 * count(size * is_mixed) > count(size)
    )
    is_library = is_common & (2 * count(is_mixed) >= count(size > 1))
    is_field_centre = (size >= CROWD) & is_mixed | (size > 10) & (2 * size > count(size))
    return is_library | is_field_centre


def _by_position(seen: Sightings) -> tuple[Ints, Bools]:
    """Return the pairs at one place and time, and which objects have a position that is not their own."""
    sites = _sites(seen)
    rows, heads = sites.rows, sites.rows[sites.starts]
    first, is_borrowed = np.arange(len(seen.name)), np.zeros(len(seen.name), bool)
    first[rows] = np.repeat(heads, sites.size)
    is_borrowed[rows] = np.repeat(_is_borrowed(sites, seen.dataset[heads]), sites.size)

    # The first of many copies stands for the others, which spares comparing each with each.
    is_copy = (first[rows] != rows) & ~np.repeat(sites.is_mixed, sites.size)
    copies, others = (rows[which & ~is_borrowed[rows]] for which in (is_copy, ~is_copy))
    pairs = others[close_pairs(seen.ra[others], seen.dec[others], RADIUS)]
    # Objects at one site have their position from one record, and twins would have its redshift too.
    slack = REDSHIFT_SLACK * (first[pairs[:, 0]] != first[pairs[:, 1]])
    agree = _overlap(seen.start, seen.end, pairs) & _overlap(seen.z_low, seen.z_high, pairs, slack)
    return np.concatenate([np.column_stack([first[copies], copies]), pairs[agree]]), is_borrowed


def _by_name(seen: Sightings, is_borrowed: Bools) -> list[Ints]:
    """Return the pairs whose names say that they are one. Any two data sets may have an object named 1."""
    unique = designations(seen.name)
    pairs = _equal_pairs(_codes(pc.coalesce(unique, seen.name)))
    days, dz = (np.abs(np.diff(column[pairs])[:, 0]) for column in (seen.t0, seen.z))
    fits_agree = ~(days > SAME_PEAK) & ~(dz > 0.1 * (1 + seen.z[pairs[:, 1]]))
    fits_agree &= ~is_borrowed[pairs].any(axis=1) | _overlap(seen.z_low, seen.z_high, pairs)
    is_designated = np.asarray(unique.is_valid())[pairs[:, 0]] & _overlap(seen.start, seen.end, pairs)

    # Within a data set and its versions a name is one object, and so are the copies named after it.
    stems = originals(seen.name)
    stem = _codes(stems)
    first = _firsts(stem * (seen.family.max() + 1) + seen.family)
    is_first = first == np.arange(len(first))
    has_copies = np.bincount(first, pc.not_equal(stems, seen.name), len(first)) > 0
    elsewhere = np.flatnonzero(is_first)[_equal_pairs(stem[is_first])]
    elsewhere = elsewhere[has_copies[elsewhere].any(axis=1)]
    one, other = (unit_vectors(seen.ra[side], seen.dec[side]) for side in elsewhere.T)
    return [
        pairs[np.where(np.isnan(dz), is_designated, fits_agree)],
        np.column_stack([first, np.arange(len(first))])[~is_first],
        elsewhere[np.linalg.norm(one - other, axis=1) < chord(RADIUS)],
    ]


def _codes(names: pa.Array) -> Ints:
    return np.asarray(names.dictionary_encode().indices, np.int64)


def _equal_pairs(codes: Ints) -> Ints:
    """Return a row for each two equal codes."""
    order, found = np.argsort(codes, kind="stable"), [np.empty((0, 2), np.int64)]
    for lag in range(1, np.bincount(codes).max()):
        found.append(np.column_stack([order[:-lag], order[lag:]])[codes[order[:-lag]] == codes[order[lag:]]])
    return np.concatenate(found)
