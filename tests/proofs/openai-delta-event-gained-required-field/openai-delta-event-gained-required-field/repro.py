# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "annotated-types==0.7.0", "anyio==4.9.0", "attrs==25.3.0", "certifi==2025.7.14",
#     "charset-normalizer==3.4.2", "click==8.2.1", "colorama==0.4.6", "distro==1.9.0", "griffe==1.8.0",
#     "h11==0.16.0", "httpcore==1.0.9", "httpx==0.28.1", "httpx-sse==0.4.1", "idna==3.10",
#     "jiter==0.10.0", "jsonschema==4.25.0", "jsonschema-specifications==2025.4.1", "mcp==1.12.2",
#     "openai==1.97.1", "openai-agents==0.2.3", "pydantic==2.11.7", "pydantic-core==2.33.2",
#     "pydantic-settings==2.10.1", "python-dotenv==1.1.1", "python-multipart==0.0.20",
#     "referencing==0.36.2", "requests==2.32.4", "rpds-py==0.26.0", "sniffio==1.3.1",
#     "sse-starlette==2.4.1", "starlette==0.47.2", "tqdm==4.67.1", "types-requests==2.32.4.20250611",
#     "typing-extensions==4.14.1", "typing-inspection==0.4.1", "urllib3==2.5.0", "uvicorn==0.35.0",
# ]
# ///
import asyncio
import os

os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"

from agents import Agent, OpenAIChatCompletionsModel, Runner
from openai import AsyncOpenAI
from stand_ins.openai_api import serve_model

client = AsyncOpenAI(base_url=serve_model(lambda req: "Boil water.\nAdd pasta.\n"), api_key="sk-local")
llm = OpenAIChatCompletionsModel("gpt-4o", client)
agent = Agent(name="Cook", instructions="Give short recipes.", model=llm)


async def main():
    result = Runner.run_streamed(agent, "How do I cook pasta?")
    async for event in result.stream_events():
        if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
            print(event.data.delta, end="")


asyncio.run(main())
