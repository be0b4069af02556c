"""Which objects of some data sets are one supernova. No truth is read."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from sncat.arrays import Columns, Floats, as_columns
from sncat.identity.measurements import least_hashes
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
    names, pieces = [dataset.name for dataset in datasets], []
    for number, piece in seen:
        count, family = len(piece["name"]), names.index(names[number])
        pieces.append(piece | {"dataset": np.full(count, number), "family": np.full(count, family)})
        if datasets[number].job == "simulate":  # its positions are those of the survey that it imitates
            pieces[-1]["ra"] = np.full(count, np.nan)
    ids = pa.concat_arrays([piece.pop("name") for piece in pieces])
    columns = {name: np.concatenate([piece.pop(name) for piece in pieces]) for name in list(pieces[0])}
    rows = pa.table({"dataset": pa.array(names).take(columns["dataset"]), "object_id": ids})
    t0, z = np.full((2, len(ids)), np.nan)
    if fitted is not None:
        numbered = rows.append_column("row", pa.array(np.arange(len(ids))))
        keys = ["dataset", "object_id"]
        firsts = fitted.group_by(keys, use_threads=False).aggregate([("t0", "first"), ("z", "first")])
        found = as_columns(numbered.join(firsts, keys, join_type="inner"))
        t0[found["row"]], z[found["row"]] = found["t0_first"], found["z_first"]
    return rows.append_column("supernova", pa.array(group_twins(Sightings(name=ids, t0=t0, z=z, **columns))))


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
