"""A cheap look at the state after a step. Samples stay in the process; events hold only conclusions."""

from __future__ import annotations

from collections import deque
from functools import lru_cache
from typing import Any, NamedTuple

_INTERNAL = ("__", "branch:", "join:", "start:")

SCALARS = (str, int, float, bool, type(None))
ABSENT, UNKNOWN = object(), object()
_COLLECTIONS = (list, tuple, dict, set, frozenset, deque)
_LONGEST_TEXT = 2000
_MOST_PARTS = 32
_MOST_KEYS = 64


class Sample(NamedTuple):
    digest: int | None
    """Equal for equal values. None for one that is too large or too foreign to compare."""
    scalar: Any = UNKNOWN
    size: int | None = None
    last_message: tuple[str, int] | None = None
    """For a list of messages: the text of the last one, and how many tools it calls."""


_EMPTY = Sample(0, ABSENT)


def sample_state(loop: Any) -> dict[str, Sample] | None:
    keys = state_keys(loop)
    if len(keys) > _MOST_KEYS:
        return None
    return {key: _sample(value) if (value := value_in(loop, key)) is not ABSENT else _EMPTY for key in keys}


def state_keys(loop: Any) -> list[str]:
    declared = [loop.stream_keys] if isinstance(loop.stream_keys, str) else loop.stream_keys
    return [key for key in declared if key in loop.channels and is_state(key)]


def value_in(loop: Any, key: str) -> Any:
    channel = loop.channels[key]
    try:
        return channel.get()
    except Exception as error:
        return ABSENT if type(error).__name__ == "EmptyChannelError" else UNKNOWN


def _sample(value: Any) -> Sample:
    kind = type(value)
    if kind in SCALARS:
        return Sample(hash(repr(value) if kind is not str else value), value if _brief(value) else UNKNOWN)
    if kind not in _COLLECTIONS:
        return Sample(_digest(value))
    if kind is list and value and hasattr(type(value[-1]), "pretty_repr"):
        fields = vars(value[-1])
        text = fields.get("content")
        last = (text, len(fields.get("tool_calls") or ())) if type(text) is str and _brief(text) else None
        return Sample(None, UNKNOWN, len(value), last)
    return Sample(_digest(value), UNKNOWN, len(value))


def _brief(value: Any) -> bool:
    return type(value) is not str or len(value) <= _LONGEST_TEXT


def _digest(value: Any) -> int | None:
    parts: list[Any] = []
    pending = [value]
    while pending:
        item = pending.pop()
        kind = type(item)
        if kind in SCALARS:
            # hash(-1) is hash(-2).
            parts.append(item if kind is str else repr(item))
        elif kind in _COLLECTIONS and len(parts) + len(pending) + len(item) <= _MOST_PARTS:
            parts.append(len(item))
            pending.extend(item)
            if kind is dict:
                pending.extend(item.values())
        elif (hasattr(kind, "model_fields") or hasattr(kind, "__dataclass_fields__")) and hasattr(
            item, "__dict__"
        ):
            pending.append(vars(item))
        else:
            return None
    return hash(tuple(parts))


@lru_cache(maxsize=1024)
def is_state(channel: str) -> bool:
    return channel == "__root__" or not channel.startswith(_INTERNAL)
