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
from dataclasses import dataclass

from pydantic_ai import Agent, RunContext


@dataclass
class Customer:
    name: str


agent = Agent("test", deps_type=Customer)


@agent.tool
async def customer_name(ctx: RunContext[Customer]) -> str:
    return ctx.deps.name


print(agent.run_sync("Who am I?").output)
