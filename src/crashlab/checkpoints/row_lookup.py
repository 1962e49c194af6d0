"""Reading single rows of a history, for the few that the scan marked."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import msgspec

from .decoding import DELTA_SNAPSHOT, Decoder
from .expected_content import Precedent
from .history import History, Place
from .packing import CHANNEL_VALUES, KINDS, UNDECODABLE, entries_of, ext_of
from .store import Row, Store


def column_of(place: Place) -> str:
    return "checkpoint" if place.table == "checkpoints" else "blob"


def as_bytes(value: Any) -> bytes:
    return value if isinstance(value, bytes) else b"" if value is None else str(value).encode()


class Neighbours:
    """The sound values of one history. A row that was mended exactly counts as sound from then on."""

    def __init__(self, store: Store, history: History) -> None:
        self.store, self.history = store, history
        self.mended: dict[tuple[Any, ...], bytes] = {}
        self._decoder = Decoder()
        self._has_blobs = "blobs" in store.tables

    def row(self, place: Place) -> Row:
        return self.store.get(place.table, self.history.key(place)) or {}

    def remember(self, place: Place, mended: bytes) -> None:
        self.mended[self._identity(place)] = mended

    def _identity(self, place: Place) -> tuple[Any, ...]:
        return tuple(self.store.key_of(place.table, self.history.key(place)).values())

    def _sound(self, place: Place, row: Row) -> bytes | None:
        if row.get("type") != "msgpack":
            return None
        data = self.mended.get(self._identity(place)) or as_bytes(row[column_of(place)])
        try:
            (self._decoder.checkpoint if place.table == "checkpoints" else self._decoder.value)(data)
        except UNDECODABLE:
            return None
        return data

    def state(
        self, checkpoint: str | None, only: str | None = None
    ) -> tuple[dict[str, bytes], dict[str, Any]] | None:
        """A checkpoint's packed values, or at least that of `only`, and its versions. None if unreadable."""
        place = Place("checkpoints", checkpoint)
        if checkpoint not in self.history.parents or not (row := self.row(place)):
            return None
        if not self._has_blobs:
            if not (data := self._sound(place, row)):
                return None
            parts = entries_of(data) or {}
            values = entries_of(parts.get(CHANNEL_VALUES, b"\x80")) or {}
            return values, msgspec.msgpack.decode(parts["channel_versions"])
        try:
            versions = self._decoder.typed_checkpoint("jsonb", as_bytes(row["checkpoint"])).channel_versions
        except UNDECODABLE:
            return None
        if only not in versions or only is None:
            return {}, versions
        blob = Place("blobs", checkpoint, only, str(versions[only]))
        if not (row := self.row(blob)) or row["type"] == "empty":
            return {}, versions
        return ({only: value}, versions) if (value := self._sound(blob, row)) else None

    def value(self, checkpoint: str | None, channel: str) -> bytes | None:
        state = self.state(checkpoint, channel)
        return state[0].get(channel) if state else None

    def writes(self, **columns: object) -> list[tuple[Row, bytes | None]]:
        """Writes in the order that they are applied, each with its value if that is sound."""
        rows = self.store.select("writes", self.history.where(**columns))
        rows.sort(
            key=lambda row: (row["checkpoint_id"], row.get("task_path") or "", row["task_id"], row["idx"])
        )
        return [
            (
                row,
                self._sound(
                    Place("writes", row["checkpoint_id"], None, None, row["task_id"], row["idx"]), row
                ),
            )
            for row in rows
        ]

    def users_of(self, blob: Place) -> Iterator[str]:
        sql = (
            f"SELECT {self.store.checkpoint_id()} FROM {self.store.tables['checkpoints']}"
            " WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint -> 'channel_versions' ->> ? = ?"
        )
        parameters = (self.history.thread, self.history.namespace, blob.channel, blob.version)
        return (user for (user,) in self.store.query(sql, parameters))

    def reads_sends_from_parent(self, checkpoint: str) -> bool:
        """Before format 4, PostgreSQL savers keep a checkpoint's sends only in its parent's writes."""
        if not self._has_blobs:
            return False
        sql = (
            f"SELECT 1 FROM {self.store.tables['checkpoints']} WHERE thread_id = ? AND checkpoint_ns = ?"
            f" AND {self.store.checkpoint_id()} = ? AND checkpoint -> 'v' < '4'"
        )
        return bool(self.store.query(sql, (self.history.thread, self.history.namespace, checkpoint)))

    def precedent(self, place: Place, torn: bytes) -> Precedent:
        precedent = Precedent()
        if place.table == "writes":
            self._add_outcomes(precedent, place.checkpoint_id, place.channel or "")
        elif parent := self.history.parents.get(place.checkpoint_id or ""):
            self._add_step(precedent, parent, place.channel, torn)
        return precedent

    def _add_outcomes(self, precedent: Precedent, checkpoint: str | None, channel: str) -> None:
        before = self.value(checkpoint, channel)
        precedent.add_outcome(channel, before, None)
        if len(self.writes(checkpoint_id=checkpoint, channel=channel)) == 1:
            for child in self.history.children(checkpoint):
                precedent.add_outcome(channel, before, self.value(child, channel))

    def _add_step(self, precedent: Precedent, parent: str, only: str | None, torn: bytes) -> None:
        state = self.state(parent, only)
        values, versions = state or ({}, {})
        writes = self.writes(checkpoint_id=parent)
        for channel in [only] if only else {*values, *(row["channel"] for row, _ in writes)}:
            before = values.get(channel)
            own = [(row, value) for row, value in writes if row["channel"] == channel]
            if state is None or not all(value for _, value in own):
                precedent.add_samples(channel, [before, *(value for _, value in own)])
                continue
            tasks = [
                [value or b"" for _, value in task]
                for _, task in groupby(own, lambda write: write[0]["task_id"])
            ]
            precedent.add_step(channel, before, tasks, ordered=all(row.get("task_path") for row, _ in own))
            unchanged = msgspec.msgpack.encode(channel) + msgspec.msgpack.encode(versions.get(channel))
            if before and not own and only is None and unchanged in torn:
                precedent.add_candidates(channel, [before])


def without_snapshot(packed: bytes) -> bytes:
    """The value of a channel, whether or not it is stored as a delta snapshot."""
    if KINDS[packed[0]] == "object" and (ext := ext_of(packed))[0] == DELTA_SNAPSHOT:
        return ext[1]
    return packed
