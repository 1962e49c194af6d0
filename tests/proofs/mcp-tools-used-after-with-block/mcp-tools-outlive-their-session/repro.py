# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "anyio==4.11.0",
#     "langchain==1.0.5",
#     "langchain-core==1.0.4",
#     "langchain-mcp-adapters==0.1.12",
#     "langgraph==1.0.3",
#     "mcp==1.21.0",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import asyncio
import os
import sys

os.environ["LANGSMITH_TRACING"] = "false"

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.tools import load_mcp_tools
from mcp.server.fastmcp import FastMCP
from stand_ins.chat_models import ScriptedModel


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


async def build_agent():
    client = MultiServerMCPClient(
        {"math": {"transport": "stdio", "command": sys.executable, "args": [__file__, "serve"]}}
    )
    async with client.session("math") as session:
        tools = await load_mcp_tools(session)
    call = {"name": "add", "args": {"a": 2, "b": 3}, "id": "call_1"}
    return create_agent(
        ScriptedModel(responses=[AIMessage("", tool_calls=[call]), AIMessage("Five.")]), tools
    )


async def main():
    agent = await build_agent()
    result = await agent.ainvoke({"messages": [("user", "2 + 3?")]})
    print(result["messages"][-1].content)


if sys.argv[1:] == ["serve"]:
    server = FastMCP("math", log_level="ERROR")
    server.add_tool(add)
    server.run()
else:
    asyncio.run(main())
