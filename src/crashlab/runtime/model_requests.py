"""The shape of the history that was sent to a model: roles, call ids and sizes."""

from __future__ import annotations

import json
import re
from collections import deque
from contextlib import suppress
from typing import Any

from . import tool_calls
from .events import Event
from .exceptions import excerpt
from .run_config import setting
from .stacks import Failure, is_a

_MESSAGES_AT_EACH_END = 100
_LONG_TEXT = 2000
_ENCODED = re.compile(r"[A-Za-z0-9+/=_-]{1000}")
_ROLES = {"human": "user", "ai": "assistant"}

recent: deque[Event] = deque(maxlen=64)
"""The settings and call ids of the last requests."""


def shape_of(body: Any, *, values: bool = False) -> Event | None:
    """For OpenAI's Chat Completions and Responses, and for Anthropic's Messages."""
    history = body.get("messages", body.get("input")) if isinstance(body, dict) else None
    if not isinstance(history, list) or not all(isinstance(message, dict) for message in history):
        return None
    choice = body.get("tool_choice")
    limits = (body.get(name) for name in ("max_completion_tokens", "max_tokens", "max_output_tokens"))
    return {
        "model": str(body.get("model") or ""),
        "tool_choice": str(choice.get("type")) if isinstance(choice, dict) else _text_or_none(choice),
        "max_tokens": next((limit for limit in limits if isinstance(limit, int)), None),
        # The provider holds the earlier turns, so a call or a result may have its partner there.
        "continued": bool(body.get("previous_response_id") or body.get("conversation")),
        "messages": [_wire_message(message, values) for message in history],
    }


def testify(failure: Failure) -> Event:
    request = _on_the_wire(failure) or _given_to_langchain(failure)
    if request is None:
        return {"exchanges": _exchanges_of(failure)}
    messages = request["messages"]
    for position, message in enumerate(messages):
        message["position"] = position
    answered = {answer for message in messages for answer in message["answers"]}
    made = {call["id"] for message in messages for call in message["calls"]}
    thread = _thread_of(failure)
    for call in (call for message in messages for call in message["calls"]):
        if call["id"] not in answered and (ran := tool_calls.latest(call["id"], thread)) is not None:
            call["ran"] = ran.describe() if ran.tool == call["tool"] else None
    request.update(count=len(messages), size=sum(message["size"] for message in messages))
    largest = max(messages, key=lambda message: message["size"], default=None)
    for message in messages:
        message["unanswered"] = [call["id"] for call in message["calls"] if call["id"] not in answered]
        message["orphans"] = [answer for answer in message["answers"] if answer not in made]
    request["messages"] = [
        message
        for position, message in enumerate(messages)
        if min(position, len(messages) - 1 - position) < _MESSAGES_AT_EACH_END
        or message is largest
        or message["unanswered"]
        or message["orphans"]
    ][: _MESSAGES_AT_EACH_END * 4]
    return {"request": request}


def _exchanges_of(failure: Failure) -> list[Event]:
    """The requests of the failing run are those that carry one of its tool calls."""
    ids = {call["id"] for call in tool_calls.testify(failure)["tool_calls"]} - {None}
    return [exchange for exchange in recent.copy() if ids.intersection(exchange["calls"])][-16:]


def _on_the_wire(failure: Failure) -> Event | None:
    """The request that an HTTP error is about, whichever SDK or bare client sent it."""
    for error in failure.errors:
        with suppress(Exception):
            sent = vars(error)["response"].request
            body = sent.content if hasattr(sent, "content") else sent.body
            if (shape := shape_of(json.loads(body), values=failure.values)) is not None:
                return shape
    return None


def _given_to_langchain(failure: Failure) -> Event | None:
    for variables in (
        *failure.locals_in("langchain_core.language_models", "_generate_with_cache", "_agenerate_with_cache"),
        # LangGraph's prebuilt agent refuses a broken history by itself.
        *failure.locals_in("langgraph.prebuilt", "_validate_chat_history"),
    ):
        history = variables.get("messages")
        if isinstance(history, list) and all(is_a(message, "BaseMessage") for message in history):
            return {"messages": [_langchain_message(message, failure.values) for message in history]}
    return None


def _thread_of(failure: Failure) -> str | None:
    for variables in failure.locals_in("langgraph.pregel"):
        if (thread := setting(variables.get("config"), "thread_id")) is not None:
            return str(thread)
    return None


def _wire_message(message: dict[str, Any], values: bool) -> Event:
    content = message.get("content", message.get("output"))
    blocks = [message, *(block for block in _listed(content) if isinstance(block, dict))]
    calls = [
        _call(call.get("id"), function.get("name"), function.get("arguments"))
        for call in _listed(message.get("tool_calls"))
        if isinstance(call, dict) and isinstance(function := call.get("function"), dict)
    ]
    answers = [message["tool_call_id"]] if message.get("tool_call_id") else []
    for block in blocks:
        if block.get("type") in ("tool_use", "function_call"):
            calls.append(
                _call(block.get("call_id", block.get("id")), block.get("name"), block.get("arguments"))
            )
        elif block.get("type") in ("tool_result", "function_call_output"):
            answers.append(block.get("call_id", block.get("tool_use_id")))
    return _message(str(message.get("role") or message.get("type")), content, calls, answers, values)


def _langchain_message(message: Any, values: bool) -> Event:
    calls = [
        {"id": str(call.get("id")), "tool": str(call.get("name")), "malformed": field == "invalid_tool_calls"}
        for field in ("tool_calls", "invalid_tool_calls")
        for call in getattr(message, field, None) or ()
    ]
    answers = [answer] if (answer := getattr(message, "tool_call_id", None)) else []
    return _message(_ROLES.get(message.type, message.type), message.content, calls, answers, values)


def _message(role: str, content: Any, calls: list[Event], answers: list[Any], values: bool) -> Event:
    texts = _texts(content)
    longest = max(texts, key=len, default="")
    middle = len(longest) // 2
    return {
        "role": role,
        "size": sum(map(len, texts)),
        "encoded": len(longest) > _LONG_TEXT and _ENCODED.match(longest, middle) is not None,
        "calls": calls,
        "answers": [str(answer) for answer in answers],
        "text": excerpt(" ".join(texts)) if values else None,
    }


def _call(call_id: object, tool: object, arguments: object) -> Event:
    malformed = False
    if isinstance(arguments, str) and arguments:
        try:
            malformed = not isinstance(json.loads(arguments, strict=False), dict)
        except ValueError:
            malformed = True
    return {"id": str(call_id), "tool": str(tool), "malformed": malformed}


def _texts(content: Any) -> list[str]:
    """What the model reads as text. An image in its own block is not."""
    if isinstance(content, str):
        return [content]
    if isinstance(content, dict):
        return _texts(content.get("text", content.get("content")))
    return [text for block in _listed(content) for text in _texts(block)]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _text_or_none(value: object) -> str | None:
    return value if isinstance(value, str) else None
