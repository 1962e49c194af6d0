# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "openai==2.7.2",
#     "pydantic==2.12.4",
#     "pydantic-ai-slim[openai]==1.14.0",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
from datetime import date

from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel


def respond(messages, info):
    if messages[-1].parts[0].part_kind == "tool-return":
        return ModelResponse(parts=[TextPart("Booked.")])
    described = "YYYY-MM-DD" in (info.function_tools[0].description or "")
    return ModelResponse(parts=[ToolCallPart("book", {"day": "2025-11-14" if described else "next Friday"})])


def book(day: date) -> str:
    return "booked"


print(Agent(FunctionModel(respond), tools=[book]).run_sync("Deliver next Friday.").output)
