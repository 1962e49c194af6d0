"""What a model answered, whoever serves it, streamed or not.

Knows OpenAI's Chat Completions and Responses, Anthropic, Gemini, Ollama, Bedrock's Converse and Cohere.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

_CUT = frozenset(
    {"length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"}
)
_REFUSED = frozenset(
    {
        *("refusal", "content_filter", "content_filtered", "guardrail_intervened", "safety", "recitation"),
        *("blocklist", "prohibited_content", "spii"),
    }
)
_INPUT_COUNTS = ("prompt_tokens", "input_tokens", "promptTokenCount", "inputTokens", "prompt_eval_count")
_OUTPUT_COUNTS = ("completion_tokens", "output_tokens", "candidatesTokenCount", "outputTokens", "eval_count")
_ENDPOINT = re.compile(
    r"/(?:completions|v1/(?:messages|responses)|api/(?:chat|generate)|converse(?:-stream)?)$|[gG]enerateContent$"
)
_EVENT = re.compile(r"^(?:data: ?)?(\{.*)$", re.MULTILINE)
_LABEL = re.compile(r"[\w./:@-]{1,80}")


class ToolCall:
    def __init__(self) -> None:
        self.name = ""
        self.arguments = ""
        """As JSON text, which may be cut or malformed."""


class ModelReply:
    """The first choice of a reply. What the reply did not say is None."""

    def __init__(self) -> None:
        self.model: str | None = None
        self.stop_reason: str | None = None
        self.input_tokens: int | None = None
        self.output_tokens: int | None = None
        self.refusal = ""
        self.calls: dict[object, ToolCall] = {}
        self._pieces: list[str] = []
        self._blocked = False

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    @property
    def is_cut(self) -> bool:
        """Whether it ran into a limit of tokens."""
        return (self.stop_reason or "").lower() in _CUT

    @property
    def is_refused(self) -> bool:
        return bool(self.refusal) or self._blocked or (self.stop_reason or "").lower() in _REFUSED

    def _take(self, document: dict[str, Any]) -> bool:
        """Add a whole reply or one event of a stream. False if it is no model's."""
        kind, message = str(document.get("type")), _fields(document.get("message"))
        if "choices" in document and ("model" in document or _first(document["choices"]).keys() & _CHOICE):
            for choice in _records(document["choices"]):
                if not choice.get("index"):
                    self._say(choice.get("text"))
                    self._message(_fields(choice.get("message") or choice.get("delta")))
                    self._stop(choice.get("finish_reason"))
        elif document.get("object") == "response":
            self._response(document)
        elif kind.startswith("response."):
            self._response_event(kind, document)
        elif kind == "message" and "content" in document and document.get("role") == "assistant":
            self._message(document)
        elif kind == "message_start":
            self._take(message)
        elif kind in ("content_block_start", "content_block_delta", "message_delta"):
            self._block(
                _fields(document.get("content_block") or document.get("delta")), document.get("index")
            )
            self._stop(_fields(document.get("delta")).get("stop_reason"))
        elif document.keys() & {"promptFeedback", "usageMetadata"} or (
            _first(document.get("candidates")).keys() & {"content", "finishReason"}
        ):
            candidate = _first(document.get("candidates"))
            self._message({"content": _fields(candidate.get("content")).get("parts")})
            blocked = _fields(document.get("promptFeedback")).get("blockReason")
            self._blocked |= bool(blocked)
            self._stop(candidate.get("finishReason") or blocked)
        elif {"model", "done"} <= document.keys() or message.get("role") == "assistant":
            self._say(document.get("response"))
            self._message(message)
        elif {"output", "stopReason"} <= document.keys():
            self._message(_fields(_fields(document["output"]).get("message")))
        else:
            return False
        for name in ("stop_reason", "done_reason", "stopReason", "finish_reason"):
            self._stop(document.get(name))
        self.model = _label(document.get("model") or document.get("modelVersion")) or self.model
        usage = _fields(document.get("usage") or document.get("usageMetadata")) or document
        usage = _fields(usage.get("tokens")) or usage
        self.input_tokens = _count(usage, _INPUT_COUNTS, self.input_tokens)
        self.output_tokens = _count(usage, _OUTPUT_COUNTS, self.output_tokens)
        return True

    def _message(self, message: dict[str, Any]) -> None:
        self._say(message.get("content"))
        for block in _records(message.get("content")):
            self._block(block, None)
        if isinstance(message.get("refusal"), str):
            self.refusal += message["refusal"]
        for call in _records(message.get("tool_calls")):
            function = _fields(call.get("function"))
            self._call(call.get("index"), function.get("name"), function.get("arguments"))
        if function := _fields(message.get("function_call")):
            self._call(0, function.get("name"), function.get("arguments"))

    def _block(self, block: dict[str, Any], index: object) -> None:
        call = _fields(block.get("functionCall") or block.get("toolUse"))
        if call or block.get("type") in ("tool_use", "function_call"):
            call = call or block
            arguments = call.get("input", call.get("args", call.get("arguments")))
            # A stream opens a call with empty arguments, and sends the real ones after it.
            self._call(index, call.get("name"), arguments if arguments or index is None else "")
        elif "partial_json" in block:
            self._call(index, None, block["partial_json"])
        elif block.get("type") in ("message", "refusal"):
            self._message(block)
        elif not block.get("thought"):
            self._say(block.get("text"))

    def _response(self, response: dict[str, Any]) -> None:
        # The last event of a stream repeats all of it.
        if output := _records(response.get("output")):
            self._pieces, self.calls, self.refusal = [], {}, ""
            self._message({"content": output})
        if response.get("status") != "in_progress":
            self._stop(_fields(response.get("incomplete_details")).get("reason") or response.get("status"))

    def _response_event(self, kind: str, event: dict[str, Any]) -> None:
        if kind == "response.output_text.delta":
            self._say(event.get("delta"))
        elif kind == "response.output_item.added":
            self._block(_fields(event.get("item")), event.get("output_index"))
        elif kind == "response.function_call_arguments.delta":
            self._call(event.get("output_index"), None, event.get("delta"))
        elif response := _fields(event.get("response")):
            self._take({**response, "object": "response"})

    def _say(self, text: object) -> None:
        if isinstance(text, str):
            self._pieces.append(text)

    def _stop(self, reason: object) -> None:
        self.stop_reason = _label(reason) or self.stop_reason

    def _call(self, index: object, name: object, arguments: object) -> None:
        call = self.calls.setdefault(index if isinstance(index, int) else object(), ToolCall())
        call.name = name if isinstance(name, str) and name else call.name
        if arguments is not None:
            call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)


