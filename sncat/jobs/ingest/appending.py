"""Adding to a data set. Its files are kept, and new epochs get files of their own until those are merged.

An append reads only the chunks that it has news for, so its cost does not grow with the data set.
"""

import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sncat.arrays import Bools, Ints
from sncat.curves import offsets_from
from sncat.errors import SncatError
from sncat.formats.batch import Batch, Integers, Observations, RowsByBatch, stacked
from sncat.formats.cleaning import IS_IGNORED, SAME_TIME, as_curves, as_rows, in_order, rejected_rows
from sncat.formats.metadata import overlaid
from sncat.formats.reading import Reader
from sncat.formats.shards import Shard, truth_rows
from sncat.jobs.fit.bandpasses import calibration_rows
from sncat.jobs.ingest.merging import merged_chunks, merged_parts
from sncat.jobs.ingest.options import Ingest
from sncat.jobs.ingest.stated import Reddening, with_type
from sncat.jobs.ingest.writing import IngestLog
from sncat.runs.output import Output
from sncat.runs.stored import StoredRun
from sncat.runs.stored_chunks import ObjectIndex, StoredChunk, stored_chunks
from sncat.schema.datasets import DATASETS, LIGHTCURVES, OBJECTS, REJECTED, TRUTH
from sncat.storage.parquet import conformed
from sncat.storage.records import Part
from sncat.storage.store import Range
from sncat.storage.table import Table

ROUNDING = 0.0025  # days: what single precision does to an MJD. So far apart, a copy is known by its flux
SAME_FLUX = 1e-4  # relative


