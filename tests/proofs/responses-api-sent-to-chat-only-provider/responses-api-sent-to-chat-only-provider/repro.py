# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "mcp==1.21.0",
#     "openai==2.7.2",
#     "openai-agents==0.5.0",
#     "pydantic==2.12.4",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import os

os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"

import httpx
from agents import Agent, Runner, set_default_openai_client
from openai import AsyncOpenAI
from stand_ins.openai_transport import reply


def provider(request):
    if request.url.path == "/v1/chat/completions":
        return reply("Hello!")
    return httpx.Response(404, json={"detail": "Not Found"})


set_default_openai_client(
    AsyncOpenAI(
        base_url="http://127.0.0.1/v1",
        api_key="local",
        http_client=httpx.AsyncClient(transport=httpx.MockTransport(provider)),
    ),
    use_for_tracing=False,
)
agent = Agent(name="Helper", instructions="Be brief.", model="qwen2.5-7b-instruct")
result = Runner.run_sync(agent, "Hi")
print(result.final_output)
