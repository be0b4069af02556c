"""The registry's database: reaching it, creating it and checking its format."""

import os
import secrets
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from sncat.errors import SncatError, Unavailable, first_line
from sncat.storage import metadata, migration

# Those who could have created the registry themselves, if this role owns it. A right that all have, as to
# connect, does not count.
COLLEAGUES = """
    select quote_ident(rolname) from pg_roles
    where not rolsuper and rolname !~ '^pg_'
        and pg_has_role((select relowner from pg_class where oid = 'write_lock'::regclass), 'usage')
        and (has_database_privilege(oid, current_database(), 'create')
            or has_schema_privilege(oid, current_schema(), 'create')
            and not has_schema_privilege('public', current_schema(), 'create'))
"""

_POOLS: "weakref.WeakSet[sa.Engine]" = weakref.WeakSet()


def _leave_connections_to_parent() -> None:
    for engine in _POOLS:
        engine.dispose(close=False)


os.register_at_fork(after_in_child=_leave_connections_to_parent)


class Engine:
    """A database with a registry in it. `folder` takes the backup that precedes a migration."""

    def __init__(self, engine: sa.Engine, name: str, folder: Path | None) -> None:
        self.database = engine
        self.name = name
        self.folder = folder
        self._is_checked = False

    def exists(self) -> bool:
        return True

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        with self.failing():
            if not self._is_checked:
                self._prepare()
                self._is_checked = True
            with self.database.begin() as connection:
                yield connection

    def _prepare(self) -> None:
        with self.database.begin() as connection:
            if migration.revision(connection) != metadata.REVISION:
                migration.migrate(connection, self.folder)

    @contextmanager
    def failing(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DBAPIError as error:
            cause = first_line(error.orig or error)
            raise Unavailable(f"the registry {self.name} cannot be used: {cause}.") from None


class Sqlite(Engine):
    """A file, which the first write creates."""

    def __init__(self, path: Path, *, backs_up: bool = True) -> None:
        super().__init__(migration.sqlite(path), str(path), path.parent if backs_up else None)
        self.path = path

    def exists(self) -> bool:
        return self.path.exists()

    def _prepare(self) -> None:
        if not self.exists():
            try:
                self._create()
            except OSError as error:
                raise Unavailable(f"{self.path} cannot be written: {first_line(error)}.") from None
        super()._prepare()

    def _create(self) -> None:
        """Build the file aside, so that a kill or a second writer never sees half of it."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_name(f".{secrets.token_hex(8)}.sqlite")
        try:
            with migration.sqlite(draft).begin() as connection:
                connection.exec_driver_sql("begin")  # or else each table is a commit of its own
                migration.create(connection)
            with suppress(FileExistsError):
                self.path.hardlink_to(draft)
        finally:
            draft.unlink(missing_ok=True)


class Postgres(Engine):
    """A server's database. libpq finds the password, in PGPASSWORD or ~/.pgpass."""

    def __init__(self, url: sa.URL, folder: Path) -> None:
        patient = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "15", **url.query})
        try:
            engine = sa.create_engine(patient, pool_pre_ping=True, pool_size=2, max_overflow=-1)
        except ImportError:
            raise SncatError("a PostgreSQL registry needs psycopg: pip install 'sncat[postgres]'.") from None
        super().__init__(engine, without_password(url), folder)
        weakref.finalize(self, engine.dispose)
        _POOLS.add(engine)

    def create(self) -> None:
        """Make the registry's tables, unless someone has, and share them with the owner's colleagues."""
        with self.failing(), self.database.begin() as connection:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(0)))
            tables = sa.inspect(connection).get_table_names()
            if not tables:
                migration.create(connection)
            elif metadata.write_lock.name not in tables:
                raise SncatError(f"{self.name} holds other tables. Give sncat a database of its own.")
            for role in connection.scalars(sa.text(COLLEAGUES)):
                connection.execute(sa.text(_grant(role).replace(":", "\\:")))

    @contextmanager
    def failing(self) -> Iterator[None]:
        try:
            with super().failing():
                yield
        except Unavailable as error:
            if "must be owner of" in str(error):
                raise SncatError(
                    f"the registry {self.name} has an older format, which only the role that created it can "
                    "migrate. Ask its owner to run `sncat status` with this release."
                ) from None
            if "permission denied for table" not in str(error):
                raise
            role = self.database.url.username or "ROLE"
            quoted = self.database.dialect.identifier_preparer.quote(role)
            raise SncatError(
                f"the role {role} may not use the registry {self.name}. Ask whoever created it to run, in "
                f"that database: {_grant(quoted)}"
            ) from None


def _grant(role: str) -> str:
    tables = ", ".join([*metadata.metadata.tables, "alembic_version"])
    return f"grant select, insert, update, delete on {tables} to {role}"


def postgres_url(text: str) -> sa.URL:
    """Parse a registry's address. An error never repeats it, since it may hold a password."""
    with suppress(sa.exc.ArgumentError, ValueError):
        url = sa.make_url(text)
        if url.get_backend_name() in ("postgresql", "postgres") and "@" not in f"{url.host}{url.database}":
            return url.set(drivername="postgresql")
    raise SncatError(
        "a registry's address is postgresql://USER@HOST:PORT/DATABASE, with the password in PGPASSWORD."
    )


def without_password(url: sa.URL) -> str:
    query = {name: value for name, value in url.query.items() if "password" not in name.lower()}
    return str(sa.URL.create(url.drivername, url.username, None, url.host, url.port, url.database, query))
