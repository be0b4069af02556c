"""Running a job: find its key, compute it if it is new, and commit it under its name."""

import hashlib
import importlib
import json
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple, Protocol

from sncat.errors import SncatError, Unavailable
from sncat.parallel import one_blas_thread
from sncat.progress import notice
from sncat.runs.inputs import Inputs
from sncat.runs.options import Options
from sncat.runs.output import Output
from sncat.runs.stored import StoredRun
from sncat.storage.claims import Claim
from sncat.storage.folder import Folder
from sncat.storage.places import check_owner
from sncat.storage.records import Result, Run
from sncat.storage.writer import Commit, input_names, name_is_taken
from sncat.version import VERSION


class Job(Protocol):
    """What `Job(options, inputs)` in a job's module makes. Making it is cheap; `run` does the work."""

    algorithm: int  # raised whenever the same inputs would give other results

    def run(self, output: Output) -> None: ...


class Outcome(NamedTuple):
    run: Run
    reused: bool


def run_job(folder: Folder, options: Options, scheduler: str | None = None) -> Outcome:
    """With `scheduler`, the address of a Dask cluster, chunks and trials run there."""
    folder.check_writable()
    started = time.perf_counter()
    inputs = Inputs(folder, options.name, lambda needed: run_job(folder, needed, scheduler).run)
    module = importlib.import_module(".job", type(options).__module__.rpartition(".")[0])
    # A job whose main table depends on its inputs, as that of `predict` does, has a function to name it.
    table = module.main_table(options, inputs) if hasattr(module, "main_table") else options.table
    taken = folder.snapshot().newest.get(options.name)
    if taken and taken.result.main_table != table:
        raise name_is_taken(options.name, taken.result.job)
    job: Job = module.Job(options, inputs)
    result = _pending_result(options, inputs, job.algorithm, table)
    commit = Commit(options.name, options.written(), inputs.runs, result, inputs.follows)

    snapshot = folder.snapshot()
    newest = snapshot.newest.get(options.name)
    known = next(iter(snapshot.with_results([result.key])), None)
    damaged = {part.path for part in StoredRun(folder, known).damage()} if known else set()
    if damaged:
        notice(f"The file {min(damaged)} of {known} is missing or damaged, so it is computed again.")
    elif (
        newest and newest.result.key == result.key and input_names(newest.inputs) == input_names(inputs.runs)
    ):
        return Outcome(newest, reused=True)
    elif known:
        return Outcome(_commit(folder, commit), reused=True)

    pending = commit.as_run(0, newest.version + 1 if newest else 1)
    with _working(folder, pending, scheduler) as (output, claim):
        with one_blas_thread():
            job.run(output)
        result = replace(result, summary=output.summary, seconds=time.perf_counter() - started)
        borrowed = {part.path for part in output.parts} - output.written()
        if inherited := damaged & borrowed:
            raise SncatError(
                f"the file {min(inherited)} came from an earlier version of '{options.name}'. Run the jobs "
                "of its versions again, oldest first; `sncat log` lists them."
            )
        commit = commit._replace(result=result, parts=output.parts, borrowed=borrowed, mends=damaged)
        return Outcome(_commit(folder, commit, claim), reused=False)


@contextmanager
def _working(folder: Folder, pending: Run, scheduler: str | None) -> Iterator[tuple[Output, Claim]]:
    """Claim a batch, and afterwards delete what was not committed, unless a rerun can resume from it."""
    check_owner(folder.place)
    key, was_interrupted = pending.result.key, False
    claim = Claim(folder.registry.engine, folder.store, pending)
    output = Output(folder, pending, claim, scheduler)
    try:
        yield output, claim
    except (Unavailable, KeyboardInterrupt, SystemExit, MemoryError):
        was_interrupted = True
        raise
    finally:
        with closing(claim), suppress(Unavailable):  # `gc` finds what cannot be deleted now
            output.stop()
            if not (was_interrupted and claim.has_steps()) and claim.is_held():
                # Only the registry knows whether an interrupted commit took effect.
                claim.finish(output.written() - {part.path for part in folder.registry.parts_of(key)})


def _pending_result(options: Options, inputs: Inputs, algorithm: int, table: str) -> Result:
    """Return the result as it will be, but for its summary and its time."""
    written = options.written()
    keyed = {option.name: written[option.name] for option, _ in options.items() if option.doc.keyed}
    sources = {role: run.result.key for role, run in inputs.runs.items()}
    identity = json.dumps([options.command, algorithm, keyed, sources, inputs.fingerprints], sort_keys=True)
    return Result(
        key=hashlib.sha256(identity.encode()).hexdigest(),
        job=options.command,
        main_table=table,
        algorithm=algorithm,
        code_version=VERSION,
        fingerprints=inputs.fingerprints,
        summary={},
        seconds=0.0,
    )


def _commit(folder: Folder, commit: Commit, claim: Claim | None = None) -> Run:
    with folder.registry.writing() as writer:
        if claim:
            claim.confirm()
        run_id = writer.commit(commit)
    return folder.snapshot().with_id(run_id)
