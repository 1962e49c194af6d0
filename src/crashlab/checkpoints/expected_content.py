"""What the rows around a torn one say that it should hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise, permutations
from typing import Any

from msgspec.msgpack import decode

from .conversation import merged
from .decoding import Decoder
from .packing import (
    Path,
    Payload,
    as_items,
    channel_of,
    entries_of,
    items_of,
    overwriting_value,
    pack_list,
    pack_map,
    value_at,
)

Outline = set[tuple[Path, str]]
"""Each place in a value, with list indexes left out, and the type found there."""
ANY_ITEM = ...
_MOST_UNORDERED_TASKS = 4


@dataclass
class Precedent:
    """By channel: whole values that the row may have been meant to hold, and values of the same form."""

    candidates: dict[str, list[bytes]] = field(default_factory=dict)
    samples: dict[str, list[bytes]] = field(default_factory=dict)
    _outlines: dict[Path, Outline] = field(default_factory=dict)

    def add_step(
        self, channel: str, before: bytes | None, tasks: Sequence[Sequence[bytes]], *, ordered: bool = True
    ) -> None:
        """A channel held `before`, and then each task wrote to it. The reducer is not known."""
        writes = list(chain.from_iterable(tasks))
        values = [overwriting_value(write) or write for write in writes]
        self.add_samples(channel, [before, *values, *(pack_list([value]) for value in values)])
        if ordered:
            orders = [writes]
        elif len(tasks) <= _MOST_UNORDERED_TASKS:
            orders = [list(chain.from_iterable(order)) for order in permutations(tasks)]
        else:
            orders = []
        for order in orders:
            self.add_candidates(channel, list(_reductions(before, order)))

    def add_outcome(self, channel: str, before: bytes | None, after: bytes | None) -> None:
        """A channel went from `before` to `after`, and the torn row is the write between them."""
        known = [value for value in (before, after) if value]
        self.add_samples(channel, [*known, *(item for value in known for item in items_of(value) or ())])
        if after:
            old, new = (before and items_of(before)) or [], items_of(after) or []
            appended = old and new[: len(old)] == old
            self.add_candidates(channel, [after, *([pack_list(new[len(old) :])] if appended else [])])

    def add_candidates(self, channel: str, values: Sequence[bytes]) -> None:
        self.candidates[channel] = list(dict.fromkeys([*self.candidates.get(channel, ()), *values]))

    def add_samples(self, channel: str, values: Sequence[bytes | None]) -> None:
        self.samples.setdefault(channel, []).extend(filter(None, values))

    def expected(self, path: Path) -> list[bytes]:
        found = (value_at(value, path[2:]) for value in self.candidates.get(channel_of(path) or "", ()))
        return list(filter(None, found))

    def outline(self, path: Path) -> Outline:
        """The outline of all that was seen at a path. Empty when nothing was."""
        if path not in self._outlines:
            values = self.samples.get(channel_of(path) or "", [])
            for previous, step in pairwise(path[1:]):
                any_item = isinstance(step, int) and previous is not Payload
                values = [part for value in values for part in _parts(value, step, any_item)]
            self._outlines[path] = {place for value in values for place in outline_of(value)}
        return self._outlines[path]


def outline_of(packed: bytes) -> Outline:
    outline: Outline = set()
    waiting: list[tuple[Path, Any]] = [((), decode(packed, ext_hook=lambda code, _: range(code)))]
    while waiting:
        path, value = waiting.pop()
        outline.add((path, "int" if type(value) is float else type(value).__name__))
        if isinstance(value, dict):
            waiting.extend(((*path, key), item) for key, item in value.items())
        elif isinstance(value, list):
            inner = (*path, ANY_ITEM)
            waiting.extend((inner, item) for item in value)
    return outline


def departures(outline: Outline, seen: Outline) -> Outline:
    """New types at known places, and new keys in known maps. An empty list says nothing of its items."""
    known = {path for path, _ in seen}
    return {
        (path, kind)
        for path, kind in outline - seen
        if path in known or (path and path[-1] is not ANY_ITEM and path[:-1] in known)
    }


def _parts(value: bytes, step: Any, any_item: bool) -> list[bytes]:
    if any_item and (items := items_of(value)) is not None:
        return items
    return [part] if (part := value_at(value, (step,))) else []


def _reductions(before: bytes | None, writes: Sequence[bytes]) -> Iterator[bytes]:
    """What the usual reducers make of these writes: replace, append, `add_messages`, and merge."""
    if not writes:
        return
    for write in writes:
        if overwriting := overwriting_value(write):
            yield overwriting
            return
    yield writes[-1]
    old = items_of(before) if before else []
    if old is not None:
        added = [item for write in writes for item in as_items(write)]
        yield pack_list(merged(old, added, Decoder().value))
        yield pack_list(old + added)
    entries = [entries_of(value) for value in (before, *writes) if value]
    if all(entry is not None for entry in entries):
        yield pack_map({key: value for entry in entries for key, value in (entry or {}).items()})
