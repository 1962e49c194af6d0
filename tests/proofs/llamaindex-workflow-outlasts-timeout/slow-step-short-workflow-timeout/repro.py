# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "llama-index-core==0.14.8",
#     "llama-index-embeddings-openai==0.5.1",
#     "llama-index-llms-openai==0.6.8",
#     "llama-index-workflows==2.11.1",
#     "openai==2.7.2",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import asyncio

from llama_index.core.workflow import StartEvent, StopEvent, Workflow, step


class Research(Workflow):
    @step
    async def write(self, event: StartEvent) -> StopEvent:
        await asyncio.sleep(2)
        return StopEvent(result="Done.")


async def main():
    print(await Research(timeout=0.5).run())


asyncio.run(main())
