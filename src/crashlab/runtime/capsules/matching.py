"""Which recorded request is the one that a replayed program sends now.

Ids, times and the defaults that an SDK adds may differ. Another prompt, model or limit is another question,
to which the old reply would be an invented answer.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, urlsplit

_ID = re.compile(
    r"[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}"
    r"|\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?"
    r"|\b0x[\da-f]{6,}|(?<![A-Za-z\d])(?:1\d{9}(?:\d{3})*(?:\.\d+)?"
    r"|(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{8,}|(?=[A-Za-z]{0,40}\d)(?=\d{0,40}[A-Za-z])[A-Za-z\d]{20,})(?![A-Za-z\d])"
)
_PROMPT = ("system", "instructions", "system_instruction", "messages", "input", "contents", "prompt")
# How a prompt is wrapped, which differs between releases of an SDK.
_WRAPPING = ("type", "role", "status", "cache_control", "id", "call_id", "tool_call_id", "tool_use_id")
_ABOUT_THE_CLIENT = ("_meta", "clientInfo", "capabilities", "protocolVersion", "stream_options", "metadata")
_SCHEMAS = ("tools", "functions", "response_format", "text", "output_config", "output_format")
# With or without one of these, a model is asked something else, unless it has a value that SDKs fill in.
_STEERING: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys((*_SCHEMAS, "max_tokens", "stop", "stop_sequences", "seed", "previous_response_id"), ()),
    **dict.fromkeys(("reasoning", "reasoning_effort", "thinking"), ()),
    "temperature": (0.7, 1),
    "top_p": (1,),
    "n": (1,),
    "tool_choice": ("auto", {"type": "auto"}),
    "parallel_tool_calls": (True,),
}
_SYNONYMS = {"max_completion_tokens": "max_tokens", "max_output_tokens": "max_tokens"}


class Request:
    def __init__(self, method: str, url: str, body: Any) -> None:
        self.method, self.url, self.body = method, url, body
        self._parts = urlsplit(url)

    @cached_property
    def text(self) -> str:
        return f"{self.method} {self.url} {json.dumps(self.body, sort_keys=True, ensure_ascii=False)}"

    @cached_property
    def _endpoint(self) -> tuple[str, str, str]:
        # A server on this machine often has a port that it was given by chance.
        return self.method, self._parts.hostname or "", _ID.sub("#", self._parts.path)

    @cached_property
    def _fields(self) -> dict[str, Any]:
        """What is asked, by the name of each parameter."""
        fields: dict[str, Any] = {}
        for name, value in parse_qsl(self._parts.query):
            fields.setdefault(f"?{name}", []).append(_ID.sub("#", value))
        body = self.body if isinstance(self.body, dict) else {"": self.body}
        for name, value in body.items():
            if name in _ABOUT_THE_CLIENT or (name == "id" and "jsonrpc" in body):
                continue
            if self._is_for_a_model and name in _SCHEMAS:
                fields[name] = sorted(_demands(value))
            elif not (self._is_for_a_model and name in _PROMPT):
                fields[_SYNONYMS.get(name, name)] = _without_ids(value)
        if self._is_for_a_model:
            said = " ".join(text for name in _PROMPT for text in _texts(body.get(name)))
            fields.update({"": _words(said), "stream": bool(body.get("stream"))})
        return fields

    @cached_property
    def _is_for_a_model(self) -> bool:
        body = self.body if isinstance(self.body, dict) else {}
        return (
            "messages" in body
            or "contents" in body
            or ("model" in body and not body.keys().isdisjoint(_PROMPT))
        )

    def distance(self, other: Request) -> int | None:
        """0 for the very same request, more for a looser match, and None for another request."""
        if self._endpoint != other._endpoint:
            return None
        if self.text == other.text:
            return 0
        mine, theirs = self._fields, other._fields
        if any(mine[name] != theirs[name] for name in mine.keys() & theirs.keys()):
            return None
        unshared = {name: {**mine, **theirs}[name] for name in mine.keys() ^ theirs.keys()}
        # Only a provider's SDK adds parameters by itself.
        if unshared and not (self._is_for_a_model and other._is_for_a_model):
            return None
        for name in unshared.keys() & _STEERING.keys():
            if unshared[name] not in (None, [], {}, *_STEERING[name]):
                return None
        return 1 + len(unshared) + len(set(_ID.findall(self.text)) - set(_ID.findall(other.text)))

    def likeness(self, other: Request) -> tuple[bool, float]:
        """For naming the nearest of the requests that do not match."""
        mine, theirs = set(re.findall(r"\w+", self.text)), set(re.findall(r"\w+", other.text))
        return self._endpoint == other._endpoint, len(mine & theirs) / len(mine | theirs)

    def renamed_ids(self, recorded: Request) -> dict[str, str]:
        """Today's ids by the recorded ones, which the reply may repeat."""
        old, new = _ID.findall(recorded.text), _ID.findall(self.text)
        if len(old) != len(new):
            return {}
        return {before: now for before, now in zip(old, new, strict=True) if before not in new}


def _words(text: str) -> list[str]:
    return re.findall(r"\w+|[^\w\s]", _ID.sub("#", text))


def _demands(schema: Any) -> Iterator[str]:
    """What tools or a format of output ask of a model, however an SDK lays their schemas out."""
    if isinstance(schema, list):
        for item in schema:
            yield from _demands(item)
    elif isinstance(schema, dict):
        for key, value in schema.items():
            if key in ("properties", "required", "enum") and isinstance(value, dict | list):
                yield from (f"{key} {each}" for each in value)
            elif key in ("name", "description") and isinstance(value, str):
                yield from _words(value)
            elif (key, value) in (("strict", True), ("type", "json_object")):
                yield key
            yield from _demands(value)


def _without_ids(value: Any) -> Any:
    if isinstance(value, dict):
        kept = (key for key in value if value[key] is not None and key not in _ABOUT_THE_CLIENT)
        return {key: _without_ids(value[key]) for key in kept}
    if isinstance(value, list):
        return [_without_ids(item) for item in value]
    return _ID.sub("#", str(value)) if isinstance(value, str) or _ID.fullmatch(str(value)) else value


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key in sorted(value.keys() - _WRAPPING):
            yield from _texts(value[key])
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif value is not None and value is not False:
        yield str(value)
