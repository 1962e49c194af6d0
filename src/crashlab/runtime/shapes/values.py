"""Looking at the app's values without running its code: no property, repr, iterator or comparison.

So there is no `isinstance` on them either, which asks for `__class__`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from types import GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

from ..events import Event
from ..exceptions import excerpt

UNKNOWN: Any = ...
"""In place of a value that could not be had."""
MOST_ITEMS = 1000

_SCALARS = frozenset(map(id, (str, int, float, bool, type(None), bytes)))
_COLLECTIONS = (dict, list, tuple, set, frozenset)
_MOST_KEYS = 12
_MOST_COPIED = 5000
_DEEPEST = 12
_MOST_STARTS = 8
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?:[T ][\d:.+Z -]{1,30})?")
_FENCE = re.compile(r"```\w*\s*(.*?)(?:```|$)", re.DOTALL)
_OPENING = re.compile(r"[{\[]")
_LAST_TOKEN = re.compile(r"[\w.+\\-]*")


def class_part(kind: type, name: str) -> Any:
    """What `type` itself says of a class, whatever its metaclass would."""
    return vars(type)[name].__get__(kind)


def type_name(value: object) -> str:
    return str(class_part(type(value), "__name__"))


def is_scalar(value: object) -> bool:
    # By id, since a metaclass can have its own way to compare and to hash.
    return id(type(value)) in _SCALARS


def base_of(value: object) -> Any:
    """The built-in collection that a value is one of, if any."""
    for base in _COLLECTIONS:
        if issubclass(type(value), base):
            return base
    return None


def items_of(value: Any) -> list[Any]:
    """What a loop over a built-in collection would get first."""
    base = base_of(value)
    return list(islice(base.__iter__(value), MOST_ITEMS)) if base else []


def pairs_of(value: Any) -> list[tuple[Any, Any]]:
    return list(islice(dict.items(value), MOST_ITEMS))


def fields_of(value: object) -> dict[str, Any]:
    """The attributes that an object stores."""
    fields: dict[str, Any] = {}
    for kind in class_part(type(value), "__mro__")[:-1]:
        members = class_part(kind, "__dict__")
        for name, member in list(members.items()):
            with suppress(AttributeError, TypeError):
                if name == "__dict__" and type(member) in (GetSetDescriptorType, MemberDescriptorType):
                    fields.update(pairs_of(member.__get__(value)))
                elif type(member) is MemberDescriptorType and "__slots__" in members:
                    fields[name] = member.__get__(value)
    if type(extra := fields.get("__pydantic_extra__")) is dict:
        fields.update(extra)
    if issubclass(type(value), tuple) and type(names := stored_in_class(type(value), "_fields")) is tuple:
        fields.update(zip(names, items_of(value), strict=False))
    return {name: each for name, each in fields.items() if type(name) is str and not name.startswith("__")}


def stored_in_class(kind: type, name: str) -> Any:
    for base in class_part(kind, "__mro__"):
        if name in (members := class_part(base, "__dict__")):
            return members[name]
    return UNKNOWN


def is_code(value: object) -> bool:
    """A module, a class or a function, which holds no data of a run."""
    return issubclass(type(value), (ModuleType, type)) or type_name(value).endswith(("function", "method"))


def as_data(value: object) -> Any:
    """A copy made of JSON's types, with objects as dicts. What is too deep or too much is UNKNOWN."""
    room = _MOST_COPIED

    def copy(value: Any, depth: int) -> Any:
        nonlocal room
        room -= 1
        if is_scalar(value):
            return value
        if issubclass(type(value), str):
            return str.__str__(value)
        base = base_of(value)
        if room < 0 or depth > _DEEPEST or value is UNKNOWN or (not base and is_code(value)):
            return UNKNOWN
        if base and base is not dict:
            return [copy(item, depth + 1) for item in items_of(value)]
        if base:
            return {key: copy(item, depth + 1) for key, item in pairs_of(value) if is_scalar(key)}
        # An object's private fields lead to clients and sessions, and from there to everything.
        public = {name: item for name, item in fields_of(value).items() if name[:1] != "_"}
        return {name: copy(item, depth + 2) for name, item in public.items()} or UNKNOWN

    return copy(value, 0)


def walk(data: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    """Each part of JSON-like data with the way to it, outermost first."""
    pending = [(path, data)]
    for path, part in pending:
        yield path, part
        if type(part) is dict:
            pending += [((*path, key), item) for key, item in part.items()]
        elif type(part) is list:
            pending += [((*path, index), item) for index, item in enumerate(part)]


def json_in(text: str) -> tuple[str, Any]:
    """The form of a text, and the JSON that it holds or UNKNOWN."""
    text = text.strip()
    if not text:
        return "empty", UNKNOWN
    with suppress(ValueError, RecursionError):
        return "number" if _NUMBER.fullmatch(text) else "json", json.loads(text)
    if _DATE.fullmatch(text):
        return "date", UNKNOWN
    if text[:200].lower().startswith(("<!doctype html", "<html", "<head", "<body", "<h1")):
        return "html", UNKNOWN
    fence = _FENCE.search(text)
    inner = fence[1].strip() if fence else text
    for opening in islice(_OPENING.finditer(inner), _MOST_STARTS):
        try:
            return "fenced" if fence else "embedded", json.JSONDecoder().raw_decode(inner, opening.start())[0]
        except json.JSONDecodeError as error:
            if error.msg.startswith("Unterminated") or _LAST_TOKEN.fullmatch(inner, error.pos):
                return "cut", UNKNOWN
            if opening.start() == 0:
                return "malformed", UNKNOWN
        except (ValueError, RecursionError):
            break
    return "prose", UNKNOWN


def shape_of(value: Any, names: Collection[str], *, shown_as: str | None = None) -> Event:
    """Of the keys, only `names` are told. With `shown_as`, the name of the value, so is its beginning."""
    if value is UNKNOWN:
        return {}
    shape: Event = {"type": type_name(value)}
    if base := base_of(value):
        shape["length"] = base.__len__(value)
    elif type(value) is str or type(value) is bytes:
        shape["length"] = len(value)
        shape["form"] = json_in(value.decode(errors="replace") if isinstance(value, bytes) else value)[0]
    elif is_scalar(value) and value is not None:
        shape["zero"] = not value
    if base is dict:
        keys = [key for key in items_of(value) if type(key) is str]
        shape["keys"] = [key[:80] for key in keys if shown_as is not None or key in names][:_MOST_KEYS]
    elif base:
        shape["items"] = sorted({type_name(item) for item in items_of(value)})[:_MOST_KEYS]
    if shown_as is not None and (base or is_scalar(value)):
        shape["text"] = excerpt(as_data(value), shown_as)
    return shape
