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
import asyncio
import os
import threading
import traceback

from pydantic_ai import Agent


async def order_status(number: int) -> str:
    await asyncio.sleep(2)
    return await asyncio.to_thread(str, "shipped")


def fail(hook):
    traceback.print_exception(hook.exc_value)
    os._exit(1)


threading.excepthook = fail
agent = Agent("test", tools=[order_status])
worker = threading.Thread(target=agent.run_sync, args=["Hi"])
worker.start()
