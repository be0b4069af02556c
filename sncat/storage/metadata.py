"""The registry's tables, as the newest revision in `migrations` leaves them."""

import sqlalchemy as sa

REVISION = "0003"

metadata = sa.MetaData()

# One row, which each writer updates first. That serialises writers on SQLite and PostgreSQL alike.
write_lock = sa.Table("write_lock", metadata, sa.Column("last_run", sa.Integer, nullable=False))

# One row. `has_store` says that a store outside the catalogue's folder has been marked with `id`.
catalog = sa.Table(
    "catalog",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("has_store", sa.Boolean, nullable=False),
)

results = sa.Table(
    "results",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("job", sa.Text, nullable=False),
    sa.Column("main_table", sa.Text, nullable=False),
    sa.Column("algorithm", sa.Integer, nullable=False),
    sa.Column("code_version", sa.Text, nullable=False),
    sa.Column("fingerprints", sa.JSON, nullable=False),
    sa.Column("summary", sa.JSON, nullable=False),
    sa.Column("seconds", sa.Float, nullable=False),
    # Where the list of parts is written as changes to another result's: see part_lists.py.
    sa.Column("base", sa.Text),
    sa.Column("spans", sa.Text),
    sa.Column("chain_rows", sa.Integer),
)

parts = sa.Table(
    "parts",
    metadata,
    sa.Column("result", sa.Text, sa.ForeignKey("results.key"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("path", sa.Text, nullable=False),
    sa.Column("rows", sa.BigInteger, nullable=False),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("sha256", sa.Text, nullable=False),
)

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("result", sa.Text, sa.ForeignKey("results.key"), nullable=False, index=True),
    sa.Column("options", sa.JSON, nullable=False),
    sa.Column("created", sa.DateTime, nullable=False),
    sa.UniqueConstraint("name", "version"),
)

run_inputs = sa.Table(
    "run_inputs",
    metadata,
    sa.Column("run", sa.Integer, sa.ForeignKey("runs.id"), primary_key=True),
    sa.Column("role", sa.Text, primary_key=True),
    sa.Column("input", sa.Integer, sa.ForeignKey("runs.id"), nullable=False, index=True),
)

tags = sa.Table(
    "tags",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("last_run", sa.Integer, nullable=False),
    sa.Column("views", sa.JSON, nullable=False),
    sa.Column("created", sa.DateTime, nullable=False),
)
