"""What every reader yields: some objects with all of their observations, not yet checked."""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sncat.arrays import Bools, Floats, Ints
from sncat.formats.sky import with_cmb_redshift
from sncat.formats.surveys import Survey, is_ia
from sncat.formats.values import translated

Integers = NDArray[np.signedinteger[Any]]  # of any width

OBJECTS_PER_BATCH = 2048
ROWS_PER_BATCH = 1 << 20
# A redshift from a supernova's own broad features is good to 0.01. The margin allows for single precision.
LARGEST_SPECTROSCOPIC_ERROR = 0.01001
ROWS_IN_MEMORY = 4 << 20
# Files mark an unknown log10 mass with 0, -1 or 99. DES's 2, for a host too faint to detect, is a light host.
HOST_LOGMASS_LIMITS = (0, 15)


class Observations(NamedTuple):
    """Rows in any order. `owner` indexes the objects and `band` the band names; zero point 27.5."""

    owner: Integers
    mjd: Floats
    band: Integers
    flux: Floats
    flux_err: Floats
    flags: Integers

    def at(self, rows: Any) -> "Observations":
        return Observations(*(column[rows] for column in self))


class Cleaning(NamedTuple):
    """The rules that only some formats have.

    SNANA's releases keep every row of one time and band, as their fits do. `mask` is that of flags.
    """

    one_row_an_exposure: bool = False
    mask: int = 0


class Batch(NamedTuple):
    """`objects` has a `source` beside its stored columns. `truth`, if any, has a row for each object.

    `unread` names the files' columns and keys that were not read. `has_flags` is whether any had flags.
    """

    objects: pa.Table
    truth: pa.Table | None
    rows: Observations
    bands: list[str]
    survey: Survey
    unread: Sequence[str] = ()
    has_flags: bool = True
    cleaning: Cleaning = Cleaning()

    def only(self, is_kept: Bools) -> "Batch":
        rows = self.rows.at(is_kept[self.rows.owner])
        return self._replace(
            objects=self.objects.filter(is_kept),
            truth=None if self.truth is None else self.truth.filter(is_kept),
            rows=rows._replace(owner=(np.cumsum(is_kept) - 1)[rows.owner]),
        )


class Rejection(NamedTuple):
    """A row of the `rejected` table."""

    source: str
    reason: str
    object_id: str | None = None
    n_obs: int | None = None


class Note(NamedTuple):
    """Something for the summary to say."""

    text: str


def objects_table(columns: Mapping[str, Any], spec_type: pa.Array) -> pa.Table:
    """Return a reader's columns with the ones that follow from them."""
    ra, dec, z_spec, z_cmb = (columns[name] for name in ("ra", "dec", "z_spec", "z_cmb"))
    dec = np.where(np.isnan(ra) & (dec == -9), np.nan, dec)
    mass, (lightest, heaviest) = columns["host_logmass"], HOST_LOGMASS_LIMITS
    derived = {
        "dec": dec,
        "host_logmass": np.where((mass > lightest) & (mass < heaviest), mass, np.nan),
        "z_cmb": with_cmb_redshift(z_cmb, z_spec, ra, dec),
        "mwebv": np.where(columns["mwebv"] < 0, np.nan, columns["mwebv"]),
        "spec_type": spec_type,
        "spec_is_ia": translated(spec_type, is_ia, pa.bool_()),
    }
    for name in ("z_spec_err", "z_host_err", "vpec_err"):
        derived[name] = np.where(columns[name] < 0, np.nan, columns[name])
    return pa.table({**columns, **derived})


def observed_codes(codes: pa.Array, is_simulated: Bools) -> pa.Array:
    """Return type codes without the truth: SNANA adds 100 to the true code where it simulates no spectrum."""
    is_offset = translated(codes, lambda code: code.isdecimal() and int(code) > 100, pa.bool_())
    return pc.if_else(pc.and_(is_offset, pa.array(is_simulated)), None, codes)


