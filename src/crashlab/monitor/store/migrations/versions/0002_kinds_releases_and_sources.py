"""Causes without a rule, what `prove` showed, kinds of failure, and counts of runs."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _owner(name: str, table: str) -> sa.Column[int]:
    return sa.Column(name, _ID, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), primary_key=True)


def upgrade() -> None:
    op.add_column("crash_groups", sa.Column("cause_key", sa.Text()))
    op.execute("UPDATE crash_groups SET cause_key = rule")
    op.add_column("crash_groups", sa.Column("kind", sa.Text(), nullable=False, server_default="crash"))
    op.add_column("reports", sa.Column("conclusion", sa.Text()))
    op.create_table(
        "run_counts",
        _owner("project_id", "projects"),
        sa.Column("hour", sa.BigInteger(), primary_key=True),
        sa.Column("environment", sa.Text(), primary_key=True),
        sa.Column("agent", sa.Text(), primary_key=True),
        sa.Column("good", sa.BigInteger(), nullable=False),
        sa.Column("failed", sa.BigInteger(), nullable=False),
        sqlite_with_rowid=False,
    )
