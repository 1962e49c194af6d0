"""A cause need not have a rule, and a group can hold what `prove` showed."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("crash_groups", sa.Column("cause_key", sa.Text()))
    op.execute("UPDATE crash_groups SET cause_key = rule")
    op.add_column("reports", sa.Column("conclusion", sa.Text()))
