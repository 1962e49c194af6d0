"""Removal of credentials. It is here so that apps redact before anything leaves them.

A secret is known by its format, by the name of its field, or as the value of one of this process's variables.
Every search takes linear time, since the text may be anyone's.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from .fields import field_spans, is_secret_pair, value_span
from .formats import MARK, Span, format_spans
from .names import is_cookie_jar, is_secret_name
from .variables import KnownSecrets, known_secrets, remember, remember_dotenv

__all__ = ["MARK", "is_secret_name", "redact", "redact_value", "remember", "remember_dotenv"]

_SHORT = 300
_MOST_PASSES = 4
_MARKS = re.compile(re.escape(MARK))


def redact(text: str) -> str:
    """Replace keys, tokens and passwords, and keep what stands around them."""
    return (_redact_short if len(text) < _SHORT else _redact)(text, known_secrets())


def redact_value(value: Any, name: str = "") -> Any:
    """A copy of a JSON-like value, or of a list of headers, without secrets. `name` is that of its field.

    Its shape stays, and so do None, booleans and empty texts: that a key was missing is evidence.
    """
    if isinstance(value, bytes):
        return redact_value(value.decode(errors="surrogateescape"), name).encode(errors="surrogateescape")
    if isinstance(value, str):
        span = value_span(name, value) if is_secret_name(name) else None
        return redact(_replaced(value, [span]) if span else value)
    if isinstance(value, Mapping):
        return {redact_value(key): redact_value(value[key], _name_of(key, value, name)) for key in value}
    if isinstance(value, list | tuple):
        items = []
        for position, item in enumerate(value):
            previous = _text(value[position - 1]) if position else ""
            adjacent = len(value) == 2 or previous.startswith("--")
            named = adjacent and is_secret_pair(previous, _text(item), listed=isinstance(value, tuple))
            items.append(redact_value(item, previous if named else name))
        return items if isinstance(value, list) else tuple(items)
    # Under any other name, a number is a count or an id.
    if type(value) is int and "pass" in name.lower() and is_secret_name(name):
        return MARK
    return value


def _name_of(key: object, mapping: Mapping[Any, Any], outer: str) -> str:
    """The name that says what `mapping[key]` is. A secret name does not reach into an object, as a schema."""
    if is_cookie_jar(outer):
        return "cookie"
    if key == "value":
        return _text(mapping.get("name") or mapping.get("key"))
    return _text(key)


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if isinstance(value, str) else ""


def _redact(text: str, known: KnownSecrets) -> str:
    # A mark can part two things that were read as one. Going on until nothing changes makes this idempotent.
    for _ in range(_MOST_PASSES):
        spans = [*known.spans(text), *format_spans(text), *field_spans(text)]
        if not spans or (redacted := _replaced(text, spans)) == text:
            break
        text = redacted
    return text


# Paths and source lines repeat from frame to frame and from crash to crash.
_redact_short = lru_cache(maxsize=8192)(_redact)


def _replaced(text: str, spans: list[Span]) -> str:
    """One mark for each run of spans that touch, counting the marks that are there already."""
    pieces, position = [], -1
    for start, end in sorted([*spans, *(mark.span() for mark in _MARKS.finditer(text))]):
        if start > position:
            pieces += [text[max(position, 0) : start], MARK]
        position = max(position, end)
    return "".join([*pieces, text[position:]])
