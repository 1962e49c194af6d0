"""A graph's input and state as JSON, which can be read and redacted, and back.

Thawing calls no constructor and imports none of the app's modules: it fills in records of loaded classes.
"""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from ..stacks import is_a

_TAG = "$"
_DEEPEST = 60
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset, "deque": deque}
_FROM_TEXT = ("uuid.UUID", "decimal.Decimal", "pathlib.PosixPath", "pathlib._local.PosixPath")
_FROM_ISO = ("datetime.datetime", "datetime.date", "datetime.time")


class Freezer:
    def __init__(self) -> None:
        self.size = 0
        self._path: set[int] = set()

    def freeze(self, value: Any) -> Any:
        kind = type(value)
        self.size += 50 + (len(value) if kind is str or kind is bytes else 0)
        if value is None or kind is str or kind is int or kind is bool or kind is float:
            return value
        if id(value) in self._path or len(self._path) > _DEEPEST:
            return {_TAG: "lost", "type": _name(kind)}
        self._path.add(id(value))
        try:
            return self._compound(value, kind)
        finally:
            self._path.discard(id(value))

    def _compound(self, value: Any, kind: Any) -> Any:
        freeze = self.freeze
        if kind is list:
            return [freeze(item) for item in value]
        if kind is dict or isinstance(value, Mapping):
            if all(type(key) is str and key != _TAG for key in value):
                return {key: freeze(item) for key, item in value.items()}
            return {_TAG: "dict", "items": [[freeze(key), freeze(item)] for key, item in value.items()]}
        name = _name(kind)
        if (fields := _fields(value, kind)) is not None:
            return {_TAG: "record", "type": name, "fields": freeze(fields)}
        if kind in _COLLECTIONS.values():
            return {_TAG: kind.__name__, "items": [freeze(item) for item in value]}
        if kind is bytes:
            return {_TAG: "bytes", "text": value.decode("latin-1")}
        if is_a(value, "Enum"):
            return {_TAG: "enum", "type": name, "text": value.name}
        if name in _FROM_TEXT or name in _FROM_ISO:
            return {_TAG: "text", "type": name, "text": str(value)}
        return {_TAG: "lost", "type": name}


def thaw(value: Any) -> Any:
    """What could not be frozen becomes None, and a record whose class is gone a dict."""
    if isinstance(value, list):
        return [thaw(item) for item in value]
    if not isinstance(value, dict):
        return value
    tag = value.get(_TAG)
    if tag is None:
        return {key: thaw(item) for key, item in value.items()}
    if tag == "dict" or tag in _COLLECTIONS:
        return _COLLECTIONS.get(tag, dict)(thaw(value["items"]))
    if tag == "bytes":
        return value["text"].encode("latin-1")
    if tag == "lost":
        return None
    kind = _class(value["type"])
    if tag == "record":
        return _record(kind, thaw(value["fields"]))
    if tag == "enum":
        return getattr(kind, "__members__", {}).get(value["text"])
    if value["type"] in _FROM_ISO:
        return kind.fromisoformat(value["text"])
    return kind(value["text"]) if value["type"] in _FROM_TEXT else None


def _name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__name__}"


def _class(name: str) -> Any:
    home, _, last = name.rpartition(".")
    if name in _FROM_TEXT or name in _FROM_ISO or home.startswith("langchain_core.messages."):
        return getattr(import_module(home.replace("._local", "")), last, None)
    return getattr(sys.modules.get(home), last, None)


def _field_names(kind: Any) -> Any:
    if hasattr(kind, "__dataclass_fields__"):
        return kind.__dataclass_fields__
    if issubclass(kind, tuple):
        return getattr(kind, "_fields", None)
    if kind.__module__.startswith("langgraph."):
        return [name for base in kind.__mro__ for name in vars(base).get("__slots__", ())] or None
    return None


def _fields(value: Any, kind: Any) -> dict[str, Any] | None:
    if hasattr(kind, "model_construct"):
        return {**vars(value), **(value.__pydantic_extra__ or {})}
    names = _field_names(kind)
    return None if names is None else {name: getattr(value, name) for name in names if hasattr(value, name)}


def _record(kind: Any, fields: dict[str, Any]) -> Any:
    if hasattr(kind, "model_construct"):
        return kind.model_construct(**fields)
    names = _field_names(kind) if isinstance(kind, type) else None
    if names is None:
        return fields
    if issubclass(kind, tuple):
        return tuple.__new__(kind, [fields.get(name) for name in names])
    record = object.__new__(kind)
    for name in fields.keys() & names:
        object.__setattr__(record, name, fields[name])
    return record
