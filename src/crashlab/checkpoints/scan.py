"""The one pass over every row. It is the hot path: it only decodes and takes notes."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from .conversation import mismatch_in
from .decoding import (
    DELTA_SNAPSHOT,
    NEWEST_FORMAT,
    Checkpoint,
    ClassName,
    Decoder,
    Metadata,
    Stored,
    Unchecked,
    classes_in,
    read_metadata,
)
from .history import CONTROL_CHANNELS, SENDS, Delta, History, Need, Place
from .packing import UNDECODABLE
from .store import Span, Store, unknown_schema

_REPORT_EVERY = 500
_TRIGGERS = ("branch:", "start:", "__start__")


class Scan:
    """The histories in one span of threads."""

    def __init__(self, store: Store, span: Span, is_lost: Callable[[ClassName], bool] | None = None) -> None:
        self.histories: dict[tuple[str, str], History] = {}
        self.unchecked: Counter[str] = Counter()
        """Rows, by the reason that they cannot be read."""
        self.checkpoints = 0
        self._store, self._span = store, span
        self._decoder = Decoder(is_lost)
        self._has_blobs = "blobs" in store.tables

    def run(self, advance: Callable[[int], None]) -> None:
        self._scan_checkpoints(advance)
        for history in self.histories.values():
            if ":" in history.namespace:
                callers = (history.callers or {}).items()
                history.live = bool(callers) and all(
                    self._head(history.thread, ns) == at for ns, at in callers
                )
        if self._has_blobs:
            self._scan_blobs()
        self._scan_writes()

    def _head(self, thread: str, namespace: str) -> str | None:
        history = self.histories.get((thread, namespace))
        return history.head if history else None

    def _history(self, thread: str, namespace: str) -> History:
        # Rows can arrive before their checkpoint does, or outlive it.
        if (history := self.histories.get((thread, namespace))) is None:
            history = self.histories[thread, namespace] = History(thread, namespace)
        return history

    def _scan_checkpoints(self, advance: Callable[[int], None]) -> None:
        decoder, has_blobs = self._decoder, self._has_blobs
        history = History("", "")
        parents = history.parents
        checkpoint: Checkpoint | None = None
        metadata = Metadata()
        rows = self._store.scan("checkpoints", self._span)
        for count, (thread, namespace, id, parent, encoding, data, about) in enumerate(rows, 1):
            if thread != history.thread or namespace != history.namespace or count == 1:
                self._note_head(history, checkpoint, metadata)
                history = self._history(thread, namespace)
                parents = history.parents
            parents[id] = parent
            history.head_size = size = len(data)
            history.size += size
            try:
                metadata = read_metadata(about)
            except UNDECODABLE:
                metadata = Metadata()
                history.bad_metadata.append(id)
            try:
                checkpoint = (
                    decoder.checkpoint(data)
                    if encoding == "msgpack"
                    else decoder.typed_checkpoint(encoding, data)
                )
            except (Unchecked, *UNDECODABLE) as error:
                checkpoint = None
                self._refuse_newer(encoding, data)
                self._note_failure(history, Place("checkpoints", id), error)
                continue
            if checkpoint.v > NEWEST_FORMAT:
                self._refuse_newer(encoding, data)
            if decoder.lost:
                self._note_lost_by_channel(history, id, checkpoint)
            if metadata.counters_since_delta_snapshot:
                _note_deltas(history, id, checkpoint, metadata.counters_since_delta_snapshot)
            elif history.delta_channels and metadata.source in ("update", "fork"):
                # LangGraph 1.2 at first left the counters out of these, though it replays through them.
                _note_deltas(history, id, checkpoint, dict.fromkeys(history.delta_channels, (0, 0)))
            if has_blobs:
                _note_blobs_named(history, id, checkpoint, metadata.source == "loop")
            if not count % _REPORT_EVERY:
                advance(count)
        self._note_head(history, checkpoint, metadata)
        self.checkpoints = sum(len(history.parents) for history in self.histories.values())
        advance(self.checkpoints)

    def _refuse_newer(self, encoding: str, data: bytes) -> None:
        content = None
        with suppress(*UNDECODABLE):
            content = msgspec.msgpack.decode(data) if encoding == "msgpack" else msgspec.json.decode(data)
        if isinstance(content, dict) and type(content.get("v")) is int and content["v"] > NEWEST_FORMAT:
            reason = f"a checkpoint has format {content['v']}, newer than {NEWEST_FORMAT}"
            raise unknown_schema(self._store.name, reason)

    def _note_head(self, history: History, checkpoint: Checkpoint | None, metadata: Metadata) -> None:
        history.head = next(reversed(history.parents), "")
        history.callers = metadata.parents
        if checkpoint is None:
            return
        history.has_next = _has_next(checkpoint)
        if self._has_blobs:
            history.head_versions = {name: str(at) for name, at in checkpoint.channel_versions.items()}
        for channel, value in (checkpoint.channel_values or {}).items():
            note_conversation(history, channel, value)

    def _scan_blobs(self) -> None:
        decoder = self._decoder
        history = None
        for thread, namespace, channel, version, encoding, data in self._store.scan("blobs", self._span):
            if history is None or thread != history.thread or namespace != history.namespace:
                history = self._history(thread, namespace)
            first, _ = history.absent.pop((channel, version), (None, None))
            if encoding == "empty":
                continue
            history.size += len(data)
            history.stored.add(channel)
            if (channel, version) in history.carried:
                history.lasting.add(channel)
            at_head = history.head_versions.get(channel) == version
            if at_head:
                history.head_size += len(data)
                if channel.startswith(_TRIGGERS):
                    history.has_next = True
            try:
                value = decoder.value(data) if encoding == "msgpack" else decoder.typed_value(encoding, data)
            except (Unchecked, *UNDECODABLE) as error:
                self._note_failure(history, Place("blobs", first, channel, version), error)
                continue
            if decoder.lost:
                self._note_lost(history, Place("blobs", first, channel, version))
            if type(value) is Stored and value.code == DELTA_SNAPSHOT:
                history.delta_channels.add(channel)
            if at_head:
                note_conversation(history, channel, value)
                if _starts_a_task(channel, value):
                    history.has_next = True

    def _scan_writes(self) -> None:
        decoder = self._decoder
        history = None
        for thread, namespace, id, task, idx, channel, encoding, data in self._store.scan(
            "writes", self._span
        ):
            if history is None or thread != history.thread or namespace != history.namespace:
                history = self._history(thread, namespace)
            history.size += len(data)
            if id == history.head:
                history.head_tasks.setdefault(task, set()).add(channel)
            elif channel == SENDS and self._has_blobs and id == history.parents.get(history.head):
                # Old PostgreSQL savers read a checkpoint's sends from its parent's writes.
                history.has_next = True
            try:
                decoder.value(data) if encoding == "msgpack" else decoder.typed_value(encoding, data)
            except (Unchecked, *UNDECODABLE) as error:
                self._note_failure(history, Place("writes", id, channel, None, task, idx), error)
            if decoder.lost:
                self._note_lost(history, Place("writes", id, channel, None, task, idx))

    def _note_failure(self, history: History, place: Place, error: BaseException) -> None:
        self._decoder.lost.clear()
        if isinstance(error, Unchecked):
            self.unchecked[error.args[0]] += 1
        else:
            history.torn.append(place)

    def _note_lost_by_channel(self, history: History, id: str, checkpoint: Checkpoint) -> None:
        lost = set(self._decoder.lost)
        self._note_lost(history, Place("checkpoints", id))
        for channel, value in (checkpoint.channel_values or {}).items():
            for name in lost.intersection(classes_in(value)):
                history.lost_classes[name] = Place("checkpoints", id, channel)

    def _note_lost(self, history: History, place: Place) -> None:
        for name in self._decoder.lost:
            known = history.lost_classes.get(name)
            # The place that matters most is kept: one that the head reads, or else the newest.
            if known is None or not history.is_in_use(known):
                history.lost_classes[name] = place
        self._decoder.lost.clear()


def note_conversation(history: History, channel: str, value: Any) -> None:
    if type(value) is Stored and value.code == DELTA_SNAPSHOT:
        value = value.arguments
    if type(value) is list and (mismatch := mismatch_in(value)):
        history.mismatches[channel] = mismatch


def _starts_a_task(channel: str, value: Any) -> bool:
    if channel == SENDS:
        return bool(value)
    if channel.startswith("join:"):
        # Named join:A+B:NODE. It holds the set of those that have run, for a deferred node with a flag.
        arrived = value[0] if type(value) is list and value else value
        names = arrived.arguments if type(arrived) is Stored else None
        return type(names) is list and len(names) > channel.count("+")
    return channel.startswith(_TRIGGERS)


def _has_next(checkpoint: Checkpoint) -> bool | None:
    values = checkpoint.channel_values or {}
    if checkpoint.pending_sends or any(_starts_a_task(channel, value) for channel, value in values.items()):
        return True
    # Up to format 2, a plain edge is a subscription to the node before it, which only the graph knows of.
    return False if checkpoint.v > 2 else None


def _note_deltas(
    history: History, id: str, checkpoint: Checkpoint, counters: dict[str, tuple[int, int]]
) -> None:
    history.delta_channels.update(counters)
    values, versions = checkpoint.channel_values or {}, checkpoint.channel_versions
    history.deltas[id] = {
        channel: Delta(str(versions[channel]), updates)
        for channel, (updates, _) in counters.items()
        if channel in versions and channel not in values
    }


def _note_blobs_named(history: History, id: str, checkpoint: Checkpoint, after_step: bool) -> None:
    inline, updated, absent = checkpoint.channel_values, checkpoint.updated_channels, history.absent
    for channel, version in checkpoint.channel_versions.items():
        name = (channel, version if type(version) is str else str(version))
        need: Need
        if name in absent:
            if after_step and not channel.startswith(CONTROL_CHANNELS):
                history.carried.add(name)
            continue
        if inline is None:
            # Old savers write a row for every version, even of an empty channel.
            need = "unsure" if channel == SENDS else "certain"
        elif channel in inline:
            if inline[channel] is not True:
                continue
            need = "marked"
        elif updated is None:
            need = "unknown"
        else:
            need = "updated" if channel in updated else "unsure"
        absent[name] = (id, need)
