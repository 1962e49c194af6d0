# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "mcp==1.21.0",
#     "openai==2.7.2",
#     "openai-agents==0.5.0",
#     "pydantic==2.12.4",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import json
import os

os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"

import httpx
from agents import Agent, OpenAIChatCompletionsModel, OpenAIResponsesModel, Runner
from openai import AsyncOpenAI
from stand_ins.openai_transport import refuse, reply


def provider(request):
    if request.url.path.endswith("/chat/completions"):
        return reply("A draft.")
    for n, item in enumerate(json.loads(request.content)["input"]):
        if not item.get("id", "msg").startswith("msg"):
            return refuse(
                400,
                f"Invalid 'input[{n}].id': '{item['id']}'. Expected an ID that begins with 'msg'.",
                f"input[{n}].id",
                "invalid_value",
            )
    text = {"type": "output_text", "text": "A draft.", "annotations": []}
    message = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "status": "completed",
        "content": [text],
    }
    return httpx.Response(200, json={"id": "resp_1", "output": [message]})


client = AsyncOpenAI(
    base_url="http://127.0.0.1/v1",
    api_key="local",
    http_client=httpx.AsyncClient(transport=httpx.MockTransport(provider)),
)
writer = Agent(name="Writer", model=OpenAIChatCompletionsModel("gpt-4o-mini", client))
editor = Agent(name="Editor", model=OpenAIResponsesModel("gpt-4.1", client))
draft = Runner.run_sync(writer, "Write a slogan")
result = Runner.run_sync(editor, draft.to_input_list() + [{"role": "user", "content": "Improve it"}])
print(result.final_output)
