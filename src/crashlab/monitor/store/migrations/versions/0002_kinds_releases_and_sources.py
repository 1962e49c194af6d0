"""Causes without a rule, kinds of failure, runs, releases, and each project's source and destinations."""

from typing import Any

import msgspec
import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_COUNTS = {"group_counts": ("group_id", "crash_groups"), "project_counts": ("project_id", "projects")}


class _Tagged(msgspec.Struct):
    tags: dict[str, str]


class _StoredSample(msgspec.Struct):
    value: _Tagged


def _owner(name: str, table: str, **options: Any) -> sa.Column[int]:
    return sa.Column(name, _ID, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


def _text(name: str, default: str = "", **options: Any) -> sa.Column[str]:
    return sa.Column(name, sa.Text(), nullable=False, server_default=default, **options)


def upgrade() -> None:
    added: dict[str, list[sa.Column[Any]]] = {
        "crash_groups": [
            sa.Column("cause_key", sa.Text()),
            _text("kind", "crash"),
            *map(_text, ("variant", "first_release", "first_environment")),
            *map(_text, ("evidence_release", "source_version")),
            sa.Column("awaits_release", sa.Boolean(), nullable=False, server_default=sa.false()),
        ],
        "reports": [sa.Column("conclusion", sa.Text()), sa.Column("code", sa.Text())],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)
    op.execute("UPDATE crash_groups SET cause_key = rule")
    _create_tables()
    for table, (owner, owners) in _COUNTS.items():
        _count_by_deployment(table, owner, owners)
    _learn_from_samples(op.get_bind())


def _create_tables() -> None:
    op.create_table(
        "run_counts",
        _owner("project_id", "projects", primary_key=True),
        sa.Column("hour", sa.BigInteger(), primary_key=True),
        sa.Column("environment", sa.Text(), primary_key=True),
        sa.Column("agent", sa.Text(), primary_key=True),
        sa.Column("good", sa.BigInteger(), nullable=False),
        sa.Column("failed", sa.BigInteger(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "trace_parts",
        sa.Column("id", _ID, primary_key=True),
        _owner("project_id", "projects", nullable=False),
        sa.Column("trace", sa.LargeBinary(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("spans", sa.Integer(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
    )
    op.create_index("trace_parts_trace", "trace_parts", ["project_id", "trace", "at", "spans"])
    op.create_table(
        "releases",
        _owner("project_id", "projects", primary_key=True),
        sa.Column("environment", sa.Text(), primary_key=True),
        sa.Column("release", sa.Text(), primary_key=True),
        sa.Column("first_heard", sa.Double(), nullable=False),
        sa.Column("last_heard", sa.Double(), nullable=False),
        sa.Column("packages", sa.Text()),
    )
    op.create_table(
        "sources",
        _owner("project_id", "projects", primary_key=True, autoincrement=False),
        sa.Column("location", sa.Text()),
        sa.Column("tie", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("read_at", sa.Double()),
        sa.Column("error", sa.Text()),
    )
    op.create_table(
        "destinations",
        sa.Column("id", _ID, primary_key=True),
        _owner("project_id", "projects", nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.UniqueConstraint("project_id", "digest", name="destinations_url"),
        sqlite_autoincrement=True,
    )


def _count_by_deployment(table: str, owner: str, owners: str) -> None:
    op.rename_table(table, "old_counts")
    op.create_table(
        table,
        _owner(owner, owners, primary_key=True),
        sa.Column("hour", sa.BigInteger(), primary_key=True),
        _text("environment", primary_key=True),
        _text("release", primary_key=True),
        sa.Column("events", sa.BigInteger(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.execute(f"INSERT INTO {table} ({owner}, hour, events) SELECT {owner}, hour, events FROM old_counts")
    op.drop_table("old_counts")


def _learn_from_samples(connection: sa.Connection) -> None:
    """Of the events so far, only the sampled ones still tell their release and environment."""
    query = sa.text(
        "SELECT group_id, project_id, at, first_seen, document FROM samples"
        " JOIN crash_groups ON crash_groups.id = group_id ORDER BY at"
    )
    tagged = []
    for group_id, project_id, at, first_seen, document in connection.execute(
        query.execution_options(yield_per=100)
    ):
        tags = msgspec.json.decode(document, type=_StoredSample).value.tags
        names = {key: " ".join(tags.get(key, "").split()) for key in ("environment", "release")}
        if any(names.values()):
            place = {"group_id": group_id, "project_id": project_id, "hour": int(at // 3600 * 3600)}
            tagged.append(names | place | {"at": at, "is_first": at <= first_seen})
    for sample in tagged:
        for table, (owner, _) in _COUNTS.items():
            _move_one(connection, table, owner, sample)
        connection.execute(_HEARD, sample)
        if sample["is_first"]:
            connection.execute(_BEGAN, sample)
    for table in _COUNTS:
        op.execute(f"DELETE FROM {table} WHERE events = 0")


def _move_one(connection: sa.Connection, table: str, owner: str, sample: dict[str, Any]) -> None:
    take = (
        f"UPDATE {table} SET events = events - 1"
        f" WHERE {owner} = :{owner} AND hour = :hour AND environment = '' AND release = '' AND events > 0"
    )
    give = (
        f"INSERT INTO {table} VALUES (:{owner}, :hour, :environment, :release, 1)"
        f" ON CONFLICT ({owner}, hour, environment, release) DO UPDATE SET events = {table}.events + 1"
    )
    if connection.execute(sa.text(take), sample).rowcount:
        connection.execute(sa.text(give), sample)


_HEARD = sa.text(
    "INSERT INTO releases VALUES (:project_id, :environment, :release, :at, :at, NULL)"
    " ON CONFLICT (project_id, environment, release) DO UPDATE SET last_heard = excluded.last_heard"
)
_BEGAN = sa.text(
    "UPDATE crash_groups SET first_release = :release, first_environment = :environment WHERE id = :group_id"
)
