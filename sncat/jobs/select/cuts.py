"""The cuts that come before the rule: which apply, in what order, and which each object fails."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from sncat.errors import SncatError
from sncat.runs.inputs import Inputs
from sncat.runs.stored import StoredRun
from sncat.schema.datasets import OBJECTS, TRUTH
from sncat.storage.selects import identifier, text

if TYPE_CHECKING:
    import pyarrow as pa

    from sncat.jobs.select.workspace import Workspace

# Columns of sql/select/basic_cuts.sql
HAS_DISTANCE = ("has a fit", "has a redshift")
HAS_TRUE_TYPE = "has a true type"
IS_CALIBRATED = "within the calibration's redshifts"
HAS_DUST = "has a Milky Way E(B-V)"
MAY_BE_IA = "not typed as a non-Ia"


class Cuts(NamedTuple):
    """`failing` has, for each of the user's conditions in `added` and `changed`, the IDs that fail it."""

    is_standard: bool
    dropped: Sequence[str]
    changed: Mapping[Any, str]
    added: Sequence[str]
    failing: Mapping[str, Callable[[], "pa.ChunkedArray"]]


def reads_truth(inputs: Inputs, sql: str) -> bool:
    """Return whether a query reaches `truth`, or a run whose rows come from it."""
    reads = inputs.reads(sql)
    kinds = {run.result.summary.get("kind") for run in reads.runs if run.result.job == "select"}
    return TRUTH.name in reads.tables or bool(kinds & {"forecast", "calibration"})


def failing_objects(
    inputs: Inputs,
    fits: StoredRun,
    conditions: Iterable[str],
    *,
    may_read_truth: bool = False,
    inherited: Sequence[str] = (),
    dataset_name: str | None = None,
) -> dict[str, Callable[[], "pa.ChunkedArray"]]:
    """Return, for each SQL condition, a function that gives the IDs that fail it.

    One that reads another table or a file is evaluated now, since its outcome keys the run.
    `dataset_name` is what the conditions see as `dataset`: a simulation goes by the name of its data.
    """
    failing: dict[str, Callable[[], pa.ChunkedArray]] = {}
    label = dataset_name or fits.dataset.name
    for condition in conditions:
        sql = _condition_query(fits, condition, label)
        if _is_self_contained(condition):
            failing[condition] = cache(partial(_failing_ids, fits, condition, partial(fits.query, sql)))
            inputs.fingerprint(f"cut {len(inputs.fingerprints) + 1}", repr((label, fits.name)))
            continue
        ids = _failing_ids(fits, condition, partial(inputs.query, sql, record=True))
        if not may_read_truth and reads_truth(inputs, sql):
            owner = "the calibration's " * (condition in inherited)
            raise SncatError(
                f"{owner}--cut {condition!r} reads the truth or a forecast, which a measurement must not. "
                "Cut on what is observed."
            )
        failing[condition] = partial(ids.slice, 0)
        outcome = hashlib.sha256(repr(ids.to_pylist()).encode()).hexdigest()
        inputs.fingerprint(f"cut {len(inputs.fingerprints) + 1}", outcome)
    return failing


@cache
def _is_self_contained(condition: str) -> bool:
    """Return whether a condition names no table and no file."""
    import duckdb

    from sncat.storage.database import readable_errors
    from sncat.storage.statements import named_in

    with _naming(condition), readable_errors(), duckdb.connect() as connection:
        named = named_in(connection, f"select ({condition}\n)")
    return not (named.tables or named.paths)


def _condition_query(fits: StoredRun, condition: str, label: str) -> str:
    value, dataset = f"({condition}\n)", fits.dataset  # the line break ends any comment
    labelled = f"replace ({text(label)} as dataset)"
    return f"""
        select object_id, {value} is not true, typeof({value})
        from (select * exclude (n_obs, version) {labelled} from history.objects
            where dataset = {text(dataset.name)} and version = {dataset.version}) as objects
        left join (select * {labelled} from history.salt_fits
            where run = {text(fits.name)} and version = {fits.version}) as salt_fits
        using (dataset, object_id)
        order by object_id
    """


def _failing_ids(fits: StoredRun, condition: str, query: Callable[[], "pa.Table"]) -> "pa.ChunkedArray":
    with _naming(condition):
        rows = query()
    if len(rows) != sum(part.rows for part in fits.dataset.parts(OBJECTS)) or rows[2][0].as_py() != "BOOLEAN":
        raise SncatError(f"--cut {condition!r} is not true or false for each object.")
    return rows[0].filter(rows[1])


@contextmanager
def _naming(condition: str) -> Iterator[None]:
    try:
        yield
    except SncatError as error:
        raise SncatError(f"--cut {condition!r}: {error}") from None


def apply_cuts(work: "Workspace", cuts: Cuts, needs: Sequence[str] = ()) -> list[str]:
    """Define `checked_objects` from `diagram`, and return the labels of its cuts in order.

    `needs` names the basic cuts that apply beside those of `HAS_DISTANCE`.
    """
    work.view("basic_cuts")
    basic = {label: f"{identifier(label)} is not true" for label in (*HAS_DISTANCE, *needs)}
    last = {MAY_BE_IA: basic.pop(MAY_BE_IA)} if MAY_BE_IA in basic else {}
    own = {}
    for number, (condition, ids) in enumerate(cuts.failing.items()):
        work.give(f"failing_{number}", {"object_id": ids()})
        own[condition] = f"object_id in (from failing_{number})"
    quality = {}
    if cuts.is_standard:
        work.view("quality_cuts")
        for column in work.rows("from quality_cuts limit 0").column_names[1:]:
            name, _, label = column.partition(": ")
            if name in cuts.changed:
                quality[cuts.changed[name]] = own[cuts.changed[name]]
            elif name not in cuts.dropped:
                quality[label] = f"{identifier(column)} is false"
    fails = basic | quality | last | {condition: own[condition] for condition in cuts.added}
    labels = ", ".join(map(text, fails))
    unused = ", ".join(map(identifier, (*HAS_DISTANCE, HAS_DUST, HAS_TRUE_TYPE, IS_CALIBRATED, MAY_BE_IA)))
    work.view(
        "checked_objects",
        f"""
        select
            * exclude (fails),
            list_position(fails, true) as failed_cut,
            list_where([{labels}], fails) as failed_cuts
        from (
            select basic_cuts.* exclude ({unused}), [{", ".join(fails.values())}] as fails
            from basic_cuts {"left join quality_cuts using (object_id)" * cuts.is_standard}
        )
        """,
    )
    return list(fails)
