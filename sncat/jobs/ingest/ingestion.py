"""From the user's files to the parts of a data set."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa

from sncat.errors import SncatError
from sncat.formats.batch import Batch, Note, Rejection
from sncat.formats.cleaning import IgnoredEpochs, cleaned, rejected_rows
from sncat.formats.curve_tables import TableRules
from sncat.formats.files import Entry, file_entry
from sncat.formats.fluxes import FluxOptions
from sncat.formats.inventory import Inventory
from sncat.formats.magnitudes import UNKNOWN
from sncat.formats.metadata import ObjectTable
from sncat.formats.reading import Reader, ReadResult
from sncat.formats.roles import INGESTED, OBSERVATION, check_roles, check_used, find_columns
from sncat.formats.shards import Shard
from sncat.formats.snana.kcor import filter_for
from sncat.formats.snana.keys import FLAG_COLUMNS
from sncat.formats.surveys import Survey, SurveyChoice
from sncat.formats.tables.base import Source
from sncat.jobs.fit.bandpasses import has_curve
from sncat.jobs.ingest.appending import Append
from sncat.jobs.ingest.calibration import Calibration, described
from sncat.jobs.ingest.conventions import (
    Conventions,
    check_zero_point,
    defining_versions,
    in_force,
    write_defining_versions,
)
from sncat.jobs.ingest.options import Ingest
from sncat.jobs.ingest.stated import Reddening, with_type
from sncat.jobs.ingest.writing import IngestLog, draft_shard
from sncat.parallel import ordered_map
from sncat.progress import progress
from sncat.runs.output import Output
from sncat.runs.stored import StoredRun
from sncat.schema.datasets import BANDPASSES, DATASETS
from sncat.storage.records import Part


def ingest(
    options: Ingest,
    frames: Sequence[Source],
    object_frame: Source | None,
    earlier: StoredRun | None,
    catalog: Path,
    output: Output,
) -> None:
    """Write a data set, which holds everything in `earlier` too."""
    check_roles(INGESTED, options.column)
    log, calibration = IngestLog(output), Calibration(options)
    tables = options.objects or ()
    with ExitStack() as cleanup:
        append = cleanup.enter_context(Append(earlier, output, log)) if earlier else None
        inventory = Inventory(options.paths, tables, catalog, cleanup)
        has_curves = bool(options.paths or frames)
        versions = defining_versions(earlier) if earlier else []
        conventions = in_force(options, versions, has_curves=has_curves)
        reddening = Reddening(conventions, in_force(None, versions, has_curves=has_curves))
        choice = SurveyChoice(options.survey, conventions.type_code, append.survey if append else None)
        flux_options = FluxOptions(options.zero_point, conventions.limit_sigma, conventions.column)
        reader = Reader(TableRules(choice, flux_options), skip_corrupt=options.skip_corrupt)
        for path in reversed(tables):  # the reader's first prevails
            only = options.only_columns.get(path.name)
            reader.add_object_table(reader.open(file_entry(path)), () if only is None else only.split(","))
        if object_frame:
            reader.add_object_table(object_frame)
        # A table of objects may cover many surveys, so it adds none to a data set that has light curves.
        only_describes = bool(append and not has_curves and (append.has_curves or not reader.object_tables))
        found: Iterable[ReadResult] = ()
        if has_curves:
            found = reader.read(inventory, frames)
        elif reader.object_tables:
            found = reader.without_curves(adds_objects=not only_describes)
        else:
            reader.survey = choice.named(None)
        ignored = IgnoredEpochs(inventory.ignore_lists, append.ignored if append else None)
        bands_met: set[str] = set()

        def store(batch: Batch) -> tuple[Shard, Shard | None, list[pa.Table], list[Part]]:
            bands_met.update(map(batch.survey.band, batch.bands))
            batch, excluded = _without_bands(batch, conventions.exclude_band)
            shard, rejected = cleaned(batch, ignored, conventions.photflag_mask)
            shard, known = append.split(shard) if append else (shard, None)
            shard = shard._replace(objects=with_type(reddening.applied(shard.objects), options.spec_type))
            return shard, known, excluded + rejected, draft_shard(output, shard)

        parts: list[Part] = []
        for shard, known, rejected, drafts in progress(
            ordered_map(store, _without_repeated_ids(found, log)), unit="shard"
        ):
            log.add(shard, rejected)
            parts += drafts
            if append and known:
                append.add(known)
        if reader.survey is None or not (log.ids or only_describes):
            raise _nothing_found(options, log)
        check_used(options.column, [*reader.used_columns, *(FLAG_COLUMNS if log.has_snana else ())])
        if options.photflag_mask and has_curves:
            reader.check_flags()
        if append:
            check_zero_point(options, conventions, reader.used_zero_points)
            append.finish(options, reader, reddening, parts)
            write_defining_versions(append.earlier, versions, output)
        else:
            output.keep(parts)
        reddening.check_used(options)
        _check_object_tables(reader.object_tables, log)
        _check_excluded(options, reader.survey, bands_met, calibration)
        _check_converted_once(calibration, conventions, reader)
        _describe(calibration, reader.survey, inventory.filters, append, log, output)
    if options.zero_point is not None and not reader.used_zero_points:
        log.notes.append("--zero-point was not used: it is for a table's fluxes that have no zp column")
    output.report(other_files=inventory.other_files or None, not_read=reader.not_read())
    log.finish()


def _without_repeated_ids(found: Iterable[ReadResult], log: IngestLog) -> Iterator[Batch]:
    """Yield the batches without the objects whose ID has come before.

    Realisations of a simulation use the same IDs for other supernovae. Those are kept, as ID-2 and so on.
    """
    peaks: dict[str, float] = {}
    renamed = 0
    for item in found:
        if isinstance(item, Rejection):
            log.reject([item])
        elif isinstance(item, Note):
            log.notes.append(item.text)
        else:
            ids = item.objects["object_id"].to_pylist()
            if item.truth is not None and "t0" in item.truth.column_names:
                given, ids = ids, _told_apart(ids, item.truth["t0"].to_numpy().tolist(), peaks)
                if ids != given:
                    renamed += sum(map(str.__ne__, ids, given))
                    place = item.objects.column_names.index("object_id")
                    item = item._replace(objects=item.objects.set_column(place, "object_id", [ids]))
            is_first = np.ones(len(ids), bool)
            for at, name in enumerate(ids):
                is_first[at] = name not in log.ids
                log.ids.add(name)
            if not is_first.all():
                counts = np.bincount(item.rows.owner, minlength=len(ids)).tolist()
                sources = item.objects["source"].to_pylist()
                log.reject(
                    Rejection(sources[at], "an earlier object has the same ID", ids[at], counts[at])
                    for at in np.flatnonzero(~is_first)
                )
                item = item.only(is_first)
            yield item
    if renamed:
        log.notes.append(f"{renamed:,} simulated objects had another's ID, and now end in -2, -3 and so on")


def _told_apart(ids: list[str], true_peaks: list[float], peaks: dict[str, float]) -> list[str]:
    """Return IDs that repeat only where the true time of peak does. `peaks` holds those met so far."""
    names = []
    for given, peak in zip(ids, true_peaks, strict=True):
        name, number = given, 1
        while not math.isnan(peak) and peaks.setdefault(name, peak) != peak:
            number += 1
            name = f"{given}-{number}"
        names.append(name)
    return names


def _without_bands(batch: Batch, excluded: Sequence[str]) -> tuple[Batch, list[pa.Table]]:
    names = [batch.survey.band(band) for band in batch.bands]
    codes = np.flatnonzero(np.isin(names, [batch.survey.band(band) for band in excluded])) if excluded else ()
    if not (len(codes) and (is_out := np.isin(batch.rows.band, codes)).any()):
        return batch, []
    rejected = rejected_rows(batch.objects, batch.rows.at(is_out), names, "--exclude-band names its band")
    return batch._replace(rows=batch.rows.at(~is_out)), [rejected]


def _check_excluded(options: Ingest, survey: Survey, met: set[str], calibration: Calibration) -> None:
    for band in (survey.band(band) for listed in options.exclude_band for band in listed.split(",")):
        if band not in met and not filter_for(band, calibration.filters, survey.band):
            raise SncatError(f"--exclude-band: the data have no band '{band}', only {' '.join(sorted(met))}.")


def _check_converted_once(calibration: Calibration, conventions: Conventions, reader: Reader) -> None:
    names = {"zpsys": OBSERVATION["zpsys"]}
    found = find_columns(sorted(reader.used_columns), names, conventions.column, "the table")
    if found and calibration.converts:
        raise SncatError(
            f"the column '{found['zpsys']}' already gives the magnitude system. To state it with --kcor or "
            "--mag-system instead, add --column zpsys=."
        )


def _check_object_tables(tables: Sequence[ObjectTable], log: IngestLog) -> None:
    """Refuse a table that describes no object, unless it is an override beside a table that does."""
    for table in tables:
        if not table.matched:
            if not (table.is_override and any(other.matched for other in tables)):
                raise table.mismatch()
            log.notes.append(f"{table.name} has none of these objects")
        log.reject(table.unmatched_rows())


def _nothing_found(options: Ingest, log: IngestLog) -> SncatError:
    where = ", ".join(map(str, (options.paths or options.objects or ())[:3])) or "the table"
    cause = f" {log.rejections[0].source}: {log.rejections[0].reason}." if log.rejections else ""
    return SncatError(f"there are no light curves in {where}.{cause}")


def _describe(
    calibration: Calibration,
    survey: Survey,
    shipped: list[Entry],
    append: Append | None,
    log: IngestLog,
    output: Output,
) -> None:
    """Write the bandpasses and the data set's own row."""
    stored = append.bandpasses if append else {}
    rows = calibration.rows(log.bands | stored.keys(), survey, shipped, stored, is_snana=log.has_snana)
    write = append.write_if_changed if append else output.write
    write(BANDPASSES, pa.Table.from_pylist(rows))
    description = append.description if append else {"survey": survey.name, **log.coefficients()}
    write(DATASETS, pa.Table.from_pylist([description]))
    output.report(survey=survey.name, bands=" ".join(row["band"] for row in rows) or None)
    output.report(mag_system=described(rows))
    log.notes += calibration.notes
    if unknown := [row["band"] for row in rows if not has_curve(row)]:
        log.notes.append(f"no curve is known for {' '.join(unknown)}; see --survey, --kcor and --bandpass")
    if any(row["mag_system"] == UNKNOWN and has_curve(row) for row in rows):
        log.notes.append("SALT fits and simulations need the magnitude system; see --kcor and --mag-system")
