"""Taking well-formed msgpack apart and putting it together, without changing a byte of the parts."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import msgspec
from msgspec.msgpack import Decoder, Ext, encode

Kind = Literal["list", "map", "object", "text", "number", "flag", "bytes", "none"]


class Payload:
    """The step of a path that leads into an ext value."""


Path = tuple[Any, ...]
"""Map keys, list indexes and `Payload`, from the root of a checkpoint down to a value."""

CHANNEL_VALUES = "channel_values"
_OVERWRITE = "__overwrite__"
_OVERWRITE_CLASS = encode("langgraph.types") + encode("Overwrite")
# The decoder's own errors, and what bytes that promise absurd sizes, depths or keys make it raise.
UNDECODABLE = (msgspec.DecodeError, ValueError, TypeError, RecursionError, MemoryError, OverflowError)

_RANGES: dict[Kind, Sequence[int]] = {
    "list": [*range(0x90, 0xA0), 0xDC, 0xDD],
    "map": [*range(0x80, 0x90), 0xDE, 0xDF],
    "object": [0xC7, 0xC8, 0xC9, *range(0xD4, 0xD9)],
    "text": [*range(0xA0, 0xC0), 0xD9, 0xDA, 0xDB],
    "flag": [0xC2, 0xC3],
    "bytes": [0xC4, 0xC5, 0xC6],
    "none": [0xC0],
}
KINDS: Sequence[Kind] = [
    next((kind for kind, markers in _RANGES.items() if marker in markers), "number") for marker in range(256)
]
"""The kind of value that each first byte starts."""

_items = Decoder(list[msgspec.Raw]).decode
_entries = Decoder(dict[Any, msgspec.Raw]).decode
_ext = Decoder(Ext).decode


def items_of(packed: bytes) -> list[bytes] | None:
    return [bytes(item) for item in _items(packed)] if KINDS[packed[0]] == "list" else None


def as_items(write: bytes) -> list[bytes]:
    """What a write adds to a list: its items, or else itself."""
    items = items_of(write)
    return [write] if items is None else items


def entries_of(packed: bytes) -> dict[Any, bytes] | None:
    if KINDS[packed[0]] != "map":
        return None
    try:
        return {key: bytes(value) for key, value in _entries(packed).items()}
    except TypeError:  # Keyed by objects, which no path leads through.
        return None


def ext_of(packed: bytes) -> tuple[int, bytes]:
    ext = _ext(packed)
    return ext.code, bytes(ext.data)


def pack_list(items: Sequence[bytes]) -> bytes:
    return encode([msgspec.Raw(item) for item in items])


def pack_map(entries: Mapping[Any, bytes]) -> bytes:
    return encode({key: msgspec.Raw(value) for key, value in entries.items()})


def pack_ext(code: int, payload: bytes) -> bytes:
    return encode(Ext(code, payload))


def value_at(packed: bytes, path: Path) -> bytes | None:
    """The part of a value that a path leads to, if it has one."""
    for step in path:
        found: bytes | None
        if step is Payload:
            found = ext_of(packed)[1] if KINDS[packed[0]] == "object" else None
        elif (items := items_of(packed)) is not None:
            found = items[step] if isinstance(step, int) and 0 <= step < len(items) else None
        else:
            found = (entries_of(packed) or {}).get(step)
        if not found:
            return None
        packed = found
    return packed


def overwriting_value(write: bytes) -> bytes | None:
    """The value of a write that bypasses its channel's reducer, in any of the three forms of an Overwrite."""
    if KINDS[write[0]] == "object":
        envelope = ext_of(write)[1]
        if envelope.startswith(_OVERWRITE_CLASS, 1):
            return value_at(envelope, (2, "value"))
    entries = entries_of(write) or {}
    if entries.get("type") == encode(_OVERWRITE):
        return entries.get("value")
    return entries.get(_OVERWRITE) if len(entries) == 1 else None


def channel_of(path: Path) -> str | None:
    return str(path[1]) if len(path) > 1 and path[0] == CHANNEL_VALUES else None


def spelled(path: Path) -> str:
    """A path as its owner would write it, such as `context.history` or `rows[2]`."""
    text = ""
    steps = path[1:] if channel_of(path) else path
    for previous, step in zip((None, *steps), steps, strict=False):
        # An object's payload is [module, class, arguments]; its owner knows only the arguments.
        if step is not Payload and not (previous is Payload and step == 2):
            text += f"[{step}]" if isinstance(step, int) else f".{step}"
    return text.removeprefix(".")
