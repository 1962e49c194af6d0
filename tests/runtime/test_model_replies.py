import json

import pytest

from crashlab.runtime.model_replies import documents_in, model_reply
from crashlab.runtime.shapes.values import json_in


def events(*documents):
    return "".join(f"event: e\r\ndata: {json.dumps(each)}\r\n\r\n" for each in documents)


def chunk(stop=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": stop}]}


def gemini(*parts, **more):
    return {"candidates": [{"content": {"parts": parts}, **more}]}


ARGUMENTS = {"city": "Oslo"}
FUNCTION = {"name": "look", "arguments": json.dumps(ARGUMENTS)}
USAGE = {"input_tokens": 5, "output_tokens": 7}
CHAT_USAGE = {"prompt_tokens": 5, "completion_tokens": 7}
RESPONSE = {
    "object": "response",
    "incomplete_details": {"reason": "max_output_tokens"},
    "output": [
        {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "hm"}]},
        {"type": "message", "content": [{"type": "output_text", "text": "ab"}]},
        {"type": "function_call", **FUNCTION},
    ],
    "usage": USAGE,
}
MESSAGE = {"type": "message", "role": "assistant", "content": []}
GEMINI = [
    gemini({"text": "hm", "thought": True}, {"text": "a"}),
    gemini({"text": "b"}, {"functionCall": {"name": "look", "args": ARGUMENTS}}, finishReason="MAX_TOKENS")
    | {"usageMetadata": {"promptTokenCount": 5, "candidatesTokenCount": 7}},
]
OLLAMA = [
    {"model": "m", "done": False, "message": {"content": "a"}},
    {"model": "m", "done": True, "done_reason": "length", "prompt_eval_count": 5, "eval_count": 7}
    | {"message": {"content": "b", "tool_calls": [{"function": {"name": "look", "arguments": ARGUMENTS}}]}},
]
BODIES = {
    "chat": {
        "choices": [
            {"message": {"content": "ab", "tool_calls": [{"function": FUNCTION}]}, "finish_reason": "length"}
        ],
        "usage": CHAT_USAGE,
    },
    "chat, streamed": events(
        chunk(content="a"),
        chunk(content="b", tool_calls=[{"index": 0, "function": {"name": "look", "arguments": '{"city"'}}]),
        chunk("length", tool_calls=[{"index": 0, "function": {"arguments": ': "Oslo"}'}}]),
        {"model": "m", "choices": [], "usage": CHAT_USAGE},
    )
    + "data: [DONE]\n\n",
    "responses": RESPONSE,
    "responses, streamed": events(
        {"type": "response.output_text.delta", "delta": "ab"},
        {"type": "response.incomplete", "response": RESPONSE},
    ),
    "anthropic": MESSAGE
    | {"content": [{"type": "text", "text": "ab"}, {"type": "tool_use", "name": "look", "input": ARGUMENTS}]}
    | {"stop_reason": "max_tokens", "usage": USAGE},
    "anthropic, streamed": events(
        {"type": "message_start", "message": MESSAGE | {"usage": {"input_tokens": 5, "output_tokens": 1}}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "ab"}},
        {
            "type": "content_block_start",
            "index": 1,
            "content_block": {"type": "tool_use", "name": "look", "input": {}},
        },
        {"type": "content_block_delta", "index": 1, "delta": {"partial_json": json.dumps(ARGUMENTS)}},
        {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}, "usage": {"output_tokens": 7}},
    ),
    "gemini, as an array": GEMINI,
    "gemini, streamed": events(*GEMINI),
    "ollama, streamed": "\n".join(map(json.dumps, OLLAMA)),
    "bedrock": {
        "output": {
            "message": {"content": [{"text": "ab"}, {"toolUse": {"name": "look", "input": ARGUMENTS}}]}
        },
        "stopReason": "max_tokens",
        "usage": {"inputTokens": 5, "outputTokens": 7},
    },
}


def read(body):
    return model_reply(documents_in(body if isinstance(body, str) else json.dumps(body))[0])


@pytest.mark.parametrize("name", BODIES)
def test_every_format_gives_the_same_reply(name):
    reply = read(BODIES[name])
    assert (reply.text, reply.is_cut, reply.is_refused) == ("ab", True, False)
    assert (reply.input_tokens, reply.output_tokens) == (5, 7)
    assert [{"name": call.name, "arguments": call.arguments} for call in reply.calls.values()] == [FUNCTION]


@pytest.mark.parametrize(
    "body",
    [
        chunk(refusal="No"),
        MESSAGE | {"stop_reason": "refusal"},
        {"promptFeedback": {"blockReason": "OTHER"}},
        {
            "object": "response",
            "output": [{"type": "message", "content": [{"type": "refusal", "refusal": "No"}]}],
        },
    ],
)
def test_refusals(body):
    assert read(body).is_refused


@pytest.mark.parametrize(
    "body", [{"choices": ["red"]}, {"candidates": [{"name": "x"}]}, {"message": "hi"}, [1], "{"]
)
def test_a_service_is_no_model(body):
    assert read(body) is None


@pytest.mark.parametrize(
    ("form", "texts"),
    {
        "json": ['{"a": 1}', " null "],
        "number": ["-1.5"],
        "empty": [" \n"],
        "cut": ['{"a": "b', '{"a": [1,', '```json\n{"a": tr'],
        "fenced": ["Here:\n```json\n[1]\n```"],
        "embedded": ['Sure [see below]: {"a": 1}', '{"a": 1} Done.'],
        "malformed": ["{'a': 1}", '{"a": [1],}'],
        "html": ["<!DOCTYPE html><p>"],
        "prose": ["I cannot."],
    }.items(),
)
def test_forms_of_text(form, texts):
    assert {json_in(text)[0] for text in texts} == {form}
