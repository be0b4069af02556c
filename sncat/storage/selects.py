"""The SQL that presents the registry and the stored parts as tables."""

import glob
import json
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from sncat.storage.records import Part, Run
from sncat.storage.store import ID_LENGTH, TAIL_LENGTH, batch_of
from sncat.storage.table import Column, Table

MOST_LAYERS = 8  # scans of one table

RUNS = Table(
    name="runs",
    grain="version of a run",
    labels=(),
    columns=(
        Column("run", "text", "The name that the user gave"),
        Column("version", "integer", "Counts from 1 for each name"),
        Column("job", "text", "The command that made it"),
        Column("dataset", "text", "The data set that it worked on; its own name if it took none"),
        Column("dataset_version", "integer", "That data set's version"),
        Column("is_stale", "boolean", "Whether an input, however far upstream, has changed since"),
        Column("options", "text", "Every option, as JSON"),
        Column("summary", "text", "What the job reported, as JSON"),
        Column("code_version", "text", "The release of sncat that computed it"),
        Column("algorithm", "integer", "The version of the job's method"),
        Column("model_versions", "text", "Versions and checksums of the models and files it read, as JSON"),
        Column("seed", "bigint", "The random seed, if the job takes one"),
        Column("seconds", "double", "Time taken, seconds"),
        Column("created", "text", "When it was committed, UTC"),
        Column("key", "text", "Checksum of the job, its options and its inputs"),
    ),
)

RUN_INPUTS = Table(
    name="run_inputs",
    grain="input of a run",
    labels=(),
    columns=(
        *RUNS.columns[:2],
        Column("role", "text", "What the input served as"),
        Column("input_run", "text", "Its name"),
        Column("input_version", "integer", "Its version"),
    ),
)


class Source(NamedTuple):
    """Parts, and the run whose labels their rows take."""

    run: Run
    parts: Sequence[Part]


def text(value: str) -> str:
    """Return an SQL string literal."""
    return "'" + value.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def select_runs(runs: Iterable[Run], stale: Container[Run]) -> str:
    rows = (
        [
            *(run.name, run.version, run.result.job, run.dataset.name, run.dataset.version, run in stale),
            *(json.dumps(run.options), json.dumps(run.result.summary), run.result.code_version),
            *(run.result.algorithm, json.dumps(run.result.fingerprints), run.options.get("seed")),
            *(run.result.seconds, run.created.isoformat(" ", "seconds"), run.result.key),
        ]
        for run in runs
    )
    return _select_values(RUNS, rows)


def select_run_inputs(runs: Iterable[Run]) -> str:
    rows = (
        [run.name, run.version, role, source.name, source.version]
        for run in runs
        for role, source in run.inputs.items()
    )
    return _select_values(RUN_INPUTS, rows)


def _select_values(table: Table, rows: Iterable[list[object]]) -> str:
    return _select_records({column.name: column.type for column in table.columns}, rows)


def _select_records(types: Mapping[str, str], rows: Iterable[list[object]]) -> str:
    """One JSON literal parses far faster than a long VALUES list."""
    records = json.dumps([dict(zip(types, row, strict=True)) for row in rows])
    return f"select unnest(from_json({text(records)}, {text(json.dumps([types]))}), max_depth := 2)"


def union(selects: Sequence[str]) -> str:
    """Join them as a balanced tree, since DuckDB limits the depth of a query."""
    half = len(selects) // 2
    return f"({union(selects[:half])}) union all ({union(selects[half:])})" if half else selects[0]


def label_names(labels: Sequence[str]) -> list[str]:
    return [*labels[:1], "version", *labels[1:]]


def label_value(name: str, run: Run) -> str | int:
    return run.version if name == "version" else (run if name == "run" else run.dataset).name


def file_list(paths: Sequence[str]) -> str:
    return f"[{', '.join(text(glob.escape(path)) for path in paths)}]"


