"""Taking the text of prompts, replies and tool results out of an event, before it may leave the machine."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from .. import BLANK, WITHHELD
from ..events import Event
from ..exceptions import message_of
from ..log import Shield
from ..stacks import Failure, is_users
from .literals import blanked_line, blanked_statement
from .quotations import Quotations
from .texts import Texts

_MOST_ERRORS = 4


def withheld(event: Event, failure: Failure | None = None) -> Event:
    """A copy without them. A silent failure has no frames to give."""
    with Shield("withholding prompts and replies"):
        return _without(_copy(event), Texts(failure))
    # The crash must still be heard of.
    thrown = event["exception"]
    frames = [(*at, "") for *at, _ in thrown["frames"]]
    bare = {key: value for key, value in event.items() if not isinstance(value, dict | list)}
    return {**bare, "exception": {"type": thrown["type"], "message": WITHHELD, "frames": frames}}


def _without(event: Event, texts: Texts) -> Event:
    quotations = Quotations(texts, _declared_names(event))
    records = list(_records(event))
    for error in _errors_left_out(texts.failure) if texts.failure else ():
        quotations.without(message_of(error))
    # Causes come first, since an error that wraps another repeats its words.
    for record in reversed(records):
        if isinstance(record.get("message"), str) and not (
            "silent" in event and record is event["exception"]
        ):
            record["message"] = quotations.without(record["message"])
    said = "\n".join(record["message"] for record in records if isinstance(record.get("message"), str))
    renamed: dict[str, str] = {}
    for record in records:
        for key in record.keys() & {"notes", "warnings"}:
            record[key] = [quotations.without(text) for text in record[key]]
        if "frames" in record:
            if record["frames"] and texts.is_generated(record["frames"][-1][0]):
                record["type"] = renamed.setdefault(record["type"], quotations.name(record["type"]))
            record["frames"] = [_frame(frame, texts, quotations, said) for frame in record["frames"]]
        # A node may return a parsed reply as its update, or go where a reply says.
        for key in record.keys() & {"gotos", "routes", "taken", "keys"}:
            record[key] = [quotations.name(name) for name in record[key]]
        if "dropped" in record:
            record["dropped"] = [(node, quotations.name(key)) for node, key in record["dropped"]]
        if "conditional_edges" in record:
            edges = record["conditional_edges"]
            record["conditional_edges"] = [(node, quotations.name(end)) for node, end in edges]
        if "malformed" in record and record["tool"] in texts.invented_tools:
            record["tool"] = quotations.name(record["tool"])
    scenes = event.get("shapes", {}).get("scenes", [])
    scenes[:] = [scene for scene in scenes if not texts.is_generated(scene["at"][0])]
    for scene in scenes:
        scene["error"] = renamed.get(scene["error"], scene["error"])
        scene["values"] = {blanked_statement(code, texts): shape for code, shape in scene["values"].items()}
        if "code" in scene:
            scene["code"] = blanked_statement(scene["code"], texts)
    return event


def _errors_left_out(failure: Failure) -> list[BaseException]:
    """Those that a message may repeat: one that `from None` hides, or the last of several tries."""
    hidden = [each.__context__ for each in failure.errors if each.__suppress_context__ and not each.__cause__]
    frames = (frame for frame in failure.frames[::-1] if is_users(frame.f_code.co_filename))
    held = (value for frame in frames for value in list(frame.f_locals.values()))
    errors: list[Any] = [each for each in (*hidden, *held) if issubclass(type(each), BaseException)]
    return [error for error in errors if error is not failure.error][:_MOST_ERRORS]


def _frame(frame: Any, texts: Texts, quotations: Quotations, said: str) -> tuple[Any, ...]:
    file, line, function, code = frame
    if texts.is_generated(file):
        return file, line, quotations.name(function), re.sub(r"\w", BLANK, code)
    return file, line, function, blanked_line(frame[:3], code, texts, said)


def _copy(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list) else value


def _records(event: Event) -> Iterator[Event]:
    """Each object of an event, outermost first. Not those whose keys are the app's own names."""
    named = ("packages", "guards", "shapes", "places", "idle", "shrinking")
    pending: list[Any] = [event]
    for value in pending:
        if isinstance(value, dict):
            yield value
            pending += [item for key, item in value.items() if key not in named]
        elif isinstance(value, list):
            pending += value


def _declared_names(event: Event) -> Iterator[str]:
    """A graph's nodes, tools and keys, which the source need not spell out."""
    run = event.get("run", {})
    for key in ("nodes", "tools", "keys"):
        yield from run.get(key, ())
    for step in event.get("earlier_run", {}).get("steps", ()):
        yield from (task["node"] for task in step["tasks"])
