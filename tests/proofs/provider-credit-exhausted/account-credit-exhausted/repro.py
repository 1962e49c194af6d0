# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "annotated-types==0.7.0", "anyio==4.11.0", "attrs==25.4.0", "certifi==2025.10.5", "cffi==2.0.0",
#     "charset-normalizer==3.4.4", "click==8.3.0", "colorama==0.4.6", "cryptography==46.0.3",
#     "distro==1.9.0", "griffe==1.15.0", "h11==0.16.0", "httpcore==1.0.9", "httpx==0.28.1",
#     "httpx-sse==0.4.3", "idna==3.11", "jiter==0.12.0", "jsonschema==4.25.1",
#     "jsonschema-specifications==2025.9.1", "mcp==1.21.0", "openai==2.7.2", "openai-agents==0.5.0",
#     "pycparser==2.23", "pydantic==2.12.4", "pydantic-core==2.41.5", "pydantic-settings==2.12.0",
#     "pyjwt==2.10.1", "python-dotenv==1.2.1", "python-multipart==0.0.20", "referencing==0.37.0",
#     "requests==2.32.5", "rpds-py==0.28.0", "sniffio==1.3.1", "sse-starlette==3.0.3",
#     "starlette==0.50.0", "tqdm==4.67.1", "types-requests==2.32.4.20250913", "typing-extensions==4.15.0",
#     "typing-inspection==0.4.2", "urllib3==2.5.0", "uvicorn==0.38.0",
# ]
# ///
import asyncio
import os

os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"

from agents import Agent, OpenAIChatCompletionsModel, Runner
from openai import AsyncOpenAI
from stand_ins.openai_api import serve_model

client = AsyncOpenAI(base_url=serve_model(lambda req: "positive", rpm=3_000, balance=100), api_key="sk-local")
llm = OpenAIChatCompletionsModel("gpt-4o", client)
agent = Agent(name="Tagger", instructions="Label the review.", model=llm)


async def main():
    reviews = [f"Review {n}: works as described." for n in range(12)]
    results = await asyncio.gather(*(Runner.run(agent, review) for review in reviews))
    print(len(results), "labelled")


asyncio.run(main())
