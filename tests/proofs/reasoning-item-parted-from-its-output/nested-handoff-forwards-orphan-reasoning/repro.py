# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "openai==2.21.0",
#     "openai-agents==0.9.0",
# ]
#
# [tool.uv]
# exclude-newer = "2026-02-25T00:00:00Z"
# ///
import json
import os

os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"

import httpx
from agents import Agent, OpenAIResponsesModel, RunConfig, Runner
from openai import AsyncOpenAI


def provider(request):
    body = json.loads(request.content)
    if body["input"][-1].get("type") == "reasoning":
        text = f"Item '{body['input'][-1]['id']}' of type 'reasoning' was provided without its required following item."
        error = {"message": text, "type": "invalid_request_error", "param": "input", "code": None}
        return httpx.Response(400, json={"error": error})
    content = [{"type": "output_text", "text": "Refunded.", "annotations": []}]
    item = {"id": "msg_1", "type": "message", "role": "assistant", "status": "completed", "content": content}
    if body.get("tools"):
        item = {
            "id": "fc_1",
            "type": "function_call",
            "call_id": "call_1",
            "name": "transfer_to_billing",
            "arguments": "{}",
        }
    output = [{"id": "rs_0a41c7", "type": "reasoning", "summary": []}, item]
    return httpx.Response(200, json={"id": "resp_1", "model": "gpt-5-mini", "output": output})


http = httpx.AsyncClient(transport=httpx.MockTransport(provider))
model = OpenAIResponsesModel(
    "gpt-5-mini", AsyncOpenAI(base_url="http://127.0.0.1/v1", api_key="local", http_client=http)
)
triage = Agent(name="triage", model=model, handoffs=[Agent(name="billing", model=model)])
result = Runner.run_sync(triage, "I want a refund", run_config=RunConfig(nest_handoff_history=True))
print(result.final_output)
