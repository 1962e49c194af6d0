# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "anthropic==0.72.1",
#     "httpx==0.28.1",
#     "openai==2.7.2",
#     "pydantic==2.12.4",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import json

import httpx
from anthropic import Anthropic


def provider(request):
    messages = json.loads(request.content)["messages"]
    if len(messages) == 1:
        content = [
            {"type": "thinking", "thinking": "Check stock.", "signature": "c2ln"},
            {"type": "tool_use", "id": "toolu_1", "name": "stock", "input": {}},
        ]
    elif (found := messages[1]["content"][0]["type"]) != "thinking":
        text = (
            f"messages.1.content.0.type: Expected `thinking` or `redacted_thinking`, but found `{found}`. When `thinking` is enabled, a final `assistant` message must start with a thinking block "
            "(preceeding the lastmost set of `tool_use` and `tool_result` blocks). We recommend you include thinking blocks from previous turns. To avoid this requirement, disable `thinking`."
        )
        return httpx.Response(
            400, json={"type": "error", "error": {"type": "invalid_request_error", "message": text}}
        )
    else:
        content = [{"type": "text", "text": "We have 4."}]
    return httpx.Response(
        200, json={"id": "msg_1", "type": "message", "role": "assistant", "content": content}
    )


client = Anthropic(
    base_url="http://127.0.0.1",
    api_key="local",
    http_client=httpx.Client(transport=httpx.MockTransport(provider)),
)
tools = [{"name": "stock", "input_schema": {"type": "object"}}]
messages = [{"role": "user", "content": "Any kettles?"}]
while True:
    answer = client.messages.create(
        model="claude-sonnet-4-5",
        max_tokens=4096,
        thinking={"type": "enabled", "budget_tokens": 2048},
        tools=tools,
        messages=messages,
    )
    calls = [block for block in answer.content if block.type == "tool_use"]
    if not calls:
        break
    messages.append({"role": "assistant", "content": calls})
    messages.append(
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": c.id, "content": "4"} for c in calls],
        }
    )
print(answer.content[0].text)
