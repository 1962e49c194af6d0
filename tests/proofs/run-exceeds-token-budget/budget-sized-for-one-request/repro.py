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
from pydantic_ai import Agent, UsageLimits


def order_status(number: int) -> str:
    return "shipped " * 200


limits = UsageLimits(total_tokens_limit=100)
print(Agent("test", tools=[order_status]).run_sync("Hi", usage_limits=limits).output)
