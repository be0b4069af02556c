"""The immutable files of a catalogue. Paths are relative to the store, so a catalogue can move."""

import hashlib
import os
import re
import secrets
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from posixpath import dirname
from typing import TYPE_CHECKING, Any, NamedTuple

from sncat.errors import SncatError, Unavailable, first_line
from sncat.storage.files import Entry, Files, LocalFiles
from sncat.storage.records import Part
from sncat.storage.table import Table

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from sncat.storage.parquet import Rows

# A table's part is TABLE/BATCH/NAME.parquet. One job writes one batch.
ID_LENGTH = 16
TAIL_LENGTH = 2 * ID_LENGTH + len("/.parquet")
PART_PATH = re.compile(rf"\w+/[0-9a-f]{{{ID_LENGTH}}}/[0-9a-f]{{{ID_LENGTH}}}(\.parquet)?")
MISSING = "it is missing"
FEW_FOLDERS = 4  # beyond this, one listing of a whole table costs less than one of each


def new_id() -> str:
    return secrets.token_hex(ID_LENGTH // 2)


def batch_of(path: str) -> str:
    return path.split("/")[1]


def file_kind(name: str) -> str:
    return f"file:{name}"


class Range(NamedTuple):
    column: str
    low: float
    high: float


class Damaged(SncatError):
    def __init__(self, path: str, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"the catalogue's file {self.path} cannot be read: {self.cause}. Run `sncat verify`."


class Store:
    def __init__(self, files: Files, tables: Mapping[str, Table] | None = None) -> None:
        self.files = files
        self.tables = tables or {}
        self._checked: dict[tuple[str, int], str | None] = {}

    def write(self, batch: str, table: Table, rows: "Rows", row_group_size: int | None = None) -> Part:
        from sncat.storage.parquet import conformed, encode

        typed = conformed(table, rows)
        path = f"{table.name}/{batch}/{new_id()}.parquet"
        return self._add(table.name, path, len(typed), encode(typed, row_group_size))

    def save(self, batch: str, name: str, content: bytes) -> Part:
        return self._add(file_kind(name), f"files/{batch}/{new_id()}", 0, content)

    def _add(self, kind: str, path: str, rows: int, content: "bytes | pa.Buffer") -> Part:
        self.put(path, content)
        return Part(kind, path, rows, len(content), hashlib.sha256(content).hexdigest())

    def read(
        self,
        part: Part,
        columns: Sequence[str] | None = None,
        *,
        filters: Any = None,
        read_dictionary: Sequence[str] = (),
        near: Range | None = None,
    ) -> "pa.Table":
        """Return a part's rows, with NULL in any column that is newer than it.

        `near` skips the row groups that have no value in a range. The other options are pyarrow's.
        """
        import pyarrow as pa
        import pyarrow.parquet as pq

        from sncat.storage.parquet import arrow_schema

        schema = arrow_schema(self.tables[part.kind])
        options = {"read_dictionary": read_dictionary, "page_checksum_verification": True}
        try:
            with self._open(part) as source:
                if filters is not None:
                    return pq.read_table(source, columns=columns, filters=filters, schema=schema, **options)
                file = pq.ParquetFile(source, **options)
                skipped = _groups_outside(file.metadata, near) if near else {}
                groups = [group for group in range(file.num_row_groups) if group not in skipped]
                rows = file.read_row_groups(groups, columns, use_threads=False)
        except (OSError, pa.ArrowException) as error:
            raise Damaged(part.path, first_line(error)) from None
        if (count := len(rows) + sum(skipped.values())) != part.rows:
            raise Damaged(part.path, f"it has {count:,} rows, and had {part.rows:,}")
        names = list(schema.names if columns is None else columns)
        for name in set(names) - set(rows.column_names):
            rows = rows.append_column(schema.field(name), pa.nulls(len(rows), schema.field(name).type))
        return rows.select(names)

    def _open(self, part: Part) -> "pa.NativeFile":
        import pyarrow as pa

        if not isinstance(self.files, LocalFiles):
            return pa.BufferReader(self.load(part))
        if cause := self.local_damage(part):
            raise Damaged(part.path, cause)
        return pa.OSFile(f"{self.files.url}/{part.path}")

    def load(self, part: Part) -> bytes:
        """Return a part's bytes, once they match its checksum."""
        content = self.get(part.path)
        if content is None:
            raise Damaged(part.path, MISSING)
        if cause := _size_damage(part, len(content)):
            raise Damaged(part.path, cause)
        if hashlib.sha256(content).hexdigest() != part.sha256:
            raise Damaged(part.path, "its checksum has changed")
        return content

    def damage(self, part: Part) -> str | None:
        """Read all of a part, and return what is wrong with it."""
        try:
            self.load(part)
        except Damaged as error:
            return error.cause
        return None

    def evident_damage(self, parts: Mapping[Part, datetime | None]) -> dict[Part, str]:
        """Return what sizes and dates show to be wrong with these parts, given their commits' times."""
        if isinstance(self.files, LocalFiles):
            causes = {part: self.local_damage(part, committed) for part, committed in parts.items()}
        else:
            sizes = self._sizes(part.path for part in parts)
            causes = {part: _size_damage(part, sizes.get(part.path)) for part in parts}
        return {part: cause for part, cause in causes.items() if cause}

    def _sizes(self, paths: Iterable[str]) -> dict[str, int]:
        folders = {dirname(path) for path in paths}
        counts = Counter(map(dirname, folders))
        listed = {one if counts[dirname(one)] <= FEW_FOLDERS else dirname(one) for one in folders}
        return {path: entry.size for folder in listed for path, entry in self.entries(folder).items()}

    def local_damage(self, part: Part, committed: datetime | None = None) -> str | None:
        """Return what is wrong with a part in a folder. It is read only if it is newer than its commit.

        DuckDB checks no checksums. A sound file that is newer, as in a copy, gets its date back.
        """
        path = f"{self.files.url}/{part.path}"
        try:
            status = os.stat(path)  # noqa: PTH116 (a query may check thousands, and Path is slow)
        except OSError as error:
            return MISSING if isinstance(error, FileNotFoundError) else first_line(error)
        if cause := _size_damage(part, status.st_size):
            return cause
        if committed is None or status.st_mtime <= (limit := committed.replace(tzinfo=UTC).timestamp()):
            return None
        if (seen := (path, status.st_mtime_ns)) not in self._checked:
            self._checked[seen] = self.damage(part)
            if self._checked[seen] is None:
                with suppress(OSError):
                    os.utime(path, (status.st_atime, int(limit)))
        return self._checked[seen]

    def put(self, path: str, content: "bytes | pa.Buffer") -> None:
        with self._failing("written"):
            self.files.put(path, content)

    def get(self, path: str) -> bytes | None:
        with self._failing("read"):
            try:
                return self.files.get(path)
            except FileNotFoundError:
                return None
            except OSError:
                with suppress(OSError):  # on S3, a file that is deleted during the read gives another error
                    if path not in self.files.entries(dirname(path)):
                        return None
                raise

    def entries(self, folder: str = "") -> dict[str, Entry]:
        with self._failing("listed"):
            return self.files.entries(folder)

    def remove(self, paths: Iterable[str]) -> None:
        with self._failing("tidied"):
            self.files.delete(paths)

    @contextmanager
    def _failing(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Unavailable(f"{self.files.url} cannot be {action}: {first_line(error)}.") from None


def _groups_outside(file: "pq.FileMetaData", wanted: Range) -> dict[int, int]:
    """Return the row groups whose statistics show no value in the range, with their numbers of rows."""
    column, found = file.schema.names.index(wanted.column), {}
    for number in range(file.num_row_groups):
        group = file.row_group(number)
        values = group.column(column).statistics
        if values and values.has_min_max and (values.max < wanted.low or values.min > wanted.high):
            found[number] = group.num_rows
    return found


def _size_damage(part: Part, size: int | None) -> str | None:
    """Return what is wrong with a part whose file has this size, or None for no file."""
    if size is None:
        return MISSING
    return None if size == part.size else f"it has {size:,} bytes, and had {part.size:,}"
