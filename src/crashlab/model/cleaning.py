"""Making every text in a model value safe to store and show."""

import re
from typing import Any, TypeVar, cast

from msgspec import Struct, structs

from crashlab.runtime.redaction import redact

_Value = TypeVar("_Value")
_SURROGATE = re.compile("[\ud800-\udfff\x00]")


def cleaned(value: _Value) -> _Value:
    """A copy of a text or a model value, without secrets and without characters that cannot be stored."""
    return cast(_Value, _clean(value))


def _clean(value: Any) -> Any:
    if isinstance(value, str):
        return redact(_SURROGATE.sub("\ufffd", value))
    if isinstance(value, Struct):
        return type(value)(**{name: _clean(item) for name, item in structs.asdict(value).items()})
    if isinstance(value, tuple | list):
        return type(value)(_clean(item) for item in value)
    if isinstance(value, dict):
        return {_clean(key): _clean(item) for key, item in value.items()}
    return value
