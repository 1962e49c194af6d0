"""Adding error results for unanswered tool calls. The head keeps its id, so a paused run stays paused."""

from collections.abc import Callable, Sequence

import msgspec

from .conversation import Call, closing_result, last_place_of
from .decoding import DELTA_SNAPSHOT, Decoder
from .history import Place
from .packing import CHANNEL_VALUES, as_items, entries_of, items_of, pack_ext, pack_list, pack_map
from .row_lookup import Neighbours, without_snapshot
from .store import Row

Edit = tuple[Place, Callable[[Row], Row]]
"""A row, and how to get its new columns from its present ones."""


def closing_edits(rows: Neighbours, channel: str, calls: Sequence[Call]) -> list[Edit]:
    """Empty when the messages are stored in a form that cannot be edited."""
    history = rows.history
    if history.replays(history.head, channel):
        return _in_writes(rows, channel, calls)
    if not (stored := rows.value(history.head, channel)):
        return []
    closed = _with_results(items_of(without_snapshot(stored)) or [], calls)
    value = closed if without_snapshot(stored) == stored else pack_ext(DELTA_SNAPSHOT, closed)
    head = Place("checkpoints", history.head)
    if "blobs" not in rows.store.tables:
        return [(head, lambda row: {"checkpoint": _with_value(row["checkpoint"], channel, value)})]
    version = history.head_versions[channel]
    blob = Place("blobs", history.head, channel, version)
    if len(list(rows.users_of(blob))) == 1:
        return [(blob, lambda _: {"blob": value})]
    # Earlier checkpoints share the blob. A digit after the random part keeps the versions in order.
    if version.count(".") != 2:
        return []
    original = rows.row(blob)
    return [
        (
            blob._replace(version=f"{version}1"),
            lambda _: {**original, "version": f"{version}1", "blob": value},
        ),
        (head, lambda row: {"checkpoint": _with_version(row["checkpoint"], channel, f"{version}1")}),
    ]


def _in_writes(rows: Neighbours, channel: str, calls: Sequence[Call]) -> list[Edit]:
    """A delta channel is replayed from writes, so each result goes into the write that it belongs after."""
    decoder = Decoder()
    ancestors = set(rows.history.replay_line(channel)[1:])
    writes = [
        (row, value)
        for row, value in rows.writes(channel=channel)
        if value and row["checkpoint_id"] in ancestors
    ]
    items = [(number, item) for number, (_, value) in enumerate(writes) for item in as_items(value)]
    messages = [decoder.value(item) for _, item in items]
    by_write: dict[int, list[Call]] = {}
    for call in calls:
        if (last := last_place_of(call, messages)) is None:
            return []
        number = items[last][0]
        place = sum(other == number for other, _ in items[: last + 1])
        by_write.setdefault(number, []).append(call._replace(place=place))
    edits: list[Edit] = []
    for number, own in by_write.items():
        row, value = writes[number]
        write = Place("writes", row["checkpoint_id"], channel, None, row["task_id"], row["idx"])
        edits.append((write, _setting({"blob": _with_results(as_items(value), own)})))
    return edits


def _setting(columns: Row) -> Callable[[Row], Row]:
    return lambda _: columns


def _with_results(items: list[bytes], calls: Sequence[Call]) -> bytes:
    closed = list(items)
    for call in reversed(calls):
        closed.insert(call.place, closing_result(call, like=Decoder().value(items[call.place - 1])))
    return pack_list(closed)


def _with_value(checkpoint: bytes, channel: str, value: bytes) -> bytes:
    parts = entries_of(checkpoint) or {}
    values = entries_of(parts[CHANNEL_VALUES]) or {}
    return pack_map(parts | {CHANNEL_VALUES: pack_map(values | {channel: value})})


def _with_version(checkpoint: str, channel: str, version: str) -> str:
    parts = msgspec.json.decode(checkpoint, type=dict[str, msgspec.Raw])
    versions = msgspec.json.decode(parts["channel_versions"]) | {channel: version}
    return msgspec.json.encode({**parts, "channel_versions": versions}).decode()
