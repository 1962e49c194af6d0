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
import signal

from pydantic_ai import Agent


def order_status(number: int) -> str:
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.alarm(30)
    return "shipped"


print(Agent("test", tools=[order_status]).run_sync("Hi").output)
