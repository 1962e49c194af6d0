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
import json
from pathlib import Path

from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.replay import ReplayChatCompletionClient


def save_history(messages):
    history = [message.model_dump() for message in messages]
    Path("history.json").write_text(json.dumps(history))


async def main():
    agent = AssistantAgent("helper", ReplayChatCompletionClient(["Hello!"]))
    result = await agent.run(task="Hi")
    save_history(result.messages)


asyncio.run(main())
