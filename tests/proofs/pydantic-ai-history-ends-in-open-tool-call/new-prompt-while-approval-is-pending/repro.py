# /// script
# requires-python = "==3.12.*"
# dependencies = ["pydantic-ai-slim[openai]==1.75.0", "openai==2.30.0"]
#
# [tool.uv]
# exclude-newer = "2026-04-10T00:00:00Z"
# ///
from pydantic_ai import Agent, DeferredToolRequests
from pydantic_ai.models.test import TestModel

desk = Agent(TestModel(), output_type=[str, DeferredToolRequests])


@desk.tool_plain(requires_approval=True)
def refund(order: str) -> str:
    return f"{order}: refunded"


paused = desk.run_sync("Please refund my order.")
print(desk.run_sync("Yes, go ahead.", message_history=paused.all_messages()).output)
