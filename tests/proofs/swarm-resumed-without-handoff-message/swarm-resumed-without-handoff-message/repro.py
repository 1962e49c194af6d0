# /// script
# requires-python = "==3.12.*"
# dependencies = ["autogen-agentchat==0.7.5", "autogen-ext[openai]==0.7.5", "openai==2.14.0"]
#
# [tool.uv]
# exclude-newer = "2026-01-25T00:00:00Z"
# ///
import asyncio
import json

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.conditions import HandoffTermination, TextMentionTermination
from autogen_agentchat.teams import Swarm
from autogen_ext.models.openai import OpenAIChatCompletionClient
from stand_ins.openai_api import completion
from stand_ins.server import serve


def provider(req):
    if "LH-204" in json.dumps(req["messages"]):
        return completion(req, "Refunded. DONE")
    return completion(req, call=("transfer_to_user", {}))


async def main():
    client = OpenAIChatCompletionClient(
        model="gpt-4o-2024-08-06", base_url=serve(provider) + "/v1", api_key="sk-local"
    )
    desk = AssistantAgent(
        "desk", client, handoffs=["user"], system_message="Refund flights. Ask the user for what is missing."
    )
    team = Swarm([desk], termination_condition=HandoffTermination("user") | TextMentionTermination("DONE"))
    result = await team.run(task="Please refund my flight.")
    result = await team.run(task="The booking is LH-204.")
    print(result.messages[-1].content)
    await client.close()


asyncio.run(main())
