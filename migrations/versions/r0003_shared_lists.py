"""Let a result list its parts as changes to another's list, and find runs without reading them all."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("results", sa.Column("base", sa.Text))
    op.add_column("results", sa.Column("spans", sa.Text))
    op.add_column("results", sa.Column("chain_rows", sa.Integer))
    op.drop_index("ix_parts_kind", "parts")
    op.create_index("ix_runs_result", "runs", ["result"])
    op.create_index("ix_run_inputs_input", "run_inputs", ["input"])
