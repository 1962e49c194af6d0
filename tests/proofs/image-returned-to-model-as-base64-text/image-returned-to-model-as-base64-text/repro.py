# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "annotated-types==0.7.0", "anyio==4.11.0", "certifi==2025.10.5", "colorama==0.4.6", "distro==1.9.0",
#     "genai-prices==0.0.38", "griffe==1.15.0", "h11==0.16.0", "httpcore==1.0.9", "httpx==0.28.1",
#     "idna==3.11", "importlib-metadata==8.7.0", "jiter==0.12.0", "logfire-api==4.14.2", "openai==2.7.2",
#     "opentelemetry-api==1.38.0", "pydantic==2.12.4", "pydantic-ai-slim==1.14.0",
#     "pydantic-core==2.41.5", "pydantic-graph==1.14.0", "sniffio==1.3.1", "tqdm==4.67.1",
#     "typing-extensions==4.15.0", "typing-inspection==0.4.2", "zipp==3.23.0",
# ]
# ///
import base64
import random

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from stand_ins.openai_api import serve_model


def model(req):
    return (
        "The page looks fine."
        if any(m["role"] == "tool" for m in req["messages"])
        else ("capture", {"page": "checkout"})
    )


def render(page):
    return b"\x89PNG\r\n\x1a\n" + random.Random(page).randbytes(450_000)


llm = OpenAIChatModel("gpt-4o", provider=OpenAIProvider(base_url=serve_model(model), api_key="sk-local"))
agent = Agent(llm, instructions="Check pages for layout problems.")


@agent.tool_plain
def capture(page: str):
    """Take a screenshot of a page."""
    return "data:image/png;base64," + base64.b64encode(render(page)).decode()


result = agent.run_sync("Does checkout look right?")
print(result.output)
