"""A survey's blocks, gathered into the parts of a data set."""

import hashlib
import itertools
import json
import math
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

import numpy as np
import pyarrow as pa

from sncat.arrays import Columns, Ints
from sncat.curves import between, joined, offsets_from
from sncat.errors import SncatError
from sncat.formats.batch import batch_bounds
from sncat.formats.shards import Shard
from sncat.jobs.ingest.writing import draft_shard
from sncat.jobs.simulate.options import Simulate
from sncat.jobs.simulate.setup import Telescope
from sncat.parallel import ordered_map
from sncat.progress import progress
from sncat.runs.output import Output
from sncat.schema.datasets import BANDPASSES, DATASETS
from sncat.simulation.survey import Block, Survey

# A survey that detects under one candidate in LEAST_EFFICIENT, once it has drawn PATIENCE, is refused.
PATIENCE, LEAST_EFFICIENT = 50_000, 2000
BLOCKS_AT_ONCE = 10_000  # that a cluster is asked to count
COUNTED = ("objects", "observations", "ia", "typed")


def write_survey(options: Simulate, telescope: Telescope, survey: Survey, output: Output) -> None:
    """Write the data set. Only a few parts are in memory at once."""
    write = partial(_write_blocks, options, telescope.bandpass_rows["band"].to_pylist(), output)
    if output.is_clustered:
        counts = _write_on_cluster(options, survey, output, write)
    else:
        counts = write(_detected(options, survey), 0)
    totals = dict(zip(COUNTED, counts.tolist(), strict=True))
    output.write(BANDPASSES, telescope.bandpass_rows)
    coefficients = {"alpha": [options.alpha], "beta": [options.beta]} if options.truth else {}
    output.write(DATASETS, {"survey": [telescope.preset], **coefficients})
    if not options.truth:
        del totals["ia"]
    low, high = survey.population.redshifts
    output.report(simulated=f"like {options.like}" if options.like else "the built-in survey", **totals)
    output.report(redshifts=f"{low:g} to {high:g}")


def _write_blocks(
    options: Simulate, bands: list[str], output: Output, blocks: Iterator[Block], first: int
) -> Ints:
    """Write the objects, numbered from `first`, and return what is `COUNTED` of them."""
    prefix, totals = _id_prefix(options), np.zeros(len(COUNTED), np.int64)

    def shards() -> Iterator[Shard]:
        for block in _in_parts(blocks):
            count, start = len(block.truth["z"]), first + totals[0]
            ids = [f"{prefix}-{number:08}" for number in range(start, start + count)]
            objects = pa.table(block.objects | {"object_id": ids})
            typed = count - objects["spec_type"].null_count
            totals[:] += count, len(block.curves.mjd), block.truth["is_ia"].sum(), typed
            yield Shard(objects, block.curves, bands, pa.table(block.truth) if options.truth else None)

    with closing(ordered_map(partial(draft_shard, output), shards())) as written:
        for parts in progress(written, unit="parts"):
            output.keep(parts)
    return totals


def _write_on_cluster(
    options: Simulate, survey: Survey, output: Output, write: Callable[[Iterator[Block], int], Ints]
) -> Ints:
    """An ID depends on the objects before it, so workers first count each block, then make it again."""
    objects, rows = _block_sizes(options, survey, output).T
    starts, groups = offsets_from(objects).tolist(), list(batch_bounds(rows))

    def write_group(number: int) -> tuple[Ints]:
        indices = range(*groups[number])
        blocks = (_between(survey.block(options.seed, at), 0, options.count - starts[at]) for at in indices)
        return (write(blocks, starts[indices[0]]),)

    written = output.steps(write_group, [str(first) for first, _ in groups], "parts")
    return np.sum([counts for (counts,) in written], axis=0)


def _block_sizes(options: Simulate, survey: Survey, output: Output) -> Ints:
    """Return the numbers of objects and of observations in each block that the count needs."""

    def size(first: int, number: int) -> tuple[int, int]:
        curves = survey.block(options.seed, first + number).curves
        return len(curves.offsets) - 1, len(curves.mjd)

    sizes, found = list[tuple[int, ...]](), 0
    while found < options.count:
        per_block = max(found, 1) / len(sizes) if sizes else survey.candidates_per_block
        more = min(math.ceil((options.count - found) / per_block), BLOCKS_AT_ONCE)
        for one in output.steps(partial(size, len(sizes)), list(map(str, range(more))), "blocks"):
            if found < options.count:
                sizes.append(one)
                found += one[0]
                _check_efficiency(options, found, len(sizes) * survey.candidates_per_block)
    return np.array(sizes)


def _id_prefix(options: Simulate) -> str:
    """Return what keeps two simulations' objects apart, since a joint fit counts an ID once."""
    unused = [name for name in ("as_observed", "variety") if not getattr(options, name)]
    left_out = ("name", "count", "truth", *unused)
    drawn = {name: value for name, value in options.written().items() if name not in left_out}
    return "sim" + hashlib.sha256(json.dumps(drawn, sort_keys=True).encode()).hexdigest()[:6]


def _detected(options: Simulate, survey: Survey) -> Iterator[Block]:
    """Yield the first `options.count` detected objects."""
    found = 0
    with closing(ordered_map(partial(survey.block, options.seed), itertools.count())) as blocks:
        for number, block in enumerate(blocks, start=1):
            yield _between(block, 0, options.count - found)
            found += len(block.truth["z"])
            if found >= options.count:
                return
            _check_efficiency(options, found, number * survey.candidates_per_block)


def _check_efficiency(options: Simulate, found: int, drawn: int) -> None:
    if found < options.count and drawn >= max(PATIENCE, LEAST_EFFICIENT * found):
        raise SncatError(
            f"the survey detected {found:,} of the first {drawn:,} supernovae. Lower the top of "
            "--z-range, or --min-snr, or --min-bands."
        )


def _in_parts(blocks: Iterator[Block]) -> Iterator[Block]:
    """Yield the same objects, as many at a time as a part holds."""
    waiting = list[Block]()
    for block in blocks:
        waiting.append(block)
        counts = np.concatenate([np.diff(one.curves.offsets) for one in waiting])
        *full, last = list(batch_bounds(counts)) or [(0, 0)]
        if full:
            together = _joined(waiting)
            yield from (_between(together, *bounds) for bounds in full)
            waiting = [_between(together, *last)]
    yield _joined(waiting)


def _between(block: Block, first: int, end: int) -> Block:
    objects, truth = ({name: column[first:end] for name, column in named.items()} for named in block[:2])
    return Block(objects, truth, between(block.curves, first, end))


def _joined(blocks: list[Block]) -> Block:
    def stacked(pieces: tuple[Columns, ...]) -> Columns:
        return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}

    objects, truth, curves = zip(*blocks, strict=True)
    return Block(stacked(objects), stacked(truth), joined(curves))
