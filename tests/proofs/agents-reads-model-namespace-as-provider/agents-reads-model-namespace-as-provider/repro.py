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
from agents import (
    Agent,
    Runner,
    set_default_openai_api,
    set_default_openai_client,
)
from openai import AsyncOpenAI
from stand_ins.openai_transport import reply


def provider(request):
    return reply("Hello.")


http = httpx.AsyncClient(transport=httpx.MockTransport(provider))
client = AsyncOpenAI(base_url="http://127.0.0.1/v1", api_key="local", http_client=http)
set_default_openai_client(client, use_for_tracing=False)
set_default_openai_api("chat_completions")
MODEL = "meta-llama/llama-3.3-70b-instruct"
agent = Agent(name="Assistant", model=MODEL)
result = Runner.run_sync(agent, "Hi")
print(result.final_output)
