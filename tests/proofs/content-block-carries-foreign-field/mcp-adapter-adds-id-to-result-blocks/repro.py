# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "deepagents==0.3.6",
#     "langchain==1.2.6",
#     "langchain-anthropic==1.3.1",
#     "langchain-core==1.2.7",
#     "langchain-mcp-adapters==0.2.1",
#     "langchain-openai==1.1.7",
#     "langgraph==1.0.6",
#     "langgraph-prebuilt==1.0.6",
#     "mcp==1.25.0",
# ]
# [tool.uv]
# exclude-newer = "2026-01-20T00:00:00Z"
# ///
import asyncio
import json
import sys

from langchain.agents import create_agent
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_openai import ChatOpenAI
from stand_ins.openai_api import completion
from stand_ins.server import serve


def gateway(request):
    last = request["messages"][-1]
    if last["role"] != "tool":
        return completion(request, call=("stock", {"item": "kettle"}))
    for n, block in enumerate(last["content"] if isinstance(last["content"], list) else []):
        for key in block.keys() - {"type", "text", "cache_control", "citations"}:
            detail = {
                "message": f"messages.2.content.0.tool_result.content.{n}.text.{key}: Extra inputs are not permitted"
            }
            return 400, {"error_code": "BAD_REQUEST", "message": json.dumps(detail)}
    return completion(request, "We have four.")


SERVER = """
from mcp.server.fastmcp import FastMCP

server = FastMCP("shop", log_level="ERROR")

@server.tool()
def stock(item: str) -> str:
    return "4 in stock"

server.run()
"""


async def main():
    client = MultiServerMCPClient(
        {"shop": {"transport": "stdio", "command": sys.executable, "args": ["-c", SERVER]}}
    )
    model = ChatOpenAI(model="databricks-claude-sonnet-4-5", base_url=serve(gateway), api_key="local")
    agent = create_agent(model, await client.get_tools())
    result = await agent.ainvoke({"messages": [("user", "Any kettles?")]})
    print(result["messages"][-1].content)


asyncio.run(main())
