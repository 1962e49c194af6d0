# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "autogen-agentchat==0.7.5",
#     "autogen-core==0.7.5",
#     "autogen-ext[openai]==0.7.5",
#     "httpx==0.28.1",
#     "openai==2.7.2",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import asyncio

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_ext.models.replay import ReplayChatCompletionClient


def build_team():
    client = ReplayChatCompletionClient(["Draft.", "Approved."] * 2)
    members = [AssistantAgent(name, model_client=client) for name in ("writer", "critic")]
    return RoundRobinGroupChat(members, max_turns=2)


team = build_team()


async def handle(topic):
    result = await team.run(task=f"Write about {topic}")
    return result.messages[-1].content


async def main():
    return await asyncio.gather(handle("bees"), handle("wasps"))


answers = asyncio.run(main())
print(answers)
