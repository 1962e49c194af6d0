"""Torn msgpack as a flat run of tokens, which can be parsed again with some list lengths corrected."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec.msgpack import decode

from .packing import KINDS, UNDECODABLE, Kind, Path, ext_of

Corrections = Mapping[int, int]
"""For the token that starts a list: how many more items follow it than it promises."""

_FIXED_BODY = {0xCA: 4, 0xCB: 8, 0xCC: 1, 0xCD: 2, 0xCE: 4, 0xCF: 8, 0xD0: 1, 0xD1: 2, 0xD2: 4, 0xD3: 8}
_FIXED_BODY |= {0xD4: 2, 0xD5: 3, 0xD6: 5, 0xD7: 9, 0xD8: 17}
_LENGTH_WIDTH = {0xC4: 1, 0xC5: 2, 0xC6: 4, 0xC7: 1, 0xC8: 2, 0xC9: 4, 0xD9: 1, 0xDA: 2, 0xDB: 4}
_LENGTH_WIDTH |= {0xDC: 2, 0xDD: 4, 0xDE: 2, 0xDF: 4}
_NEVER_USED = 0xC1
_MODEL_CODES = (4, 5)


class Tokens:
    """One token for each scalar, ext value and container header. Tokens are known by their index."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.kinds: list[Kind] = []
        self.promised: list[int] = []
        """How many values belong directly to each token. A map's keys count too."""
        self.starts = [0]
        self.flaw: str | None = None
        """Why the bytes are not a whole number of tokens."""
        self._split()
        self.count = len(self.kinds)
        self.surplus = self.count - 1 - sum(self.promised)
        """Values present minus values promised."""
        self.ends = [0] * self.count
        self._sound = [True] * self.count
        for index in reversed(range(self.count)):
            self.ends[index], self._sound[index] = self._parse(index, {})
        self.parents = self._parents()

    def _split(self) -> None:
        data, position = self.data, 0
        while position < len(data):
            marker = data[position]
            if marker == _NEVER_USED:
                self.flaw = f"byte {position:,} is not msgpack"
                return
            kind, width = KINDS[marker], _LENGTH_WIDTH.get(marker, 0)
            body = position + 1 + width
            length = int.from_bytes(data[position + 1 : body], "big")
            promised = 0
            if kind in ("list", "map"):
                promised = (length if width else marker & 0x0F) * (2 if kind == "map" else 1)
                position = body
            elif width:
                position = body + length + (kind == "object")
            else:
                position = body + (marker & 0x1F if kind == "text" else _FIXED_BODY.get(marker, 0))
            if position > len(data):
                self.flaw = f"it ends in the middle of a value, after {len(data):,} bytes"
                return
            self.kinds.append(kind)
            self.promised.append(promised)
            self.starts.append(position)
        if not data:
            self.flaw = "it is empty"

    def _parse(self, index: int, corrections: Corrections) -> tuple[int, bool]:
        """Where a value ends, and whether all its maps have keys that Python could have written.

        With corrections, parsing stops after the first unsound part.
        """
        position, sound = index + 1, True
        is_map = self.kinds[index] == "map"
        keys = set()
        for child in range(self.promised[index] + corrections.get(index, 0)):
            if position >= self.count:
                return self.count + 1, False
            if is_map and child % 2 == 0:
                key = self.bytes_of(position, position + 1)
                sound = sound and key not in keys and self._can_be_key(position)
                keys.add(key)
            if corrections and self.touches(position, corrections):
                position, child_sound = self._parse(position, corrections)
            else:
                position, child_sound = self.ends[position], self._sound[position]
            sound = sound and child_sound
            if corrections and not sound:
                break
        return position, sound

    def _can_be_key(self, index: int) -> bool:
        if self.kinds[index] == "object":
            return ext_of(self.bytes_of(index, index + 1))[0] not in _MODEL_CODES
        return self.kinds[index] not in ("list", "map")

    def _parents(self) -> dict[int, tuple[int, int]]:
        """The container of each token under the root and its place there, by the headers as they stand."""
        parents: dict[int, tuple[int, int]] = {}
        for index in range(min(self.ends[0], self.count) if self.count else 0):
            position = index + 1
            for place in range(self.promised[index]):
                if position >= self.count:
                    break
                parents[position] = (index, place)
                position = self.ends[position]
        return parents

    def bytes_of(self, first: int, end: int) -> bytes:
        return self.data[self.starts[first] : self.starts[end]]

    def touches(self, index: int, others: Mapping[int, Any]) -> bool:
        """Whether any of these tokens lies within the value at `index`."""
        return any(index <= other < self.ends[index] for other in others)

    def lists(self) -> list[int]:
        return [index for index, kind in enumerate(self.kinds) if kind == "list"]

    def fits(self, corrections: Corrections) -> bool:
        """Whether these corrections leave exactly one sound value."""
        return self._parse(0, corrections) == (self.count, True)

    def reach(self, corrections: Corrections) -> int:
        """How far parsing gets under these corrections. Any further tear must lie before that."""
        return self._parse(0, corrections)[0]

    def fits_locally(self, index: int) -> bool:
        """A cheap first test of `fits` for one list: does the map around it survive?"""
        if index not in self.parents or self.promised[index] + self.surplus < 0:
            return index == 0 and self.promised[0] + self.surplus >= 0
        parent = self.parents[index][0]
        return self.kinds[parent] != "map" or self._parse(parent, {index: self.surplus})[1]

    def would_be_mixed(self, indexes: Iterable[int]) -> bool:
        """Whether each of these lists, had it grown, took an item unlike those of all lists under its key."""
        usual: dict[bytes, set[Kind]] = {}
        for index in self.lists():
            if self.promised[index] and index + 1 < self.count:
                usual.setdefault(self._key_of(index), set()).add(self.kinds[index + 1])
        for index in indexes:
            kinds = usual.get(self._key_of(index))
            if not kinds or self.ends[index] >= self.count or self.kinds[self.ends[index]] in kinds:
                return False
        return True

    def _key_of(self, index: int) -> bytes:
        """The key that a list is under or, in another list, that list's place."""
        parent = self.parents.get(index, (None, 0))[0]
        in_map = parent is not None and self.kinds[parent] == "map"
        return self.bytes_of(index - 1, index) if in_map else f"in {parent}".encode()

    def depth(self, index: int) -> int:
        return len(self._ancestry(index))

    def path_to(self, index: int) -> Path:
        """The path to a token by the headers as they stand, which is right up to the first tear."""
        path = []
        for parent, place in reversed(self._ancestry(index)):
            position = parent + 1
            if self.kinds[parent] == "map":
                for _ in range(place - place % 2):
                    position = self.ends[position]
            path.append(self.key_at(position) if self.kinds[parent] == "map" else place)
        return tuple(path)

    def key_at(self, index: int) -> Any:
        try:
            key = decode(self.bytes_of(index, index + 1))
        except UNDECODABLE:
            return None
        return key if isinstance(key, str | int | float | bytes) else None

    def _ancestry(self, index: int) -> list[tuple[int, int]]:
        line = []
        while index in self.parents:
            line.append(self.parents[index])
            index = line[-1][0]
        return line
