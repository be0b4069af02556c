"""Bounded samples of a data set, by which a model and the data that it is applied to are compared."""

from collections.abc import Sequence

import numpy as np

from sncat.arrays import Ints
from sncat.fitting.events import in_bands
from sncat.jobs.fit.salt.redshifts import from_objects
from sncat.jobs.training.chunk_sources import joined_chunks
from sncat.learning.limits import Traits, traits
from sncat.runs.chunks import Chunk
from sncat.runs.stored import StoredRun
from sncat.runs.stored_chunks import stored_chunks

MOST_OBJECTS, MOST_CHUNKS = 2000, 8


def spaced(count: int, most: int) -> Ints:
    """Return at most `most` evenly spaced positions below `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def sample_of(dataset: StoredRun) -> Chunk:
    """Return objects from all along the data set. The same data set always gives the same ones."""
    chunks = stored_chunks(dataset)
    ends = np.cumsum([chunk.objects.rows for chunk in chunks])
    numbers = np.unique(np.searchsorted(ends, spaced(ends[-1], MOST_CHUNKS), side="right"))
    read = (chunks[number].read() for number in numbers)
    return joined_chunks([one.take(spaced(len(one.objects), MOST_OBJECTS // len(numbers))) for one in read])


def traits_of(chunk: Chunk, bands: Sequence[str], redshift: str | None) -> Traits:
    """Return the traits in a model's bands. `redshift` is the outside one that it knows, if any."""
    z = from_objects(redshift, chunk.objects)[0] if redshift else np.full(len(chunk.objects), np.nan)
    return traits(in_bands(chunk.curves, chunk.bands, bands), len(bands), z)