_CHOICE = frozenset({"message", "delta", "finish_reason"})


@lru_cache(maxsize=64)
def is_model_endpoint(url: str) -> bool:
    return _ENDPOINT.search(url.partition("?")[0]) is not None


def documents_in(body: str) -> tuple[list[Any], bool]:
    """The JSON of a body, and whether it came as a stream of events or of lines."""
    with suppress(ValueError, RecursionError):
        return [json.loads(body)], False
    events = list(_events(body)) if body.lstrip().startswith(("data:", "event:", "id:", ":", "{")) else []
    return events, bool(events)


def model_reply(documents: list[Any]) -> ModelReply | None:
    """None if these are not a model's."""
    # Without `alt=sse`, Gemini streams one array.
    events = documents[0] if len(documents) == 1 and isinstance(documents[0], list) else documents
    reply = ModelReply()
    taken = [reply._take(event) for event in _records(events)]
    return reply if any(taken) else None


def _events(body: str) -> Iterator[Any]:
    for found in _EVENT.finditer(body):
        with suppress(ValueError, RecursionError):
            yield json.loads(found[1])


def _fields(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _records(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _first(value: object) -> dict[str, Any]:
    return next(iter(_records(value)), {})


def _label(value: object) -> str | None:
    return value if isinstance(value, str) and _LABEL.fullmatch(value) else None


def _count(usage: dict[str, Any], names: tuple[str, ...], otherwise: int | None) -> int | None:
    counts = (usage[name] for name in names if type(usage.get(name)) is int)
    return next((count for count in counts if 0 <= count < 2**31), otherwise)
