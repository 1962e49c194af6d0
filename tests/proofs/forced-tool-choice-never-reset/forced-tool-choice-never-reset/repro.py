# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "annotated-types==0.7.0", "anyio==4.9.0", "certifi==2025.1.31", "charset-normalizer==3.4.1",
#     "colorama==0.4.6", "distro==1.9.0", "griffe==1.7.0", "h11==0.14.0", "httpcore==1.0.7",
#     "httpx==0.28.1", "idna==3.10", "jiter==0.9.0", "openai==1.68.2", "openai-agents==0.0.6",
#     "pydantic==2.11.0", "pydantic-core==2.33.0", "requests==2.32.3", "sniffio==1.3.1", "tqdm==4.67.1",
#     "types-requests==2.32.0.20250306", "typing-extensions==4.13.0", "typing-inspection==0.4.0",
#     "urllib3==2.3.0",
# ]
# ///
import asyncio
import os

os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"

from agents import Agent, ModelSettings, OpenAIChatCompletionsModel, Runner, function_tool
from openai import AsyncOpenAI
from stand_ins.openai_api import serve_model


def model(req):
    last = req["messages"][-1]
    if (
        req.get("tool_choice") != "required"
        and last["role"] == "tool"
        and last["content"].startswith("Policy")
    ):
        return "You get 25 days."
    return "search_handbook", {"query": "holiday allowance"}


@function_tool
def search_handbook(query: str) -> str:
    """Search the staff handbook."""
    return "Policy 4.2: 25 days of paid leave."


client = AsyncOpenAI(base_url=serve_model(model), api_key="sk-local")
llm = OpenAIChatCompletionsModel("gpt-4o", client)
settings = ModelSettings(temperature=0, tool_choice="required")
agent = Agent(
    name="HR",
    instructions="Answer from the handbook.",
    model=llm,
    tools=[search_handbook],
    model_settings=settings,
)
result = asyncio.run(Runner.run(agent, "How much holiday do I get?"))
print(result.final_output)
