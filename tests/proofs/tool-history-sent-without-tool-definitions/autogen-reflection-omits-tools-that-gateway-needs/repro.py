# /// script
# requires-python = "==3.12.*"
# dependencies = ["autogen-agentchat==0.7.5", "autogen-ext[openai]==0.7.5", "openai==2.6.1"]
# [tool.uv]
# exclude-newer = "2025-11-02T00:00:00Z"
# ///
import asyncio

from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.openai import OpenAIChatCompletionClient
from stand_ins.openai_api import completion
from stand_ins.server import serve


def gateway(req):
    if req["messages"][-1]["role"] != "tool":
        return completion(req, call=("in_stock", '{"sku": "A-1"}'))
    if "tools" not in req:
        message = "litellm.UnsupportedParamsError: Bedrock doesn't support tool calling without `tools=` param specified. Pass `tools=` param OR set `litellm.modify_params = True` // `litellm_settings::modify_params: True` to add dummy tool to the request."
        return 400, {"error": {"message": message, "type": "None", "param": None, "code": "400"}}
    return completion(req, "Four are left.")


def in_stock(sku: str) -> int:
    """Units on the shelf."""
    return 4


async def main():
    info = {
        "vision": True,
        "function_calling": True,
        "json_output": True,
        "structured_output": False,
        "family": "claude-3-5-sonnet",
    }
    client = OpenAIChatCompletionClient(
        model="bedrock-claude", model_info=info, api_key="sk-local", base_url=serve(gateway)
    )
    agent = AssistantAgent("clerk", client, tools=[in_stock], reflect_on_tool_use=True)
    print((await agent.run(task="How many A-1 are left?")).messages[-1].content)
    await client.close()


asyncio.run(main())
