"""What a span says of an agent's work. Of prompts, arguments and results only digests are kept."""

import hashlib
import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal

from msgspec import Struct
from opentelemetry.proto.common.v1.common_pb2 import AnyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from crashlab.model import cleaned
from crashlab.runtime.silent.ledger import EMPTY_RESULTS
from crashlab.runtime.silent.replies import Reply

from ..control_flow import names_control_flow

Role = Literal["agent", "chain", "model", "tool", ""]

_ROLES: dict[str, Role] = {
    "invoke_agent": "agent",
    "invoke_workflow": "chain",
    "execute_tool": "tool",
    **dict.fromkeys(("chat", "generate_content", "text_completion"), "model"),
    "AGENT": "agent",
    "CHAIN": "chain",
    "TOOL": "tool",
    "LLM": "model",
}
_ASKS_FOR_TOOLS = ("tool_call", "tool_calls", "tool_use", "function_call")
_HIDDEN = "__REDACTED__"
_OUTPUT = "llm.output_messages."
_NODE = re.compile(r'"langgraph_node": ?"([^"\\]{1,100})"')
_LIMIT = re.compile(r'"max_(?:completion_|output_)?tokens": ?(\d{1,9})\b')
_LIMIT_REACHED = re.compile(r"(?i)max(imum)?[ _](turns|steps|iterations)|recursion limit|limit ?exceeded")
_LONGEST_NAME = 200
_TEXT_KEPT = 200
_MOST_CALLS = 100
_cleaned: Callable[[str], str] = lru_cache(maxsize=4096)(cleaned)


class Step(Struct, kw_only=True, omit_defaults=True):
    """One span, as it is stored. `role` is empty for one that is not an agent's."""

    parent: bytes
    role: Role = ""
    name: str = ""
    agent: str = ""
    node: str = ""
    began: float = 0
    ended: float = 0
    error: str | None = None
    """Its type, which is empty if the span does not say."""
    at_limit: bool = False
    """Whether the message of its status tells of a limit on turns."""
    has_exception: bool = False
    paused: bool = False
    reply: Reply | None = None
    calls: tuple[str, ...] = ()
    """The tools that its reply asks for."""
    arguments: str | None = None
    result: str | None = None
    holds_reply: bool | None = None
    """Whether its output has the last flawed reply before it. None if either is not recorded."""


def step_of(span: Span, flawed_text: str | None) -> Step:
    values = {pair.key: pair.value for pair in span.attributes}
    began, ended = span.start_time_unix_nano / 1e9, span.end_time_unix_nano / 1e9
    kind = _text(values, "openinference.span.kind", "gen_ai.operation.name")
    if (role := _ROLES.get(kind or "")) is None:
        return Step(parent=span.parent_span_id, began=began, ended=ended)
    raised = [
        next((pair.value.string_value for pair in event.attributes if pair.key == "exception.type"), "")
        for event in span.events
        if event.name == "exception"
    ]
    node = _NODE.search(_text(values, "metadata") or "")
    step = Step(
        parent=span.parent_span_id,
        role=role,
        name=_name(_text(values, "gen_ai.tool.name", "tool.name", "gen_ai.workflow.name") or span.name),
        agent=_name(_text(values, "gen_ai.agent.name", "agent.name") or ""),
        node=_name(node[1]) if node else "",
        began=began,
        ended=ended,
        at_limit=bool(_LIMIT_REACHED.search(span.status.message[:_LONGEST_NAME])),
        has_exception=bool(raised),
        paused=any(map(names_control_flow, raised)),
    )
    if span.status.code == Status.STATUS_CODE_ERROR and not step.paused:
        step.error = _name(raised[-1] if raised else _text(values, "error.type") or "")
    if role == "tool":
        _read_call(step, values)
    elif role == "model" and step.error is None:
        _read_reply(step, values, is_whole=not span.dropped_attributes_count)
    elif flawed_text and (output := _text(values, "output.value", "final_result")) is not None:
        start = flawed_text.strip()[:40]
        forms = (start, json.dumps(start)[1:-1], json.dumps(start, ensure_ascii=False)[1:-1])
        step.holds_reply = any(form in output for form in forms)
    return step


def _name(text: str) -> str:
    # Cut only after cleaning, which would not know a part of a secret.
    return _cleaned(text[: 5 * _LONGEST_NAME])[:_LONGEST_NAME]


