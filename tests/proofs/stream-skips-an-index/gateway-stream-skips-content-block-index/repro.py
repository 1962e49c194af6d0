# /// script
# requires-python = "==3.12.*"
# dependencies = ["anthropic==0.72.0"]
# [tool.uv]
# exclude-newer = "2025-11-02T00:00:00Z"
# ///

from anthropic import Anthropic
from stand_ins.server import serve


def gateway(req):
    message = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": req["model"],
        "content": [],
        "usage": {"input_tokens": 9, "output_tokens": 1},
    }
    events = [{"type": "message_start", "message": message}]
    for index, text in ((0, "Checking. "), (2, "Lisbon.")):
        events += [
            {"type": "content_block_start", "index": index, "content_block": {"type": "text", "text": ""}},
            {"type": "content_block_delta", "index": index, "delta": {"type": "text_delta", "text": text}},
            {"type": "content_block_stop", "index": index},
        ]
    return events + [
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 6}},
        {"type": "message_stop"},
    ]


client = Anthropic(base_url=serve(gateway), api_key="sk-ant-local")
request = {
    "model": "claude-sonnet-4-5",
    "max_tokens": 200,
    "messages": [{"role": "user", "content": "What is the capital of Portugal?"}],
}
with client.messages.stream(**request) as stream:
    for text in stream.text_stream:
        print(text, end="")
