"""Making every text in a model value safe to store and show."""

import re
from collections.abc import Callable
from typing import Any, TypeVar, cast

from msgspec import Struct, structs

from crashlab.runtime.redaction import redact

_Value = TypeVar("_Value")
_SURROGATE = re.compile("[\ud800-\udfff\x00]")


def cleaned(value: _Value) -> _Value:
    """A copy of a text or a model value, without secrets and without characters that cannot be stored."""
    return reworded(value, _cleaned_text)


def _cleaned_text(text: str) -> str:
    return redact(_SURROGATE.sub("\ufffd", text))


def reworded(value: _Value, change: Callable[[str], str]) -> _Value:
    """A copy of a text or a model value, with a change to every text in it."""
    if isinstance(value, str):
        return cast(_Value, change(value))
    changed: dict[str, str] = {}

    def copy(part: Any) -> Any:
        if isinstance(part, str):
            if part not in changed:
                changed[part] = change(part)
            return changed[part]
        if part is None or isinstance(part, int):
            return part
        if isinstance(part, Struct):
            return type(part)(**{name: copy(item) for name, item in structs.asdict(part).items()})
        if isinstance(part, tuple | list):
            return type(part)(map(copy, part))
        if isinstance(part, dict):
            return {copy(key): copy(item) for key, item in part.items()}
        return part

    return cast(_Value, copy(value))
