# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "openai==2.7.2",
#     "smolagents==1.22.0",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import json
import os

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
import httpx
from smolagents import OpenAIServerModel, ToolCallingAgent


def provider(request):
    if json.loads(request.content).get("tool_choice", "auto") not in ("auto", "none"):
        text = 'Supported tool_choice values are "auto" and "none" currently.'
        error = {"code": "400", "error_type": "INVALID_TOOL_CHOICE", "message": text, "param": "tool_choice"}
        return httpx.Response(400, json={"error": error})
    function = {"name": "final_answer", "arguments": '{"answer": "Oslo"}'}
    message = {
        "role": "assistant",
        "tool_calls": [{"id": "call_1", "type": "function", "function": function}],
    }
    usage = {"prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 12}
    return httpx.Response(
        200, json={"id": "c1", "choices": [{"index": 0, "message": message}], "usage": usage}
    )


http = httpx.Client(transport=httpx.MockTransport(provider))
model = OpenAIServerModel(
    "Qwen/Qwen2.5-Coder-32B-Instruct",
    api_base="http://127.0.0.1/v1",
    api_key="local",
    client_kwargs={"http_client": http},
)
answer = ToolCallingAgent(tools=[], model=model).run("What is the capital of Norway?")
print(answer)
