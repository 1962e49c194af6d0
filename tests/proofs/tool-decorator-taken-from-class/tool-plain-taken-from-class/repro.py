# /// script
# requires-python = "==3.12.*"
# dependencies = ["pydantic==2.12.4", "pydantic-ai-slim==1.14.0"]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel

agent = Agent(TestModel())


@Agent.tool_plain
def stock() -> int:
    return 14


assert "14" in agent.run_sync("How many?").output, "the tool was never offered"
