"""Replies and refusals of the Chat Completions API, in OpenAI's own words."""

import json
import threading
import time
import uuid

from .server import Page, event, serve


def tool_call(call):
    """From a name and its arguments, which are a dict or the text that the model wrote."""
    name, arguments = call
    written = arguments if isinstance(arguments, str) else json.dumps(arguments)
    function = {"name": name, "arguments": written}
    return {"id": f"call_{uuid.uuid4().hex[:24]}", "type": "function", "function": function}


def completion(request, text=None, call=None, **extra):
    """A reply with a text or a tool call."""
    message = {"role": "assistant", "content": text}
    if call:
        message["tool_calls"] = [tool_call(call)]
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex[:24]}",
        "object": "chat.completion",
        "created": 1767000000,
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}],
        "usage": {"prompt_tokens": 20, "completion_tokens": 8, "total_tokens": 28},
        **extra,
    }


def refusal(message, param, code=None, status=400, kind="invalid_request_error"):
    return status, {"error": {"message": message, "type": kind, "param": param, "code": code}}


def validate(messages):
    """The refusal of a history whose tool calls and results do not pair up, or None."""
    waiting = []
    for number, message in enumerate(messages):
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return refusal(
                    "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'.",
                    f"messages.[{number}].role",
                )
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        else:
            waiting = [call["id"] for call in message.get("tool_calls") or []]
    if waiting:
        return refusal(
            "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. "
            f"The following tool_call_ids did not have response messages: {', '.join(waiting)}",
            "messages",
        )


def serve_replies(*replies):
    """Give these replies in turn, each a text or a tool call. Returns the base URL."""
    queue = list(replies)

    def answer(request):
        wants_schema = request.get("response_format", {}).get("type") == "json_schema"
        if wants_schema and request["model"] in ("gpt-4", "gpt-3.5-turbo"):
            return refusal(
                "Invalid parameter: 'response_format' of type 'json_schema' is not supported with this model.",
                "response_format",
            )
        return validate(request["messages"]) or said(request, queue.pop(0))

    return serve(answer, keep_alive=True) + "/v1"


def serve_model(model, window=128_000, **limits):
    """Reply with model(request), a text or a tool call, within an Account's limits. Returns the base URL."""
    account = Account(**limits)

    def answer(request):
        if request.path != "/v1/chat/completions":
            return Page("<!doctype html><title>Gateway</title><div id=root></div>")
        used = sum(4 + tokens(message.get("content")) for message in request["messages"])
        if refused := account.charge(request["model"], used):
            return refused
        if used > window:
            return refusal(
                f"This model's maximum context length is {window} tokens. However, your messages resulted in {used} tokens. Please reduce the length of the messages.",
                "messages",
                "context_length_exceeded",
            )
        if refused := validate(request["messages"]):
            return refused
        reply = said(request, model(request))
        truncate(reply, request.get("max_completion_tokens") or request.get("max_tokens") or 16_384)
        return streamed(reply) if request.get("stream") else reply

    return serve(answer, keep_alive=True) + "/v1"


class Account:
    """Tokens and requests a minute, and a balance in tokens."""

    def __init__(self, tpm=2_000_000, rpm=30_000, balance=10**9):
        self.tpm, self.rpm, self.balance = tpm, rpm, balance
        self.slots, self.at = rpm / 60, time.monotonic()
        self.lock = threading.Lock()

    def charge(self, model, used):
        """The refusal of a request of this many tokens, or None."""
        with self.lock:
            now = time.monotonic()
            self.slots = min(self.rpm / 60, self.slots + (now - self.at) * self.rpm / 60)
            self.at = now
            if self.balance <= 0:
                text = "You exceeded your current quota, please check your plan and billing details."
                return refusal(text, None, "insufficient_quota", 429, "insufficient_quota")
            if used > self.tpm:
                text = f"Request too large for {model} in organization org-local on tokens per min (TPM): Limit {self.tpm}, Requested {used}. The input or output tokens must be reduced in order to run successfully."
                return refusal(text, None, "rate_limit_exceeded", 429, "tokens")
            if self.slots < 1:
                text = f"Rate limit reached for {model} in organization org-local on requests per min (RPM): Limit {self.rpm}, Used {self.rpm}, Requested 1. Please try again in {60_000 // self.rpm}ms."
                return refusal(text, None, "rate_limit_exceeded", 429, "requests")
            self.slots -= 1
            self.balance -= used


def said(request, reply):
    return completion(request, reply) if isinstance(reply, str) else completion(request, call=reply)


def tokens(content):
    if isinstance(content, list):
        return sum(765 if part["type"] == "image_url" else tokens(part.get("text")) for part in content)
    return len(content or "") // 4


def truncate(reply, most_tokens):
    [choice] = reply["choices"]
    holder, key = choice["message"], "content"
    if "tool_calls" in holder:
        holder, key = holder["tool_calls"][0]["function"], "arguments"
    if len(holder[key]) > 4 * most_tokens:
        holder[key] = holder[key][: 4 * most_tokens]
        choice["finish_reason"] = "length"


def streamed(reply):
    """A text reply as events, one for each line."""
    [choice] = reply["choices"]
    lines = choice["message"]["content"].splitlines(keepends=True)
    steps = [{"delta": {"role": "assistant", "content": line}, "finish_reason": None} for line in lines]
    steps.append({"delta": {}, "finish_reason": choice["finish_reason"]})
    head = {key: reply[key] for key in ("id", "created", "model")} | {"object": "chat.completion.chunk"}
    return "".join(event({**head, "choices": [{"index": 0, **step}]}) for step in steps) + "data: [DONE]\n\n"
