# /// script
# requires-python = "==3.14.*"
# dependencies = [
#     "anyio==4.11.0",
#     "httpx==0.28.1",
#     "nest-asyncio==1.6.0",
#     "openai==2.7.2",
#     "pydantic==2.12.4",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import asyncio

import httpx
import nest_asyncio
from openai import AsyncOpenAI
from stand_ins.openai_transport import reply

nest_asyncio.apply()


def provider(request):
    return reply("Hello.")


async def main():
    http = httpx.AsyncClient(transport=httpx.MockTransport(provider))
    client = AsyncOpenAI(base_url="http://127.0.0.1/v1", api_key="local", http_client=http)
    request = client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": "Hi"}])
    response = await asyncio.wait_for(request, timeout=60)
    return response.choices[0].message.content


answer = asyncio.run(main())
print(answer)
