# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "griffe==1.15.0",
#     "opentelemetry-api==1.44.0",
#     "pydantic-ai-slim==0.5.1",
# ]
#
# [tool.uv]
# exclude-newer = "2026-07-28T00:00:00Z"
# ///


from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel

agent = Agent(TestModel(custom_output_text="We have 4."), system_prompt="You are a shop assistant.")


@agent.tool_plain
def stock_level(item: str) -> int:
    """Return the number of units in stock."""
    return 4


result = agent.run_sync("Any kettles?")
print(result.output)
