# /// script
# requires-python = "==3.12.*"
# dependencies = ["llama-index-core==0.14.7", "llama-index-workflows==2.8.3"]
# [tool.uv]
# exclude-newer = "2025-11-02T00:00:00Z"
# ///
import asyncio

from llama_index.core.workflow import StartEvent, StopEvent, Workflow, step


class Triage(Workflow):
    @step
    async def route(self, ev: StartEvent) -> StopEvent:
        return StopEvent(result="billing" if "invoice" in ev.ticket else "support")


print(asyncio.run(Triage().run(ticket="My invoice is missing.")))
