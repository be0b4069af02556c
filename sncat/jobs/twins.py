"""Which objects of some data sets are one supernova. No truth is read."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sncat.arrays import Columns, Floats, Ints, gathered
from sncat.identity.measurements import least_hashes, sharing_pairs
from sncat.identity.twins import Sightings, bright_period, group_twins
from sncat.parallel import ordered_map
from sncat.runs.stored import StoredRun
from sncat.runs.stored_chunks import Chunk, stored_chunks
from sncat.schema.datasets import OBJECTS

SIGMAS = 3
# A redshift's error counts as at least this: a spectrum's, and a photo-z's in units of 1 + z.
SPECTROSCOPIC_ERROR, PHOTOMETRIC_ERROR = 0.0003, 0.02


def supernova_groups(datasets: Sequence[StoredRun], fitted: pa.Table | None = None) -> pa.Table:
    """Return `dataset, object_id, supernova` for each object, in the order of the data sets and their rows.

    `supernova` is the row of the first object that is the same supernova. `fitted` has `dataset, object_id,
    t0, z` for any of the objects: with it, two of any one name are twins if their peaks and redshifts agree.
    """
    if [dataset.job for dataset in datasets] == ["simulate"]:  # it draws each supernova once
        ids = datasets[0].read(OBJECTS, ["object_id"])["object_id"]
        alone = {
            "dataset": pa.repeat(datasets[0].name, len(ids)),
            "object_id": ids,
            "supernova": np.arange(len(ids)),
        }
        return pa.table(alone)
    found = (
        (number, piece)
        for number, dataset in enumerate(datasets)
        for piece in ordered_map(lambda stored: sightings(stored.read()), stored_chunks(dataset))
    )
    return grouped_sightings(datasets, found, fitted)


def grouped_sightings(
    datasets: Sequence[StoredRun], seen: Iterable[tuple[int, Columns]], fitted: pa.Table | None = None
) -> pa.Table:
    """As `supernova_groups`, for some objects only. Their `sightings` come with their data set's position."""
    names = [dataset.name for dataset in datasets]
    columns = gathered(
        piece | {"dataset": np.full(len(piece["name"]), number, np.int16)} for number, piece in seen
    )
    copies, number = sharing_pairs(columns.pop("hashes")), columns["dataset"]
    # A simulation's positions are those of the survey that it imitates.
    columns["ra"][np.array([dataset.job == "simulate" for dataset in datasets])[number]] = np.nan
    columns["family"] = np.array([names.index(name) for name in names], np.int16)[number]
    rows = pa.table({"dataset": pa.array(names).take(number), "object_id": columns["name"]})
    found = None if fitted is None else rows_in(fitted, rows)
    for name in ("t0", "z"):  # a NaN at the end serves the objects that have no fit
        columns[name] = (
            np.full(len(rows), np.nan) if fitted is None else np.append(fitted[name], np.nan)[found]
        )
    return rows.append_column("supernova", pa.array(group_twins(Sightings(copies=copies, **columns))))


def rows_in(table: pa.Table, objects: pa.Table) -> Ints:
    """Return the first row of `table` that has the `dataset` and `object_id` of each of `objects`, or -1."""
    found = np.full(len(objects), -1)
    for name in objects["dataset"].unique():
        theirs, ours = (pc.equal(one["dataset"], name) for one in (table, objects))
        rows = pc.index_in(objects["object_id"].filter(ours), table["object_id"].filter(theirs))
        found[np.asarray(ours)] = np.append(np.flatnonzero(theirs), -1)[rows.fill_null(-1)]
    pa.default_memory_pool().release_unused()  # Arrow would keep its hash table's memory for itself
    return found


def sightings(chunk: Chunk) -> Columns:
    """Return what tells whether each object is another's twin."""
    objects, curves, _ = chunk
    names = "ra", "dec", "z_spec", "z_spec_err", "z_host", "z_host_err"
    given: dict[str, Floats] = {name: objects[name].to_numpy() for name in names}
    has_spectrum = ~np.isnan(given["z_spec"])
    z = np.where(has_spectrum, given["z_spec"], given["z_host"])
    error = np.where(
        has_spectrum,
        np.fmax(given["z_spec_err"], SPECTROSCOPIC_ERROR),
        np.fmax(given["z_host_err"], PHOTOMETRIC_ERROR * (1 + z)),
    )
    start, end = bright_period(curves)
    return {
        "name": objects["object_id"].combine_chunks(),
        "ra": given["ra"],
        "dec": given["dec"],
        "start": start,
        "end": end,
        "z_low": z - SIGMAS * error,
        "z_high": z + SIGMAS * error,
        "hashes": least_hashes(curves),
    }