def vpec_sign(snana_version: str | None) -> float:
    """Return -1 for a file of SNANA before v11_02, which wrote VPEC with the opposite sign, and else 1."""
    match = re.match(r"v(\d+)_(\d+)", snana_version or "")
    return -1.0 if match and (int(match[1]), int(match[2])) < (11, 2) else 1.0


def truth_table(columns: Mapping[str, Any], true_type: pa.Array) -> pa.Table:
    """Return a reader's truth with `is_ia`."""
    return pa.table({**columns, "type": true_type, "is_ia": translated(true_type, is_ia, pa.bool_())})


def batch_bounds(counts: Ints) -> Iterator[tuple[int, int]]:
    """Yield the first object and the end of each batch, for objects that have `counts` rows."""
    totals = np.cumsum(counts)
    first = 0
    while first < len(counts):
        fitting = int(np.searchsorted(totals, totals[first] - counts[first] + ROWS_PER_BATCH, side="right"))
        end = min(max(fitting, first + 1), first + OBJECTS_PER_BATCH)
        yield first, end
        first = end


def stacked(parts: Sequence[Observations]) -> Observations:
    if not parts:
        whole_numbers, floats = np.empty(0, np.int64), np.empty(0)
        return Observations(whole_numbers, floats, whole_numbers, floats, floats, whole_numbers)
    return parts[0] if len(parts) == 1 else Observations(*map(np.concatenate, zip(*parts, strict=True)))


def joined(batches: Sequence[Batch]) -> Batch:
    """Return batches of one survey and cleaning as one."""
    if len(batches) == 1:
        return batches[0]
    parts, bands, count = [], list[str](), 0
    for batch in batches:
        parts.append(batch.rows._replace(owner=batch.rows.owner + count, band=batch.rows.band + len(bands)))
        bands += batch.bands
        count += len(batch.objects)
    truth = None
    if any(batch.truth is not None for batch in batches):
        truths = [
            pa.table({"type": pa.nulls(len(b.objects))}) if b.truth is None else b.truth for b in batches
        ]
        truth = pa.concat_tables(truths, promote_options="default").combine_chunks()
    objects = pa.concat_tables([batch.objects for batch in batches], promote_options="default")
    return batches[0]._replace(
        objects=objects.combine_chunks(), truth=truth, rows=stacked(parts), bands=bands
    )


class RowsByBatch(ExitStack):
    """Sorts rows into batches of `size` consecutive objects. Past ROWS_IN_MEMORY, they go to disk."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self._size = size
        self._parts: dict[int, list[Observations | int]] = {}
        self._rows = 0
        self._spool: IO[bytes] | None = None

    def add(self, rows: Observations) -> None:
        group: Ints = rows.owner // self._size
        if (group[1:] < group[:-1]).any():
            order = np.argsort(group.astype(np.min_scalar_type(group.max())), kind="stable")
            rows, group = rows.at(order), group[order]
        self._rows += len(group)
        starts = np.flatnonzero(np.append(len(group) > 0, group[1:] != group[:-1]))
        for start, end in zip(starts, [*starts[1:], len(group)], strict=False):
            part = rows.at(slice(start, end))
            self._parts.setdefault(group[start], []).append(
                self._save(part) if self._rows > ROWS_IN_MEMORY else part
            )

    def _save(self, part: Observations) -> int:
        self._spool = self._spool or self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        place = self._spool.tell()
        for column in part:
            np.save(self._spool, column)
        return place

    def _load(self, part: Observations | int) -> Observations:
        if isinstance(part, Observations):
            return part
        assert self._spool is not None
        self._spool.seek(part)
        return Observations(*(np.load(self._spool) for _ in Observations._fields))

    def pop(self, group: int) -> Observations:
        """Return a group's rows, with owners that count from its first object."""
        rows = stacked([self._load(part) for part in self._parts.pop(group, [])])
        return rows._replace(owner=rows.owner - group * self._size)
