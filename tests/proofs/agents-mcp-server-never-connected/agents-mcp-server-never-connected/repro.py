# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "mcp==1.21.0",
#     "openai==2.7.2",
#     "openai-agents==0.5.0",
#     "pydantic==2.12.4",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import asyncio
import os
import sys

os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"

import httpx
from agents import Agent, OpenAIChatCompletionsModel, Runner
from agents.mcp import MCPServerStdio
from mcp.server.fastmcp import FastMCP
from openai import AsyncOpenAI
from stand_ins.openai_transport import reply


def provider(request):
    return reply("No files.")


async def main():
    files = MCPServerStdio(
        {"command": sys.executable, "args": [__file__, "serve"]}, client_session_timeout_seconds=60
    )
    model = OpenAIChatCompletionsModel(
        "gpt-4o",
        AsyncOpenAI(
            base_url="http://127.0.0.1/v1",
            api_key="local",
            http_client=httpx.AsyncClient(transport=httpx.MockTransport(provider)),
        ),
    )
    agent = Agent(name="Searcher", model=model, mcp_servers=[files])
    result = await Runner.run(agent, "List my files")
    print(result.final_output)


if sys.argv[1:] == ["serve"]:
    FastMCP("files", log_level="ERROR").run()
else:
    asyncio.run(main())
