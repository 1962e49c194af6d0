# /// script
# requires-python = "==3.12.*"
# dependencies = ["anthropic==0.117.0"]
#
# [tool.uv]
# exclude-newer = "2026-07-20T00:00:00Z"
# ///

from anthropic import Anthropic
from stand_ins.anthropic_api import message
from stand_ins.server import serve


def provider(req):
    turns = req["messages"]
    for i, turn in enumerate(turns[:-1]):
        if isinstance(turn["content"], str):
            continue
        waiting = [block["id"] for block in turn["content"] if block["type"] == "tool_use"]
        answers = turns[i + 1]["content"][: len(waiting)]
        if missing := set(waiting) - {block.get("tool_use_id") for block in answers}:
            text = (
                f"messages.{i + 1}: `tool_use` ids were found without `tool_result` blocks immediately after: "
                f"{', '.join(missing)}. Each `tool_use` block must have a corresponding `tool_result` block in the next message."
            )
            return 400, {"type": "error", "error": {"type": "invalid_request_error", "message": text}}
    if len(turns) == 1:
        return message(
            req, {"type": "tool_use", "id": "toolu_01Hq7", "name": "stock", "input": {"sku": "K-9"}}
        )
    return message(req, {"type": "text", "text": "Four are in stock."})


client = Anthropic(base_url=serve(provider), api_key="sk-ant-local")
tools = [
    {
        "name": "stock",
        "description": "Units in stock.",
        "input_schema": {"type": "object", "properties": {"sku": {"type": "string"}}},
    }
]
history = [{"role": "user", "content": "Is K-9 in stock?"}]
for left in range(5, 0, -1):
    reply = client.messages.create(model="claude-sonnet-4-5", max_tokens=512, tools=tools, messages=history)
    history.append({"role": "assistant", "content": reply.content})
    if reply.stop_reason != "tool_use":
        print(reply.content[0].text)
        break
    results = [
        {"type": "tool_result", "tool_use_id": b.id, "content": "4"}
        for b in reply.content
        if b.type == "tool_use"
    ]
    reminder = {"type": "text", "text": f"You have {left - 1} steps left."}
    history.append({"role": "user", "content": [reminder, *results]})
