# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai-agents==0.4.2", "openai==2.6.1"]
# [tool.uv]
# exclude-newer = "2025-11-02T00:00:00Z"
# ///

from agents import Agent, OpenAIChatCompletionsModel, Runner, set_tracing_disabled
from openai import AsyncOpenAI
from stand_ins.openai_api import completion
from stand_ins.server import serve

set_tracing_disabled(True)


class ChatLog:
    def __init__(self):
        self.lines = []


client = AsyncOpenAI(base_url=serve(lambda req: completion(req, "Lisbon.")), api_key="sk-local")
agent = Agent(name="Guide", model=OpenAIChatCompletionsModel("gpt-4o", client))
print(Runner.run_sync(agent, "What is the capital of Portugal?", session=ChatLog()).final_output)
