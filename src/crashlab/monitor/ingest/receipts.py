"""Knowing an event again when it is resent."""

import hashlib

import sqlalchemy as sa

from ..store import direct, schema
from .events import Event, Heartbeat

Lot = tuple[int, list[Event]]
"""The id of a project, and events of it."""

_INSERT = "INSERT INTO receipts (digest, hour) VALUES {}"
_INSERT_NEW = f"{_INSERT} ON CONFLICT DO NOTHING RETURNING digest"


def unseen(connection: sa.Connection, lots: list[Lot], now: float) -> list[list[Event]]:
    """Of each lot, the events that were not sent before."""
    first: dict[bytes, tuple[int, Event]] = {}
    fresh: list[list[Event]] = [[] for _ in lots]
    for index, (project_id, events) in enumerate(lots):
        for event in events:
            if isinstance(event, Heartbeat):
                # A repeated heartbeat is known by its time, so they leave no receipts to keep.
                fresh[index].append(event)
            else:
                first.setdefault(_digest(project_id, event), (index, event))
    hour = schema.hour_of(now)
    inserted = {
        digest for (digest,) in direct.over(connection, _INSERT_NEW, [(each, hour) for each in first])
    }
    for digest, (index, event) in first.items():
        if digest in inserted:
            fresh[index].append(event)
    return fresh


def all_new(connection: sa.Connection, lots: list[Lot]) -> bool:
    digests = _digests(lots)
    query = f"SELECT 1 FROM receipts WHERE digest IN ({direct.marks(digests)}) LIMIT 1"
    return len(set(digests)) == len(digests) and not direct.run(connection, query, digests)


def keep_all(connection: sa.Connection, lots: list[Lot], now: float) -> None:
    """For events that were `all_new`. If another server has taken one since, the transaction fails."""
    direct.over(connection, _INSERT, [(digest, schema.hour_of(now)) for digest in _digests(lots)])


def _digests(lots: list[Lot]) -> list[bytes]:
    return [_digest(project_id, event) for project_id, events in lots for event in events]


def _digest(project_id: int, event: Event) -> bytes:
    return hashlib.blake2b(f"{project_id}/{event.id}".encode(errors="replace"), digest_size=16).digest()
