"""Light curves that hold the same measurements, found from a few hashes of each."""

import numpy as np

from sncat.arrays import Ints, blocks
from sncat.curves import Curves

HASHES = 16  # an object's least hashes are kept, so two copies keep those of the same measurements
HASH_BITS = 40
NO_HASH = 1 << HASH_BITS
FEWEST_SHARED = 3
MOST_SORTED = 1 << 22  # hashes at a time
NO_SHARE, ENDINGS = 255, 1 << 20
MOST_PARTNERS = 16  # of many objects with one hash, each is compared with this many; chains link the rest


def least_hashes(curves: Curves) -> Ints:
    """Return a row of rising hashes of (time, flux, error) for each object, filled up with `NO_HASH`."""
    count = len(curves.offsets) - 1
    rows = np.flatnonzero(curves.flux > curves.flux_err)  # any two curves could share a zero
    mixed = np.rint(curves.mjd[rows] * 100).astype(np.int64).view(np.uint64)
    for column in (curves.flux, curves.flux_err):  # in single precision, as SNANA's FITS files keep them
        with np.errstate(over="ignore"):
            mixed = _scrambled(mixed) ^ column[rows].astype(np.float32).view(np.uint32)
    hashes = (_scrambled(mixed) >> (64 - HASH_BITS)).astype(np.int64)
    owner = np.repeat(np.arange(count), np.diff(curves.offsets))[rows]
    hashes = np.sort(owner << HASH_BITS | hashes) & (NO_HASH - 1)
    rank = np.arange(len(owner)) - np.searchsorted(owner, np.arange(count))[owner]
    is_kept = rank < HASHES
    least = np.full((count, HASHES), NO_HASH)
    least[owner[is_kept], rank[is_kept]] = hashes[is_kept]
    return least


def _scrambled(bits: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64."""
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> 31


def _repeated(hashes: Ints) -> Ints:
    """Return the places of the hashes that occur more than once. They are sorted a share at a time."""
    shares, found = min(len(hashes) // MOST_SORTED + 1, NO_SHARE), []
    share_of = np.empty(len(hashes), np.uint8)
    for rows in blocks(len(hashes)):
        share_of[rows] = np.where(hashes[rows] == NO_HASH, NO_SHARE, (hashes[rows] & 0xFFFF) * shares >> 16)
    for share in range(shares):
        places = np.flatnonzero(share_of == share)
        values = hashes[places]
        ordered = np.sort(values)
        repeats = ordered[1:][np.diff(ordered) == 0]
        has_ending = np.zeros(ENDINGS, bool)  # a look-up that spares nearly all a search
        has_ending[repeats & (ENDINGS - 1)] = True
        is_likely = has_ending[values & (ENDINGS - 1)]
        found.append(places[is_likely][np.isin(values[is_likely], repeats)])
    return np.concatenate(found)


def sharing_pairs(hashes: Ints) -> Ints:
    """Return a row for each two objects that share at least half of the shorter one's measurements."""
    count, flat = len(hashes), hashes.ravel()
    given = _repeated(flat)
    given = given[np.lexsort((given, flat[given]))]
    value, owner = flat[given], given // HASHES
    lags = range(1, MOST_PARTNERS + 1)
    codes = [(owner[:-lag] * count + owner[lag:])[value[:-lag] == value[lag:]] for lag in lags]
    code, shared = np.unique(np.concatenate(codes), return_counts=True)
    pairs, shared = (
        np.column_stack(np.divmod(code, count))[shared >= FEWEST_SHARED],
        shared[shared >= FEWEST_SHARED],
    )
    # Up to the lower of two objects' last hashes, both rows are complete, and so can be compared.
    limit = np.minimum(hashes[pairs, -1].min(axis=1), NO_HASH - 1)[:, None]
    comparable = np.minimum(*((hashes[side] <= limit).sum(axis=1) for side in pairs.T))
    return pairs[2 * shared >= comparable]
