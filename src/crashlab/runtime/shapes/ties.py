"""Finding a value in the replies, by its contents."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..stacks import is_users
from .contents import Contents, Path
from .values import MOST_ITEMS, UNKNOWN, as_data, base_of, class_part, fields_of, is_scalar, walk

# Fewer characters than these can be equal by chance.
_TELLING_TEXT = 8
_TELLING_DATA = 12
_SHORTEST_TEXT = 2
_NOT_LETTERS = re.compile(r"[\W_]+")


class Tie(NamedTuple):
    """That a value came from a reply. docs/runtime.md says what each `how` means."""

    reply: Any
    how: str
    path: Path = ()
    sure: bool = True
    part: Any = UNKNOWN
    """What the reply has there."""


Ties = tuple[Tie, ...]


def found_in(replies: Sequence[Contents], value: object) -> Ties:
    """The replies that fit best, newest first. Several mean that the value cannot tell them apart."""
    if not replies or (is_scalar(value) and type(value) not in (str, bytes)):
        return ()
    if (body := body_of(value)) is not None:
        return tuple(Tie(each, "near") for each in replies if body and each.raw == body)
    data = as_data(value.decode(errors="replace") if type(value) is bytes else value)
    if type(data) is str:
        scored = [found for each in replies for found in _text_in(each, data)]
    elif data is UNKNOWN or not data:
        return ()
    elif base_of(value) or _is_the_apps(value):
        is_object = not base_of(value)
        scored = [found for each in replies for found in _data_in(each, data, is_object=is_object)]
    else:
        scored = list(_wrapped(replies, data))
    best = max((score for score, _ in scored), default=0)
    firsts = {id(tie.reply): tie for score, tie in reversed(scored) if score == best}
    return tuple(reversed(firsts.values()))


def below(tie: Tie, key: str | int, value: object) -> Tie | None:
    """The tie of what was read under a key of a tied value. It holds only if the reply says the same."""
    path, part = (*tie.path, key), tie.part
    if tie.how == "near":
        return tie._replace(path=path)
    if tie.how == "part":
        return tie
    if type(part) is str:
        return tie._replace(how="part")
    try:
        inner = part[key]
    except (LookupError, TypeError):
        is_default = as_data(value) in (None, "", [], {}, 0)
        if type(part) is dict:
            return Tie(tie.reply, "absent" if is_default else "changed", path, tie.sure)
        return tie if is_default and tie.how == "absent" else None
    data, is_object = as_data(value), not is_scalar(value) and not base_of(value)
    how = "changed" if data is UNKNOWN else _likeness(data, inner, is_object=is_object)[1]
    return Tie(tie.reply, how, path, tie.sure, inner)


def checked(tie: Tie, value: object) -> Tie:
    """What was read from a call's result is the reply's own, if the reply has it under those keys."""
    if tie.how == "near" and tie.path and (is_scalar(value) or base_of(value)):
        data = as_data(value)
        for path, part in tie.reply.parts:
            if path[-len(tie.path) :] == tie.path and type(part) is type(data) and part == data:
                return Tie(tie.reply, "same", path, tie.sure, part)
    return tie


def body_of(value: object) -> bytes | None:
    """Of an HTTP client's response that has been read."""
    fields = {} if is_scalar(value) or base_of(value) else fields_of(value)
    body = fields.get("_content", fields.get("_body"))
    return body if type(body) is bytes else None


def _is_the_apps(value: object) -> bool:
    name = class_part(type(value), "__module__")
    module = sys.modules.get(name) if type(name) is str else None
    file = vars(module).get("__file__") if type(module) is type(sys) else None
    return name == "__main__" or (type(file) is str and is_users(file))


def _text_in(reply: Contents, text: str) -> Iterator[tuple[float, Tie]]:
    bare = text.strip()
    if len(bare) < _SHORTEST_TEXT:
        return
    # A reply may only repeat what the app had already.
    sure = len(bare) >= _TELLING_TEXT and bare not in reply.request and bare not in os.environ.values()
    if text in reply.strings:
        path = next(path for path, part in reply.parts if part == text)
        yield 3, Tie(reply, "same", path, sure, text)
        return
    folded, letters = bare.casefold(), _letters(bare)
    sure = sure and folded not in reply.request.casefold()
    for path, part in reversed(reply.parts):
        if type(part) is str and part.strip().casefold() == folded:
            yield 2, Tie(reply, "part", path, sure, part)
            return
    for path, part in reply.texts:
        whole = _letters(part)
        if len(letters) >= _TELLING_DATA and letters in whole:
            yield 1 + len(letters) / len(whole), Tie(reply, "part", path, sure, part)
        elif reply.model and re.search(rf"(?<!\w){re.escape(folded[:200])}(?!\w)", part.casefold()):
            yield 1, Tie(reply, "part", path, False, part)


def _letters(text: str) -> str:
    """What is left of a text whichever way its quotes, fences and spaces were tidied."""
    return _NOT_LETTERS.sub("", text).casefold()


def _data_in(reply: Contents, data: Any, *, is_object: bool) -> Iterator[tuple[float, Tie]]:
    strings = {part for _, part in walk(data) if type(part) is str and part}
    if strings and strings.isdisjoint(reply.strings):
        return
    for path, part in reply.parts:
        if type(part) is type(data) and (type(part) is dict or min(len(part), MOST_ITEMS) == len(data)):
            weight, how = _likeness(data, part, is_object=is_object)
            if weight >= _TELLING_DATA or (weight and how == "same"):
                tie = Tie(reply, how, path, weight >= _TELLING_DATA, part)
                yield weight + (how == "same") / 2 + (data == part) / 4, tie


def _likeness(data: Any, part: Any, *, is_object: bool) -> tuple[int, str]:
    """How many characters agree, and whether all that the reply has there is still in the value."""
    if type(data) is type(part) and data == part:
        return _weight(part), "same"
    if type(data) is dict and type(part) is dict:
        # A schema leaves out the keys that it does not know.
        keys = [key for key in part if key in data or not is_object]
        kept = {key: part[key] for key in keys if key in data and _holds(data[key], part[key])}
        if len(kept) == len(keys):
            return _weight(kept), "same"
        return _weight(kept) if 2 * len(kept) >= len(keys) else 0, "changed"
    return (_weight(part), "same") if _holds(data, part) else (0, "changed")


def _holds(data: Any, part: Any) -> bool:
    """Whether the value has all that the reply has. The app may have added keys of its own."""
    if type(data) is dict and type(part) is dict:
        return all(key in data and _holds(data[key], item) for key, item in part.items())
    if type(data) is list and type(part) is list:
        return len(data) == min(len(part), MOST_ITEMS) and all(map(_holds, data, part))
    # What was too much to copy is no sign of a change.
    return data is UNKNOWN or bool(data == part)


def _weight(data: Any) -> int:
    """A key counts for little: the app's own records have the same ones."""
    if type(data) is dict:
        return 3 * len(data) + sum(map(_weight, data.values()))
    if type(data) is list:
        return sum(map(_weight, data))
    return len(str(data)) if type(data) in (str, int, float) else 0


def _wrapped(replies: Sequence[Contents], data: Any) -> Iterator[tuple[float, Tie]]:
    """An SDK's or a framework's object has its own layout, but the reply's ids and texts."""
    strings = {part for _, part in walk(data) if type(part) is str}
    for reply in replies:
        shared = strings & reply.strings
        if sum(len(each) for each in shared if each not in reply.request) >= _TELLING_TEXT:
            yield sum(map(len, shared)), Tie(reply, "near")
