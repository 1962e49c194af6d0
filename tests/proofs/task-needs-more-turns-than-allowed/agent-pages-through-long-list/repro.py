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
import json

import httpx
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.openai import OpenAI as Model


def provider(request):
    page = sum(turn["role"] == "tool" for turn in json.loads(request.content)["messages"])
    message = {"role": "assistant", "content": "All read."}
    if page < 5:
        function = {"name": "read_page", "arguments": json.dumps({"page": page})}
        message = {
            "role": "assistant",
            "tool_calls": [{"id": f"call_{page}", "type": "function", "function": function}],
        }
    return httpx.Response(200, json={"choices": [{"message": message}]})


def read_page(page: int) -> str:
    return f"Page {page + 1} of 5."


async def main():
    model = Model(
        model="gpt-4o",
        api_key="local",
        async_http_client=httpx.AsyncClient(transport=httpx.MockTransport(provider)),
    )
    agent = FunctionAgent(llm=model, tools=[read_page], streaming=False)
    print(await agent.run("Read every page.", max_iterations=3))


asyncio.run(main())
