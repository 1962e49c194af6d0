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
from mcp.server.fastmcp import FastMCP
from stand_ins.chat_models import ScriptedModel


def weather(city: str) -> str:
    """Return the weather in a city."""
    return "sunny"


def main():
    client = MultiServerMCPClient(
        {"weather": {"transport": "stdio", "command": sys.executable, "args": [__file__, "serve"]}}
    )
    tools = asyncio.run(client.get_tools())
    call = {"name": "weather", "args": {"city": "Oslo"}, "id": "call_1"}
    agent = create_agent(
        ScriptedModel(responses=[AIMessage("", tool_calls=[call]), AIMessage("Sunny.")]), tools
    )
    result = agent.invoke({"messages": [("user", "Weather in Oslo?")]})
    print(result["messages"][-1].content)


if sys.argv[1:] == ["serve"]:
    server = FastMCP("weather", log_level="ERROR")
    server.add_tool(weather)
    server.run()
else:
    main()
