"""From the scan's notes on a history to its faults, and what each means for the thread's owner."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import msgpack

from .conversation import merged
from .decoding import Decoder, Unchecked
from .faults import Effect, Fault, LostClass, Missing, Rejected, Torn
from .history import CONTROL_CHANNELS, SENDS, History, Need, Place
from .packing import UNDECODABLE, overwriting_value
from .row_lookup import Neighbours, as_bytes, column_of, without_snapshot
from .scan import note_conversation
from .store import Store
from .tears import Tear, read_tear

# The channel of MessagesState and of the prebuilt agents: a conversation, kept from step to step.
CONVERSATION = "messages"
_EMPTY_LIST = b"\x90"


class Inspection:
    """The faults of one history. `is_stored` tells whether any thread has a blob for a channel."""

    def __init__(self, store: Store, history: History, is_stored: Callable[[str], bool]) -> None:
        self.history = history
        self._store, self._is_stored = store, is_stored
        self.undecided = False
        """Whether the head has an open tool call that may or may not be answered yet."""
        self.faults: list[Fault] = []

    def run(self) -> None:
        history = self.history
        suspect = history.torn or history.deltas or history.absent or history.bad_metadata
        if suspect:
            self._rows = Neighbours(self._store, history)
            self._settle_deltas()
            self.faults += [*self._torn(), *self._missing_blobs(), *self._broken_deltas()]
            self.faults += self._bad_metadata()
        self.faults += self._missing_parents()
        sound = all(
            isinstance(fault, Torn | Missing) and fault.effect == "history only" for fault in self.faults
        )
        if sound and ":" not in history.namespace:
            for channel in history.deltas.get(history.head, ()):
                note_conversation(history, channel, self._replayed(channel))
            self.faults += self._rejected()
        for (module, name), place in history.lost_classes.items():
            replayed = place.table == "writes" and history.head in self._spoiled_by(place)
            in_use = history.is_in_use(place) or (history.live and replayed)
            self.faults.append(
                LostClass(place, module, name, "loads wrong values" if in_use else "history only")
            )

    def _settle_deltas(self) -> None:
        """A channel with a blob is not replayed, though its checkpoint has no value inline."""
        if "blobs" in self._store.tables:
            for deltas in self.history.deltas.values():
                for channel in [
                    name for name, at in deltas.items() if (name, at.version) not in self.history.absent
                ]:
                    del deltas[channel]

    def _effect(self, spoiled: set[str], otherwise: Effect) -> Effect:
        return otherwise if self.history.live and self.history.head in spoiled else "history only"

    def _torn(self) -> Iterator[Torn]:
        # Oldest first, so that a mended row can vouch for the next.
        for place in sorted(self.history.torn, key=lambda at: (at.checkpoint_id or "", at.table == "writes")):
            row = self._rows.row(place)
            data = as_bytes(row[column_of(place)])
            if row["type"] == "msgpack":
                tear = read_tear(data, place.channel, self._rows.precedent(place, data))
                seen = _when_loaded(data, place)
            else:
                tear = Tear(
                    "unreadable", channel=place.channel, flaw="it is not the JSON that LangGraph writes"
                )
                seen = "cannot resume"
            if tear.verdict == "exact" and tear.mended:
                self._rows.remember(place, tear.mended)
            spoiled = self._spoiled_by(place)
            # A shallow saver loads every send that it holds, whichever checkpoint made it.
            always_loaded = self._store.is_shallow and place.channel == SENDS and self.history.live
            effect = seen if always_loaded or self.history.is_in_use(place) else self._effect(spoiled, seen)
            yield Torn(place, tear, effect, frozenset(spoiled))

    def _spoiled_by(self, place: Place) -> set[str]:
        history = self.history
        if place.table == "blobs":
            return history.with_heirs(self._rows.users_of(place), place.channel)
        if place.table == "checkpoints":
            return history.with_heirs([place.checkpoint_id or ""], None)
        children = history.children(place.checkpoint_id)
        if place.channel == SENDS:
            return set(filter(self._rows.reads_sends_from_parent, children))
        return history.with_heirs((c for c in children if history.replays(c, place.channel)), place.channel)

    def _missing_blobs(self) -> Iterator[Missing]:
        for (channel, version), (first, need) in self.history.absent.items():
            if self._must_have_blob(channel, first, need):
                place = Place("blobs", first, channel, version)
                spoiled = self._spoiled_by(place)
                yield Missing("blob", place, self._effect(spoiled, "loads wrong values"), frozenset(spoiled))

    def _must_have_blob(self, channel: str, checkpoint: str, need: Need) -> bool:
        """Savers write no blob for a channel that is cleared, untracked, or replayed from its writes."""
        history = self.history
        if need == "certain":
            return True
        if need == "marked" or channel in history.delta_channels:
            return need == "marked" and channel in history.delta_channels
        if need == "updated":
            return channel in history.stored or self._is_stored(channel)
        if channel in history.lasting or (channel == CONVERSATION and self._is_stored(channel)):
            return True
        if need == "unsure" or channel.startswith(CONTROL_CHANNELS) or channel not in history.stored:
            return False
        parent = history.parents[checkpoint]
        if parent is None or len(history.children(parent)) > 1:
            return False
        writes = self._rows.writes(checkpoint_id=parent, channel=channel)
        return any(value not in (None, _EMPTY_LIST) for _, value in writes)

    def _broken_deltas(self) -> Iterator[Missing]:
        history = self.history
        sql = f"SELECT checkpoint_id, channel FROM {self._store.tables['writes']}"
        sql += " WHERE thread_id = ? AND checkpoint_ns = ?"
        written = (
            set(self._store.query(sql, (history.thread, history.namespace))) if history.deltas else set()
        )
        for checkpoint, deltas in history.deltas.items():
            parent = history.parents[checkpoint]
            for channel, delta in deltas.items():
                before = history.deltas.get(parent or "", {}).get(channel)
                updated = delta.updates > (before.updates if before else 0)
                if parent not in history.parents or (updated and (parent, channel) not in written):
                    spoiled = history.with_heirs([checkpoint], channel)
                    yield Missing(
                        "write" if parent in history.parents else "ancestor",
                        Place("checkpoints", checkpoint, channel),
                        self._effect(spoiled, "loads wrong values"),
                        frozenset(spoiled),
                        parent,
                    )

    def _bad_metadata(self) -> Iterator[Missing]:
        for checkpoint in self.history.bad_metadata:
            spoiled = self.history.with_heirs([checkpoint], None)
            effect = self._effect({checkpoint}, "cannot resume")
            yield Missing("metadata", Place("checkpoints", checkpoint), effect, frozenset(spoiled))

    def _missing_parents(self) -> list[Missing]:
        parents = self.history.parents
        return [
            Missing("parent", Place("checkpoints", checkpoint), "history only", parent=parent)
            for checkpoint, parent in parents.items()
            if parent and parent not in parents and not self.history.replays(checkpoint)
        ]

    def _replayed(self, channel: str) -> list[Any] | None:
        """The head's value of a delta channel, if it is a list that grows as a conversation does."""
        decoder, line = Decoder(), self.history.replay_line(channel)
        state = self._rows.state(line[-1], channel)
        if state is None:
            return None
        seed = state[0].get(channel)
        items = decoder.value(without_snapshot(seed)) if seed else []
        ancestors = set(line[1:])
        added: list[Any] = []
        for row, packed in self._rows.writes(channel=channel):
            if row["checkpoint_id"] not in ancestors:
                continue
            if packed and (overwriting := overwriting_value(packed)):
                items, added = decoder.value(overwriting) or [], []
                continue
            try:
                value = decoder.typed_value(row["type"], packed or as_bytes(row["blob"]))
            except (Unchecked, *UNDECODABLE):
                return None
            added += value if isinstance(value, list) else [value]
        return merged(items, added, lambda item: item) if isinstance(items, list) else None

    def _rejected(self) -> Iterator[Rejected]:
        history = self.history
        for channel, mismatch in history.mismatches.items():
            # Other lists may hold messages that are never sent as they stand, such as a log of tool results.
            if channel != CONVERSATION and not mismatch.has_user:
                continue
            unanswered = mismatch.unanswered
            if history.failed or (history.has_next is False and not history.interrupted):
                unanswered += mismatch.open
            elif mismatch.open and not history.interrupted:
                self.undecided = True
            if unanswered or mismatch.orphans:
                yield Rejected(
                    Place("checkpoints", history.head, channel), unanswered, mismatch, history.failed
                )


def _when_loaded(data: bytes, place: Place) -> Effect:
    """What savers make of torn bytes.

    Up to langgraph-checkpoint 2.0.21 they reject bytes that follow the value, and later they ignore them.
    All of them swallow an error inside an object.
    """
    effect: Effect = "cannot resume"
    with suppress(*UNDECODABLE):
        try:
            value, effect = (
                msgpack.unpackb(data, strict_map_key=False, ext_hook=_hashable),
                "loads wrong values",
            )
        except msgpack.ExtraData as extra:
            value, effect = extra.unpacked, "cannot resume or loads wrong values"
        keys = value.keys() if isinstance(value, dict) else set()
        if (
            place.table == "checkpoints"
            and not {"v", "id", "channel_values", "channel_versions", "versions_seen"} <= keys
        ):
            return "cannot resume"
    return effect


def _hashable(code: int, payload: bytes) -> Any:
    # Pydantic models, messages among them, cannot be keys.
    return [] if code in (4, 5) else payload
