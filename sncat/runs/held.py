"""Rows in memory, which code that reads a stored run can read in its place."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from sncat.runs.stored import StoredRun
from sncat.storage.parquet import Rows, conformed
from sncat.storage.records import Part
from sncat.storage.table import Table


class HeldRun(StoredRun):
    """Has the name and options of the run `like`, with other tables and files. It cannot run SQL."""

    def __init__(
        self,
        like: StoredRun,
        tables: Mapping[Table, Rows],
        files: Mapping[str, bytes] = {},
        dataset: StoredRun | None = None,
    ) -> None:
        held = {table.name: conformed(table, rows) for table, rows in tables.items()}
        folder: Any = copy(like.folder)  # as on a worker, it has no registry
        folder.store = _HeldStore(held)
        super().__init__(folder, like.record)
        self.options = like.options
        self.all_parts = [Part(name, name, len(rows), 0, "") for name, rows in held.items()]
        self._files, self._dataset = files, dataset or self

    @property
    def dataset(self) -> StoredRun:
        return self._dataset

    def has_file(self, name: str) -> bool:
        return name in self._files

    def load(self, name: str) -> bytes:
        return self._files[name]


class _HeldStore:
    def __init__(self, tables: Mapping[str, pa.Table]) -> None:
        self._tables = tables

    def read(
        self,
        part: Part,
        columns: Sequence[str] | None = None,
        *,
        filters: Any = None,
        read_dictionary: Sequence[str] = (),
    ) -> pa.Table:
        """As `Store.read`. A column of `read_dictionary` must be held as a dictionary."""
        rows = self._tables[part.kind]
        if filters is not None:
            rows = rows.filter(pq.filters_to_expression(filters))
        return rows if columns is None else rows.select(columns)
