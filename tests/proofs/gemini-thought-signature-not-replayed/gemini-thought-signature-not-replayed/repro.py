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
from openai import OpenAI


def provider(request):
    messages = json.loads(request.content)["messages"]
    call = {"id": "call_1", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
    message = {"role": "assistant", "content": "Sunny."}
    if len(messages) == 1:
        call["extra_content"] = {"google": {"thought_signature": "c2ln"}}
        message = {"role": "assistant", "tool_calls": [call]}
    elif "extra_content" not in messages[1]["tool_calls"][0]:
        text = "Function call is missing a thought_signature in functionCall parts. This is required for tools to work correctly, and missing thought_signature may lead to degraded model performance. Additional data, function call `default_api:weather` , position 2. Please refer to https://ai.google.dev/gemini-api/docs/thought-signatures for more details."
        return httpx.Response(
            400, json=[{"error": {"code": 400, "message": text, "status": "INVALID_ARGUMENT"}}]
        )
    return httpx.Response(200, json={"id": "c1", "choices": [{"index": 0, "message": message}]})


def ask(history):
    tools = [{"type": "function", "function": {"name": "weather"}}]
    response = client.chat.completions.create(model="gemini-3-pro-preview", messages=history, tools=tools)
    return response.choices[0].message


http = httpx.Client(transport=httpx.MockTransport(provider))
client = OpenAI(base_url="http://127.0.0.1/v1", api_key="local", http_client=http)
history = [{"role": "user", "content": "How is the weather?"}]
while (message := ask(history)).tool_calls:
    calls = [{"id": c.id, "type": c.type, "function": c.function.model_dump()} for c in message.tool_calls]
    history.append({"role": "assistant", "tool_calls": calls})
    history += [{"role": "tool", "tool_call_id": c.id, "content": "sunny"} for c in message.tool_calls]
print(message.content)
