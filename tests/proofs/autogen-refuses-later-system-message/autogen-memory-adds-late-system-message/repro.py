# /// script
# requires-python = "==3.12.*"
# dependencies = ["autogen-agentchat==0.7.5", "autogen-ext[openai]==0.7.5", "openai==2.6.1"]
# [tool.uv]
# exclude-newer = "2025-11-02T00:00:00Z"
# ///
import asyncio

from autogen_agentchat.agents import AssistantAgent
from autogen_core.memory import ListMemory, MemoryContent
from autogen_ext.models.openai import OpenAIChatCompletionClient
from stand_ins.openai_api import completion
from stand_ins.server import serve


async def main():
    info = {
        "vision": False,
        "function_calling": True,
        "json_output": True,
        "structured_output": True,
        "family": "unknown",
    }
    client = OpenAIChatCompletionClient(
        model="deepseek-chat",
        model_info=info,
        api_key="sk-local",
        base_url=serve(lambda req: completion(req, "Lentil soup.")),
    )
    notes = ListMemory()
    await notes.add(MemoryContent(content="The user is vegetarian.", mime_type="text/plain"))
    agent = AssistantAgent("cook", client, system_message="Suggest one dish.", memory=[notes])
    print((await agent.run(task="What shall I cook?")).messages[-1].content)
    await client.close()


asyncio.run(main())
