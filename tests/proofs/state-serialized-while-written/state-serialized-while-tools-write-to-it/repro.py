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
import asyncio
import json
import tempfile

from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel

state = {
    "goal": "map the wiki",
    "pages": {f"/wiki/{n}": {"words": n % 900, "tags": ["docs"]} for n in range(20_000)},
}
agent = Agent(TestModel())


def write_checkpoint(data):
    with tempfile.TemporaryFile("w") as file:
        json.dump(data, file, indent=2)


@agent.tool_plain
async def index_archive() -> int:
    """Index the archived pages."""
    for n in range(300):
        await asyncio.sleep(0.002)
        state["pages"][f"/archive/{n}"] = {"words": n, "tags": ["old"]}
    return len(state["pages"])


async def main():
    run = asyncio.create_task(agent.run("Index the archive."))
    while not run.done():
        await asyncio.to_thread(write_checkpoint, state)
        await asyncio.wait([run], timeout=0.2)
    print(run.result().output)


asyncio.run(main())