class Append(ExitStack):
    """Gathers what arrives for objects that `earlier` already has, and then writes their shards."""

    def __init__(self, earlier: StoredRun, output: Output, log: IngestLog) -> None:
        super().__init__()
        self.description = earlier.read(DATASETS).to_pylist()[0]
        self.survey = self.description["survey"]
        self.has_curves = earlier.has(LIGHTCURVES)
        self.bandpasses = {row["band"]: row for row in calibration_rows(earlier)}
        self.ignored = earlier.read(REJECTED, filters=pc.field("reason") == IS_IGNORED)
        self.earlier, self._output, self._log = earlier, output, log
        self._chunks = stored_chunks(earlier)
        self._size = max(chunk.objects.rows for chunk in self._chunks)
        self._index, self._lock = ObjectIndex(earlier), threading.Lock()
        self._places: dict[str, int] = {}  # of the objects in the chunks that have been `_searched`
        self._searched: set[int] = set()
        self._bands = {band: code for code, band in enumerate(self._chunks[0].bands)}
        self._rows = self.enter_context(RowsByBatch(self._size))
        self._objects: dict[int, list[pa.Table]] = defaultdict(list)
        self._added = 0
        self._truth = AppendedTruth()
        output.keep(merged_parts(REJECTED, earlier.parts(REJECTED), output))

    def _places_of(self, objects: pa.Table) -> Ints:
        """Return each object's chunk times `_size`, plus its row in the chunk. It is -1 for a new object."""
        ids = objects["object_id"].to_pylist()
        with self._lock:
            for number in set(self._index.likely_chunks(ids)) - self._searched:
                stored = self.earlier.read_part(self._chunks[number].objects, ["object_id"])[0].to_pylist()
                self._places |= {name: at for at, name in enumerate(stored, number * self._size)}
                self._searched.add(number)
        return np.array([self._places.get(name, -1) for name in ids], int)

    def split(self, shard: Shard) -> tuple[Shard, Shard]:
        """Return the new objects, and those that the data set has."""
        is_new = self._places_of(shard.objects) < 0
        return shard.take(np.flatnonzero(is_new)), shard.take(np.flatnonzero(~is_new))

    def add(self, known: Shard) -> None:
        places, rows = self._places_of(known.objects), as_rows(known.curves)
        codes = np.array([self._bands.setdefault(band, len(self._bands)) for band in known.bands], int)
        self._rows.add(rows._replace(owner=places[rows.owner], band=codes[rows.band]))
        self._truth.add(known.objects, known.truth)
        for number in np.unique(places // self._size).tolist():
            self._objects[number].append(known.objects.filter(places // self._size == number))

    def finish(self, options: Ingest, reader: Reader, reddening: Reddening, drafts: Sequence[Part]) -> None:
        """Put the earlier shards in the new version, with what has arrived, and then the `drafts`."""
        assert reader.survey
        if reader.survey.name != self.survey:
            raise SncatError(
                f"'{self.earlier.name}' is from the survey {self.survey or 'unknown'}, and "
                f"these files from {reader.survey.name}. Ingest them under a name of their own."
            )
        spec_type = None if options.paths or options.frame else options.spec_type
        with_news = set(self._objects)
        for table in reader.object_tables:
            with_news.update(np.unique(self._places_of(table.listed()) // self._size).tolist())
        chunks = list(self._chunks)
        for number, chunk in enumerate(chunks):
            if number in with_news or spec_type or reddening.reaches_all(options):
                stored = self.earlier.read_part(chunk.objects)
                objects, epochs = self._extended(number, chunk, reddening.undone(stored))
                objects, truth, *_ = reader.described(Batch(objects, None, stacked([]), [], reader.survey))
                objects = conformed(OBJECTS, with_type(reddening.applied(objects), spec_type))
                self._truth.add(objects, truth)
                part = chunk.objects if objects == stored else self._output.draft(OBJECTS, objects)
                chunks[number] = chunk._replace(objects=part, lightcurves=chunk.lightcurves + epochs)
        new = {
            table: [part for part in drafts if part.kind == table.name]
            for table in (OBJECTS, LIGHTCURVES, TRUTH)
        }
        for part, curves in zip(new[OBJECTS], new[LIGHTCURVES], strict=True):
            chunks.append(chunks[0]._replace(objects=part, lightcurves=[curves]))
        self._output.keep(merged_chunks(chunks, self._output))
        truth_parts = self._truth.parts(self.earlier, self._output) + new[TRUTH]
        self._output.keep(merged_parts(TRUTH, truth_parts, self._output))
        self._output.report(
            new_objects=sum(part.rows for part in new[OBJECTS]), new_epochs_of_old_objects=self._added
        )

    def write_if_changed(self, table: Table, rows: pa.Table) -> None:
        if conformed(table, rows) == self.earlier.read(table):
            self._output.keep(self.earlier.parts(table))
        else:
            self._output.write(table, rows)

    def _extended(self, number: int, stored: StoredChunk, objects: pa.Table) -> tuple[pa.Table, list[Part]]:
        """Return a shard's objects as they are now, and a part with any new epochs."""
        if number not in self._objects:
            return objects, []
        given = pa.concat_tables(self._objects.pop(number), promote_options="default")
        given = given.take(pc.index_in(objects["object_id"], given["object_id"]))
        arrived, bands = self._rows.pop(number), list(self._bands)
        if not len(arrived.owner):
            return overlaid(objects, given), []
        new = self._new_epochs(self._epochs_near(arrived, stored, objects), arrived, given, bands)
        if not len(new.owner):
            return overlaid(objects, given), []
        self._check_dust(objects, given, new.owner)
        addition = Shard(objects, as_curves(new, len(objects)), bands)
        self._log.add(addition, [])
        self._added += len(new.owner)
        added = addition.object_rows()
        for name, value in {
            "n_obs": pc.add(objects["n_obs"], added["n_obs"]),
            "first_mjd": pa.array(np.fmin(objects["first_mjd"], added["first_mjd"])),
        }.items():
            objects = objects.set_column(objects.column_names.index(name), name, value)
        return overlaid(objects, given), [self._output.draft(LIGHTCURVES, addition.observation_rows())]

    def _epochs_near(self, new: Observations, stored: StoredChunk, objects: pa.Table) -> Observations:
        """Return stored rows, among them all that the new ones might repeat. A new night is far from most."""
        near = Range("mjd", new.mjd.min() - ROUNDING, new.mjd.max() + ROUNDING)
        rows = pa.concat_tables(self.earlier.read_part(part, near=near) for part in stored.lightcurves)
        mjd = np.asarray(rows["mjd"])
        rows = rows.filter((near.low <= mjd) & (mjd <= near.high))
        owner = pc.index_in(rows["object_id"], objects["object_id"].combine_chunks())
        band = pc.index_in(rows["band"], pa.array(list(self._bands), pa.string()))
        mjd, flux, flux_err = (np.asarray(rows[name]) for name in ("mjd", "flux", "flux_err"))
        return Observations(np.asarray(owner), mjd, np.asarray(band), flux, flux_err, np.zeros(len(mjd), int))

    def _new_epochs(
        self, old: Observations, new: Observations, given: pa.Table, bands: list[str]
    ) -> Observations:
        """Return the new rows, in order, whose time and band the object does not have. Report the others."""
        is_seen, is_copy = _matched(old, new, len(bands))
        copies = np.bincount(new.owner[is_copy], minlength=len(given))
        repeated = given.select(["source", "object_id"]).append_column("n_obs", pa.array(copies))
        repeated = repeated.append_column("reason", pa.repeat("the data set has these rows", len(given)))
        reason = "the data set has another flux at this time and band"
        conflicts = rejected_rows(given, new.at(is_seen & ~is_copy), bands, reason)
        self._log.reject_rows(rows for rows in (repeated.filter(copies > 0), conflicts) if len(rows))
        return in_order(new.at(~(is_seen | is_copy)))

    def _check_dust(self, objects: pa.Table, given: pa.Table, owners: Integers) -> None:
        """Refuse new epochs whose correction for Milky Way dust is not that of the object's old ones."""
        was, now = (table["is_dereddened"].take(owners) for table in (objects, given))
        is_mixed = pc.and_(pc.not_equal(was, now), pc.greater(objects["n_obs"].take(owners), 0))
        for name in objects["object_id"].take(owners).filter(is_mixed)[:1].to_pylist():
            raise SncatError(
                f"of the old and the new fluxes of '{name}', only one set is corrected for Milky Way dust. "
                "If the two are alike, say so with a column is_dereddened, or with MWEBV_APPLYFLAG."
            )


def _matched(old: Observations, new: Observations, bands: int) -> tuple[Bools, Bools]:
    """Return which new rows have the object, band and time of an old one, and which are copies of one."""
    # Complex numbers sort by their real part first: by object and band, and then by time.
    old_keys, new_keys = (rows.owner * bands + rows.band + 1j * rows.mjd for rows in (old, new))
    order = np.argsort(old_keys)
    first, end = (np.searchsorted(old_keys[order], new_keys + 1j * step) for step in (-ROUNDING, ROUNDING))
    new_at = np.repeat(np.arange(len(first)), end - first)
    old_at = order[first[new_at] + np.arange(len(new_at)) - offsets_from(end - first)[new_at]]
    was, now = old.at(old_at), new.at(new_at)
    is_same_time = np.abs(was.mjd - now.mjd) < SAME_TIME
    is_same_flux = np.abs(was.flux - now.flux) <= SAME_FLUX * np.maximum(np.abs(was.flux), was.flux_err)
    is_same_flux &= np.isclose(was.flux_err, now.flux_err, rtol=SAME_FLUX, atol=0)
    # Equal upper limits, or a row beside the old one's own copy, may well be the next exposure.
    is_rounded = (was.flux != 0) & ~np.isin(old_at, old_at[is_same_time])
    rows = np.arange(len(first))
    is_copy = np.isin(rows, new_at[is_same_flux & (is_same_time | is_rounded)])
    return np.isin(rows, new_at[is_same_time]), is_copy


class AppendedTruth:
    def __init__(self) -> None:
        self._given: list[pa.Table] = []

    def add(self, objects: pa.Table, truth: pa.Table | None) -> None:
        """Note a row of truth for each object. Of two for one object, the first counts."""
        if truth is not None and len(rows := truth_rows(objects, truth)):
            self._given.append(conformed(TRUTH, rows))

    def parts(self, earlier: StoredRun, output: Output) -> list[Part]:
        """Return the parts of the earlier truth, with what has arrived."""
        parts = earlier.parts(TRUTH)
        if not self._given:
            return parts
        given = pa.concat_tables(self._given)
        ids = given["object_id"].combine_chunks()
        given = given.take(pc.index_in(ids.unique(), ids))
        for number, part in enumerate(parts):
            ids = earlier.read_part(part, ["object_id"])[0]
            rows = pc.index_in(ids, given["object_id"])
            if rows.null_count < len(rows):
                stored = earlier.read_part(part)
                if (now := conformed(TRUTH, overlaid(stored, given.take(rows)))) != stored:
                    parts[number] = output.draft(TRUTH, now)
                given = given.filter(pc.invert(pc.is_in(given["object_id"], ids)))
        return [*parts, output.draft(TRUTH, given)] if len(given) else parts
