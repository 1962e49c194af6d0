"""Strict decoding of what LangGraph stores. Objects stay inert descriptions: none is ever built."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from .packing import UNDECODABLE

NEWEST_FORMAT = 4
DELTA_SNAPSHOT = 7
PYDANTIC_V2 = 5
# For the ext codes whose payload is [module, class, arguments, ...]: what the arguments are.
_ARGUMENTS: dict[int, type] = {0: object, 1: list, 2: dict, 3: object, 4: object, PYDANTIC_V2: object}
PACKED_CODES = range(9)
"""Ext codes whose payload is msgpack again. Others belong to a custom serializer."""
_REMEMBERED_BYTES = 1 << 20

ClassName = tuple[str, str]


class Stored(Struct, eq=False, gc=False):
    """An object as it is stored: its class by name, and what it would be built from."""

    code: int
    arguments: Any = None
    module: str = ""
    name: str = ""


class Checkpoint(Struct, gc=False):
    """The keys of a checkpoint, formats 1 to 4. Old PostgreSQL savers leave out `channel_values`."""

    v: int
    id: str
    ts: str
    channel_versions: dict[str, str | int | float]
    versions_seen: dict[str, dict[str, str | int | float | None]]
    channel_values: dict[str, Any] | None = None
    pending_sends: list[Any] | None = None
    updated_channels: list[str] | None = None


class Metadata(Struct, gc=False):
    source: Any = None
    parents: dict[str, str] | None = None
    counters_since_delta_snapshot: dict[str, tuple[int, int]] | None = None


class Unchecked(Exception):
    """A row in an encoding that cannot be read safely. The argument says which."""


_metadata = msgspec.json.Decoder(Metadata).decode
_json_checkpoint = msgspec.json.Decoder(Checkpoint).decode


def read_metadata(data: bytes | None) -> Metadata:
    if data is None:
        return Metadata()
    try:
        return _metadata(data)
    except UNDECODABLE:
        # Python's json also writes NaN and lone surrogates, and callers can put anything under any key.
        content = json.loads(data)
    try:
        return msgspec.convert(content, Metadata)
    except msgspec.ValidationError:
        return Metadata()


def is_envelope(code: int, content: Any) -> bool:
    """Whether a decoded payload has the form that its ext code calls for."""
    return code not in _ARGUMENTS or (
        type(content) is list
        and 3 <= len(content) <= 4
        and type(content[0]) is str
        and type(content[1]) is str
        and isinstance(content[2], _ARGUMENTS[code])
    )


def classes_in(value: Any) -> Iterator[ClassName]:
    waiting = [value]
    while waiting:
        if isinstance(item := waiting.pop(), Stored):
            yield item.module, item.name
            waiting.append(item.arguments)
        elif isinstance(item, dict | list):
            waiting += item.values() if isinstance(item, dict) else item


class Decoder:
    """Decodes rows, and raises one of `UNDECODABLE` for a byte too many or too few at any depth.

    Classes for which `is_lost` holds are added to `lost` each time that they are met.
    """

    def __init__(self, is_lost: Callable[[ClassName], bool] | None = None) -> None:
        self.lost: list[ClassName] = []
        self.value: Callable[[bytes], Any] = msgspec.msgpack.Decoder(ext_hook=self._stored).decode
        self.checkpoint = msgspec.msgpack.Decoder(Checkpoint, ext_hook=self._stored).decode
        self._is_lost = is_lost
        self._known: dict[bytes, Stored] = {}
        self._known_bytes = 0

    def typed_value(self, encoding: str | None, data: bytes) -> Any:
        if encoding == "msgpack":
            return self.value(data)
        if encoding == "json":
            return json.loads(data)
        if encoding in ("null", "empty", "bytes", "bytearray"):
            return None
        raise Unchecked(_describe(encoding))

    def typed_checkpoint(self, encoding: str | None, data: bytes) -> Checkpoint:
        if encoding == "jsonb":
            try:
                return _json_checkpoint(data)
            except UNDECODABLE:
                encoding = "json"
        if encoding == "msgpack":
            return self.checkpoint(data)
        return msgspec.convert(self.typed_value(encoding, data), Checkpoint)

    def _stored(self, code: int, view: memoryview) -> Stored:
        # Each checkpoint repeats the messages of the one before, so most payloads were just checked.
        payload = view.tobytes()
        stored = self._known.get(payload)
        if stored is not None and stored.code == code:
            return stored
        if code not in PACKED_CODES:
            return Stored(code)
        lost_before = len(self.lost)
        content = self.value(payload)
        if code not in _ARGUMENTS:
            return Stored(code, content)
        if not is_envelope(code, content):
            raise ValueError("an object is not stored as module, class and arguments")
        stored = Stored(code, content[2], content[0], content[1])
        if self._is_lost and self._is_lost((stored.module, stored.name)):
            self.lost.append((stored.module, stored.name))
        if len(self.lost) == lost_before:
            self._known_bytes += len(payload)
            if self._known_bytes > _REMEMBERED_BYTES:
                self._known.clear()
                self._known_bytes = 0
            self._known[payload] = stored
        return stored


def _describe(encoding: str | None) -> str:
    if encoding and "+" in encoding:
        return "encrypted"
    return "pickled" if encoding == "pickle" else f"of the unknown type {encoding!r}"