def _read_call(step: Step, values: dict[str, AnyValue]) -> None:
    arguments = _text(values, "gen_ai.tool.call.arguments", "input.value")
    result = _text(values, "gen_ai.tool.call.result", "output.value")
    # LangChain's result is a whole message, with an id that is new each time.
    if result is not None and '"tool_call_id"' in result and isinstance(message := _json(result), dict):
        fields = message.get("data") or message.get("kwargs") or message
        if isinstance(fields, dict) and "content" in fields:
            content = fields["content"]
            result = content if isinstance(content, str) else json.dumps(content)
            if fields.get("status") == "error" and step.error is None:
                step.error = ""
    step.arguments, step.result = _digest(arguments), _digest(result)


def _digest(text: str | None) -> str | None:
    """None for JSON that a limit on attributes has cut: the rest may have differed."""
    if text is None or (text.startswith(("{", "[")) and not text.rstrip().endswith(("}", "]"))):
        return None
    # The ledger knows an empty result by its text.
    if text in EMPTY_RESULTS:
        return text
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=12).hexdigest()


def _read_reply(step: Step, values: dict[str, AnyValue], *, is_whole: bool) -> None:
    reasons = _plain(values.get("gen_ai.response.finish_reasons"))
    reason = str(reasons[0]) if isinstance(reasons, list) and reasons else _text(values, "llm.finish_reason")
    if "gen_ai.output.messages" in values:
        text, calls = _in_parts(_json(_text(values, "gen_ai.output.messages") or ""))
    else:
        text, calls = _in_attributes(values)
    limit = _LIMIT.search(_text(values, "llm.invocation_parameters") or "")
    step.calls = tuple(_name(name) for name in calls[:_MOST_CALLS] if name)
    step.reply = Reply(
        text[:_TEXT_KEPT] if text is not None and is_whole else None,
        bool(calls) or reason in _ASKS_FOR_TOOLS,
        reason and _name(reason),
        False,
        _name(_text(values, "gen_ai.response.model", "llm.model_name", "gen_ai.request.model") or ""),
        _count(values, "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
        _count(
            values,
            "gen_ai.usage.output_tokens",
            "gen_ai.usage.completion_tokens",
            "llm.token_count.completion",
        ),
        step.ended - step.began,
        int(limit[1]) if limit else _count(values, "gen_ai.request.max_tokens"),
    )


def _in_parts(messages: Any) -> tuple[str | None, list[str]]:
    """The text, and the name in each tool call, which may be empty."""
    first = messages[0] if isinstance(messages, list) and messages else None
    parts = first.get("parts") if isinstance(first, dict) else None
    if not isinstance(parts, list) or not all(isinstance(part, dict) for part in parts):
        return None, []
    said = [part for part in parts if part.get("type") not in ("reasoning", "thinking")]
    # With content capture off, a part keeps only its type.
    is_text = all(part.get("type") == "text" and isinstance(part.get("content"), str) for part in said)
    text = "".join(part["content"] for part in said).strip() if is_text else None
    return text, [str(part.get("name") or "") for part in said if part.get("type") == "tool_call"]


def _in_attributes(values: dict[str, AnyValue]) -> tuple[str | None, list[str]]:
    output = {key: value.string_value for key, value in values.items() if key.startswith(_OUTPUT)}
    said = {key: text for key, text in output.items() if not key.endswith((".role", ".name", ".type"))}
    is_text = all(key.endswith((".content", ".text")) and text != _HIDDEN for key, text in said.items())
    calls = [
        text if key.endswith("name") else ""
        for key, text in output.items()
        if ".tool_calls." in key or ".function_call_" in key
    ]
    return "".join(said.values()).strip() if output and is_text else None, calls


def _text(values: dict[str, AnyValue], *keys: str) -> str | None:
    """The first of these attributes, as JSON if it has structure."""
    for key in keys:
        if key not in values:
            continue
        value = values[key].string_value or _plain(values[key])
        if value not in (None, _HIDDEN):
            return value if isinstance(value, str) else json.dumps(value, sort_keys=True, default=repr)
    return None


def _count(values: dict[str, AnyValue], *keys: str) -> int | None:
    for key in keys:
        if key in values and 0 < (count := values[key].int_value) < 2**31:
            return count
    return None


def _plain(value: AnyValue | None) -> Any:
    kind = None if value is None else value.WhichOneof("value")
    if value is None or kind is None:
        return None
    if kind == "array_value":
        return [_plain(each) for each in value.array_value.values]
    if kind == "kvlist_value":
        return {pair.key: _plain(pair.value) for pair in value.kvlist_value.values}
    return getattr(value, kind)


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
