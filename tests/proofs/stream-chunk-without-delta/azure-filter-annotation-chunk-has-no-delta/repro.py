# /// script
# requires-python = "==3.12.*"
# dependencies = ["autogen-agentchat==0.5.6", "autogen-ext[openai]==0.5.6", "openai==1.77.0"]
# [tool.uv]
# exclude-newer = "2025-05-06T00:00:00Z"
# ///
import asyncio
import json

from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.openai import AzureOpenAIChatCompletionClient
from stand_ins.server import serve


def provider(req):
    head = {
        "id": "chatcmpl-1",
        "object": "chat.completion.chunk",
        "created": 1746400000,
        "model": "gpt-4o-2024-08-06",
    }
    chunks = [
        {**head, "choices": [{"index": 0, "delta": {"content": word}, "finish_reason": None}]}
        for word in ("Thirty ", "days.")
    ]
    chunks.append({**head, "choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]})
    if DEPLOYMENTS[req.path.split("/")[3]]["streaming_mode"] == "asynchronous":
        verdict = {
            "content_filter_offsets": {"check_offset": 40, "start_offset": 40, "end_offset": 52},
            "content_filter_results": {"hate": {"filtered": False, "severity": "safe"}},
        }
        chunks.append(
            {
                "id": "",
                "object": "",
                "created": 0,
                "model": "",
                "choices": [{"index": 0, "finish_reason": None, **verdict}],
            }
        )
    return 200, "".join(f"data: {json.dumps(c)}\n\n" for c in chunks) + "data: [DONE]\n\n"


DEPLOYMENTS = {"support": {"streaming_mode": "asynchronous"}}


async def main():
    client = AzureOpenAIChatCompletionClient(
        model="gpt-4o",
        azure_deployment="support",
        azure_endpoint=serve(provider),
        api_version="2024-10-21",
        api_key="local",
    )
    agent = AssistantAgent("support", client, model_client_stream=True)
    result = await agent.run(task="How long is the return period?")
    print(result.messages[-1].content)
    await client.close()


asyncio.run(main())
