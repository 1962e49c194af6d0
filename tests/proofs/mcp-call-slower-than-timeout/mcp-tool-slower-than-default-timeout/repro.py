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
import json
import os
import sys
from pathlib import Path

os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"

import httpx
from agents import Agent, OpenAIChatCompletionsModel, Runner
from agents.mcp import MCPServerStdio
from openai import AsyncOpenAI
from stand_ins.openai_transport import reply


def provider(request):
    last = json.loads(request.content)["messages"][-1]
    return reply("Report ready.") if last["role"] == "tool" else reply(call=("build_report", {}))


async def main():
    model = OpenAIChatCompletionsModel(
        "gpt-4o",
        AsyncOpenAI(
            base_url="http://127.0.0.1/v1",
            api_key="local",
            http_client=httpx.AsyncClient(transport=httpx.MockTransport(provider)),
        ),
    )
    params = {"command": sys.executable, "args": ["reports.py"]}
    async with MCPServerStdio(params) as server:
        result = await Runner.run(Agent(name="Analyst", model=model, mcp_servers=[server]), "Report, please")
    print(result.final_output)


Path("reports.py").write_text("""
import asyncio
from mcp.server.fastmcp import FastMCP
server = FastMCP("reports", log_level="ERROR")
@server.tool()
async def build_report() -> str:
    await asyncio.sleep(8)
    return "42 rows"
server.run()
""")
asyncio.run(main())
