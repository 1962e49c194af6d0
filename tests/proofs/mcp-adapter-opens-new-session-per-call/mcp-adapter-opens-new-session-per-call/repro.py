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
import sys
import uuid

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_mcp_adapters.client import MultiServerMCPClient
from stand_ins.chat_models import LocalModel


def ask(name, *arguments):
    return AIMessage(
        "", tool_calls=[{"name": name, "args": args, "id": uuid.uuid4().hex} for args in arguments]
    )


def respond(messages):
    done = sum(message.type == "tool" for message in messages)
    return [ask("open_page", {"name": "prices"}), ask("read_page", {}), AIMessage("The kettle is 20 euros.")][
        done
    ]


SERVER = """
from mcp.server.fastmcp import FastMCP

server = FastMCP("browser", log_level="ERROR")
tabs = []

@server.tool()
def open_page(name: str) -> str:
    tabs.append(name)
    return "Opened."

@server.tool()
def read_page() -> str:
    if not tabs:
        raise RuntimeError("No open pages available. Use open_page first.")
    return "Kettle: 20 euros"

server.run()
"""


async def main():
    client = MultiServerMCPClient(
        {"browser": {"transport": "stdio", "command": sys.executable, "args": ["-c", SERVER]}}
    )
    agent = create_agent(LocalModel(respond=respond), await client.get_tools())
    result = await agent.ainvoke({"messages": [("user", "What does the kettle cost?")]})
    print(result["messages"][-1].content)


asyncio.run(main())
