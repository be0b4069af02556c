"""The select that shows a stored table's parts, from a folder or from a bucket."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sncat.storage import selects
from sncat.storage.files import LocalFiles
from sncat.storage.records import Run
from sncat.storage.selects import Source, identifier, label_names, label_value
from sncat.storage.store import Damaged, Store, new_id
from sncat.storage.table import Table

if TYPE_CHECKING:
    import duckdb


class Scans:
    """A run with a damaged part becomes an error for any query of its rows."""

    def __init__(self, store: Store, connection: "duckdb.DuckDBPyConnection") -> None:
        self.store = store
        self.connection = connection
        self._seen: list[tuple[Sequence[Source], dict[Run, str]]] = []

    def select(self, table: Table, labels: Sequence[str], sources: Sequence[Source]) -> str:
        self._seen.append((sources, damaged := self._damaged(sources)))
        failures = [selects.select_failure(table, labels, *failure) for failure in damaged.items()]
        rows = self._rows(table, labels, [source for source in sources if source.run not in damaged])
        return selects.union([*failures, rows])

    def have_changed(self) -> bool:
        """Whether a part has been damaged or restored since its select was made."""
        return any(self._damaged(sources) != damaged for sources, damaged in self._seen)

    def _damaged(self, sources: Sequence[Source]) -> dict[Run, str]:
        commits = {
            part: run.created if run.id else None for run, parts in reversed(sources) for part in parts
        }
        if not (causes := self.store.evident_damage(commits)):
            return {}
        return {
            run: str(Damaged(part.path, causes[part]))
            for run, parts in sources
            for part in parts
            if part in causes
        }

    def _rows(self, table: Table, labels: Sequence[str], sources: Sequence[Source]) -> str:
        if not isinstance(self.store.files, LocalFiles):
            return self._bucket_rows(table, labels, sources)
        root = self.store.files.url
        return selects.select_parts(
            table, labels, sources, lambda paths: selects.file_list([f"{root}/{path}" for path in paths])
        )

    def _bucket_rows(self, table: Table, labels: Sequence[str], sources: Sequence[Source]) -> str:
        """Arrow reads the files, and checks their pages' checksums, but may overlook a file cut short."""
        import pyarrow as pa

        from sncat.storage.bucket import Bucket
        from sncat.storage.parquet import arrow_schema

        assert isinstance(self.store.files, Bucket)
        names = label_names(labels)
        labelled = [
            (parts, {name: label_value(name, run) for name in names}) for run, parts in sources if parts
        ]
        if not labelled:
            return selects.select_nothing(table, labels)
        fields = [(name, pa.int32() if name == "version" else pa.string()) for name in names]
        dataset = self.store.files.dataset(pa.schema([*fields, *arrow_schema(table)]), labelled)
        self.connection.register(name := f"parts_{new_id()}", dataset)
        return f"select * from {identifier(name)}"
