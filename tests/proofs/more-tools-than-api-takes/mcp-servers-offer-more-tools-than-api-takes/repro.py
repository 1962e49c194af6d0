# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai-agents==0.4.2", "openai==2.6.1", "mcp==1.20.0"]
# [tool.uv]
# exclude-newer = "2025-11-02T00:00:00Z"
# ///
import asyncio
import sys

from stand_ins.openai_api import completion
from stand_ins.server import serve


def backend(req):
    if len(req["tools"]) > 128:
        message = f"Invalid 'tools': array too long. Expected an array with maximum length 128, but got an array with length {len(req['tools'])} instead."
        return 400, {
            "error": {
                "message": message,
                "type": "invalid_request_error",
                "param": "tools",
                "code": "array_above_max_length",
            }
        }
    return completion(req, "Which record do you mean?")


def crm():
    from mcp.server.fastmcp import FastMCP

    server = FastMCP("crm", log_level="WARNING")
    for table in range(35):
        for verb in ("get", "list", "create", "update"):
            server.add_tool(lambda key: key, name=f"{verb}_table_{table}", description=f"{verb} a record")
    server.run()


async def main():
    from agents import Agent, OpenAIChatCompletionsModel, Runner, set_tracing_disabled
    from agents.mcp import MCPServerStdio
    from openai import AsyncOpenAI

    set_tracing_disabled(True)
    model = OpenAIChatCompletionsModel("gpt-4o", AsyncOpenAI(base_url=serve(backend), api_key="sk-local"))
    async with MCPServerStdio(
        {"command": sys.executable, "args": [__file__, "crm"]}, client_session_timeout_seconds=30
    ) as server:
        result = await Runner.run(Agent(name="Clerk", model=model, mcp_servers=[server]), "Show the record.")
        print(result.final_output)


if sys.argv[1:] == ["crm"]:
    crm()
else:
    asyncio.run(main())
