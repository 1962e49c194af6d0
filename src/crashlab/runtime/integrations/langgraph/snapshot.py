"""A private copy of a state value, several times cheaper than deepcopy.

Copies containers, pydantic models and dataclasses, which is what LangGraph's serializer looks into. Each
container is first copied in one atomic call, as another thread may be changing it.
"""

from __future__ import annotations

import copy
from collections import deque
from contextlib import suppress
from typing import Any

_ATOMS = frozenset({str, int, float, bool, bytes, type(None)})
_set = object.__setattr__

Copies = dict[int, Any]


class Snapshots:
    """Takes the snapshots of one run. A message that is unchanged since the last one is not copied again."""

    def __init__(self) -> None:
        self._earlier: Copies = {}
        self._messages: Copies = {}

    def next_checkpoint(self) -> None:
        self._earlier, self._messages = self._messages, {}

    def take(self, value: Any) -> Any:
        """A value that contains itself is left as it is; only pickle could store it."""
        try:
            return self._copy(value)
        except RecursionError:
            return value

    def take_each(self, channels: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
        return [(channel, self.take(value)) for channel, value in channels]

    def _copy(self, value: Any) -> Any:
        kind = type(value)
        if kind in _ATOMS:
            return value
        if kind is list:
            return [item if type(item) in _ATOMS else self._copy(item) for item in value.copy()]
        if kind is dict:
            return {
                key: item if type(item) in _ATOMS else self._copy(item) for key, item in value.copy().items()
            }
        if (known := self._messages.get(id(value)) or self._earlier.get(id(value))) and _same(known, value):
            self._messages[id(value)] = known
            return known
        if hasattr(kind, "__pydantic_fields_set__"):
            return self._copy_model(value)
        if isinstance(value, tuple):
            items = [self._copy(item) for item in value]
            return kind._make(items) if hasattr(kind, "_make") else tuple(items) if kind is tuple else value
        # An immutable or a lazy container refuses to be copied this way, and has to be shared.
        with suppress(TypeError, NotImplementedError, copy.Error):
            return self._copy_other(value)
        return value

    def _copy_model(self, model: Any) -> Any:
        twin = object.__new__(type(model))
        _set(twin, "__dict__", self._copy(model.__dict__))
        _set(twin, "__pydantic_fields_set__", set(getattr(model, "__pydantic_fields_set__", ())))
        # A RootModel has these two as class attributes.
        with suppress(AttributeError):
            _set(twin, "__pydantic_extra__", self._copy(model.__pydantic_extra__))
            _set(twin, "__pydantic_private__", copy.copy(model.__pydantic_private__))
        if hasattr(type(model), "pretty_repr"):
            self._messages[id(model)] = twin
        return twin

    def _copy_other(self, value: Any) -> Any:
        kind = type(value)
        if isinstance(value, set | bytearray) or (kind.__module__, kind.__name__) == ("numpy", "ndarray"):
            return value.copy()
        if kind is deque:
            return deque(map(self._copy, value.copy()), value.maxlen)
        if isinstance(value, list | dict):
            if (twin := copy.copy(value)) is value:
                return value
            for key in list(twin) if isinstance(twin, dict) else range(len(twin)):
                twin[key] = self._copy(twin[key])
            return twin
        if hasattr(kind, "__dataclass_fields__") or hasattr(kind, "__fields__"):
            fields = list(getattr(kind, "__dataclass_fields__", None) or kind.__fields__)
        elif (kind.__module__, kind.__name__) == ("langgraph.types", "Send"):
            fields = ["arg"]
        else:
            return value
        twin = copy.copy(value)
        if twin is value:
            return value
        # A pydantic 1 model shares its __dict__ with a shallow copy.
        if hasattr(twin, "__dict__"):
            _set(twin, "__dict__", vars(twin).copy())
        for field in fields:
            with suppress(AttributeError):
                _set(twin, field, self._copy(getattr(value, field)))
        return twin


def _same(twin: Any, message: Any) -> bool:
    try:
        return (
            type(twin) is type(message)
            and twin.__dict__ == message.__dict__
            and twin.__pydantic_extra__ == message.__pydantic_extra__
        )
    except Exception:  # An array in an artifact has no truth value.
        return False