def select_parts(
    table: Table, labels: Sequence[str], sources: Iterable[Source], locate: Callable[[Sequence[str]], str]
) -> str:
    """Return a select of all the sources' rows. DuckDB opens only the files that a filter on labels keeps.

    `locate` turns paths in the store into SQL for a list of files.
    """
    columns = [identifier(column.name) for column in table.columns]

    def scan(paths: Sequence[str]) -> str:
        options = f"filename = true, hive_partitioning = false{_schema_option(table)}"
        return f"read_parquet({locate(paths)}, {options})"

    names, selects = label_names(labels), []
    layers, others = _layers(sources)
    for layer in layers:
        shown = [*(f"{_label(name, layer)} as {name}" for name in names), *columns]
        selects.append(
            f"select {', '.join(shown)} from {scan([part.path for one in layer for part in one.parts])}"
        )
    if others:  # the versions of an appended data set: each file is read once, and joined to all that have it
        numbers: dict[str, int] = {}
        rows: list[list[object]] = [
            [
                *(label_value(name, run) for name in names),
                [numbers.setdefault(one.path, len(numbers)) for one in parts],
            ]
            for run, parts in others
        ]
        types = {name: "integer" if name == "version" else "text" for name in names} | {"files": "ubigint[]"}
        owners = f"select {', '.join(names)}, unnest(files) as file from ({_select_records(types, rows)})"
        shown = [*(f"owners.{name}" for name in names), *(f"parts.{column}" for column in columns)]
        selects.append(
            f"select {', '.join(shown)} from {scan(list(numbers))} as parts "
            f"inner join ({owners}) as owners on parts.file_index = owners.file"
        )
    return " union all ".join(selects) or select_nothing(table, labels)


def _schema_option(table: Table) -> str:
    """Where old parts lack columns, state them all. Unlike `union_by_name`, this opens no file to find out.

    It costs the planner the files' statistics, so other tables go without.
    """
    if not any(column.since for column in table.columns):
        return ""
    fields = (
        f"{text(column.name)}: {{name: {text(column.name)}, type: '{column.type}', default_value: null}}"
        for column in table.columns
    )
    return f", schema = map {{{', '.join(fields)}}}"


def select_nothing(table: Table, labels: Sequence[str]) -> str:
    nulls = (f"null::{'integer' if name == 'version' else 'text'} as {name}" for name in label_names(labels))
    return f"select {', '.join([*nulls, *_nulls(table)])} limit 0"


def select_failure(table: Table, labels: Sequence[str], run: Run, message: str) -> str:
    """Return a select that raises the message, unless a filter on labels rules this run out."""
    known = [f"{label_sql(name, run)} as {name}" for name in label_names(labels)]
    # Constants in the other columns would let any filter on those rule it out too.
    unknown = [f"failure::{column.type} as {identifier(column.name)}" for column in table.columns]
    failure = f"select error({text(message)})::text as failure from range(1) where error({text(message)})"
    return f"select {', '.join([*known, *unknown])} from ({failure})"


def _nulls(table: Table) -> list[str]:
    return [f"null::{column.type} as {identifier(column.name)}" for column in table.columns]


def label_sql(name: str, run: Run) -> str:
    value = label_value(name, run)
    return text(value) if isinstance(value, str) else str(value)


def _layers(sources: Iterable[Source]) -> tuple[list[list[Source]], list[Source]]:
    """Group the sources so that, within a group, a file's batch tells its run. Also return the rest."""
    layers: list[tuple[set[str], list[Source]]] = [(set(), []) for _ in range(MOST_LAYERS)]
    others = []
    for source in (source for source in sources if source.parts):
        for batches, members in layers:
            if batches.isdisjoint(batch_of(part.path) for part in source.parts):
                batches.update(batch_of(part.path) for part in source.parts)
                members.append(source)
                break
        else:
            others.append(source)
    return [members for _, members in layers if members], others


def _label(name: str, layer: list[Source]) -> str:
    values = {batch_of(part.path): label_sql(name, source.run) for source in layer for part in source.parts}
    if len(set(values.values())) == 1:
        return label_sql(name, layer[0].run)
    batches = ", ".join(map(text, values))
    position = f"list_position([{batches}], left(right(filename, {TAIL_LENGTH}), {ID_LENGTH}))"
    return f"[{', '.join(values.values())}][{position}]"
