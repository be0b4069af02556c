"""What a job found before its data set was appended to."""

from collections.abc import Iterator
from itertools import islice

from sncat.runs.stored import StoredRun
from sncat.storage.folder import Folder
from sncat.storage.records import DATASET, EARLIER, Run

# Names the tables of which a run has a part for each chunk.
CHUNKED_TABLES = "chunked_tables.json"


def earlier_versions(dataset: Run) -> Iterator[Run]:
    """Yield the versions that `--append` built a data set from, the latest first."""
    while EARLIER in dataset.inputs:
        yield (dataset := dataset.inputs[EARLIER])


def earlier_runs(folder: Folder, pending: Run) -> Iterator[StoredRun]:
    """Yield the runs of the pending run's job on earlier versions of its data set, the latest first."""
    versions, count = earlier_versions(pending.dataset), 1
    while keys := [version.result.key for version in islice(versions, count)]:
        runs = folder.snapshot().made_from(keys, pending.result.job)
        for run in sorted(runs, key=lambda run: (keys.index(run.dataset.result.key), -run.id)):
            yield StoredRun(folder, run)
        count = min(4 * count, 1024)


def same_job_before(folder: Folder, pending: Run) -> StoredRun | None:
    """Return the latest of those runs that differs from the pending one only in its data set."""
    alike = earlier_runs(folder, pending)
    return next((run for run in alike if _settings(folder, run.record) == _settings(folder, pending)), None)


def _settings(folder: Folder, run: Run) -> tuple[object, ...]:
    """Return all that decides a job's result, but for its data set."""
    result = run.result
    given = folder.options_class(result.job).restored(run.options).items()
    options = {option.name: value for option, value in given if option.doc.keyed and option.name != DATASET}
    sources = {role: _source(folder, run, source) for role, source in run.inputs.items() if role != DATASET}
    return result.algorithm, options, sources, dict(result.fingerprints)


def _source(folder: Folder, run: Run, source: Run) -> object:
    """Return what identifies an input: its settings, if it was made object by object on the same data."""
    is_along = source.dataset.result.key == run.dataset.result.key
    if is_along and StoredRun(folder, source).has_file(CHUNKED_TABLES):
        return source.result.job, _settings(folder, source)
    return source.result.key
