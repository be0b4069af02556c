"""The objects that a stored model learnt from: a sample of them, and how to know one again."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sncat.arrays import Bools, Columns
from sncat.jobs.predict.samples import MOST_OBJECTS, spaced
from sncat.jobs.training.chunk_sources import joined_chunks
from sncat.jobs.twins import grouped_sightings, sightings
from sncat.runs.chunks import Chunk
from sncat.runs.stored import StoredRun
from sncat.runs.stored_chunks import stored_chunks
from sncat.schema.datasets import LIGHTCURVES


class TrainingObjects:
    """The objects `ids` of `dataset`. Only `sample`, a bounded number of them, keeps its light curves."""

    def __init__(self, dataset: StoredRun, ids: pa.Array) -> None:
        self.dataset, self.ids = dataset, ids
        wanted = ids.take(spaced(len(ids), MOST_OBJECTS))
        self._sightings: list[Columns] = []
        pieces = []
        for stored in stored_chunks(dataset) if len(ids) else ():
            names = dataset.read_part(stored.objects, ["object_id"])[0]
            if len(positions := np.flatnonzero(pc.is_in(names, ids))):
                chunk = stored.read()
                self._sightings.append(sightings(chunk.take(positions)))
                pieces.append(chunk.take(np.flatnonzero(pc.is_in(names, wanted))))
        self.sample = joined_chunks(pieces) if pieces else None

    def are_in(self, chunk: Chunk, dataset: StoredRun) -> Bools:
        """Return which objects of a chunk of `dataset` the model was trained on.

        A name means the same object in versions of one data set. In another, it must share a measurement too.
        A training object's twin, under whatever name, counts as well.
        """
        names = chunk.objects["object_id"]
        is_seen = np.array(pc.is_in(names, self.ids))
        if is_seen.any() and dataset.name != self.dataset.name:
            is_seen = self._share_a_measurement(chunk, is_seen)
        is_same = dataset.record == self.dataset.record
        if is_seen.all() or not self._sightings or (is_same and dataset.job == "simulate"):
            return is_seen
        new = np.flatnonzero(~is_seen)
        datasets = [self.dataset] if is_same else [self.dataset, dataset]
        pieces = [*((0, piece) for piece in self._sightings), (len(datasets) - 1, sightings(chunk.take(new)))]
        # Each object's group is named by its first row, and the training objects come first.
        groups = grouped_sightings(datasets, pieces)["supernova"].to_numpy()
        is_seen[new] = groups[-len(new) :] < len(groups) - len(new)
        return is_seen

    def _share_a_measurement(self, chunk: Chunk, is_named: Bools) -> Bools:
        """Return which objects share a point with their namesakes. Any two could share a zero."""
        objects, curves, _ = chunk.take(np.flatnonzero(is_named))
        names = objects["object_id"].take(np.repeat(np.arange(len(objects)), np.diff(curves.offsets)))
        ours = pa.table({"object_id": names, "mjd": curves.mjd, "flux": curves.flux})
        filters = [("object_id", "in", objects["object_id"].to_pylist()), ("flux", ">", 0)]
        theirs = self.dataset.read(LIGHTCURVES, ours.column_names, filters)
        shared = ours.join(theirs, ours.column_names, join_type="left semi")
        return np.array(pc.is_in(chunk.objects["object_id"], shared["object_id"]))
