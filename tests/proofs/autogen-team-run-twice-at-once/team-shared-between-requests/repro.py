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


def new_team():
    return RoundRobinGroupChat(
        [AssistantAgent("support", ReplayChatCompletionClient(["Hello."] * 2))], max_turns=1
    )


team = new_team()


async def main():
    print(await asyncio.gather(*(team.run(task=task) for task in ["Hi", "Hello"])))


asyncio.run(main())
