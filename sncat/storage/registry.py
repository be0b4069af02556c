"""Reading the registry."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import sqlalchemy as sa

from sncat.storage import metadata as db
from sncat.storage.engine import Engine
from sncat.storage.part_lists import read_parts
from sncat.storage.records import Part, Tag
from sncat.storage.writer import Writer


class Registry:
    """`gc` deletes runs, but never results or their lists of parts. A reader whose snapshot is older then
    finds files missing, and not an empty table.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def rows(self, query: sa.Executable) -> Sequence[sa.Row]:
        if not self.engine.exists():
            return []
        with self.engine.transaction() as connection:
            return connection.execute(query).all()

    @contextmanager
    def writing(self) -> Iterator[Writer]:
        """Wait for other writers, and yield one transaction."""
        with self.engine.transaction() as connection:
            yield Writer(connection)

    def identity(self) -> str:
        return self.rows(sa.select(db.catalog.c.id))[0].id

    def last_run(self) -> int:
        return max((row.last_run for row in self.rows(db.write_lock.select())), default=0)

    def parts_of(self, key: str) -> list[Part]:
        """Return one result's parts, in the order that they were written."""
        return self.parts_by_result([key])[key]

    def parts_by_result(
        self, keys: Collection[str] | None = None, kind: str | None = None
    ) -> dict[str, list[Part]]:
        """Return the parts of these results or of all, and of one table if `kind` names it."""
        if not self.engine.exists():
            return defaultdict(list)
        with self.engine.transaction() as connection:
            return defaultdict(list, read_parts(connection, keys, kind))

    def tags(self) -> dict[str, Tag]:
        return {row.name: Tag(*row) for row in self.rows(db.tags.select().order_by(db.tags.c.created))}
