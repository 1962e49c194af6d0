# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai==2.14.0", "httpx==0.28.1"]
#
# [tool.uv]
# exclude-newer = "2026-01-25T00:00:00Z"
# ///
import asyncio

from openai import AsyncOpenAI
from stand_ins.openai_api import completion
from stand_ins.server import serve

BASE_URL = serve(lambda req: completion(req, "A short summary.")) + "/v1"
slots = asyncio.Semaphore(2)


async def summarize(client, page):
    async with slots:
        reply = await client.chat.completions.create(
            model="gpt-4o-mini", messages=[{"role": "user", "content": page}]
        )
    return reply.choices[0].message.content


async def research(topic):
    async with AsyncOpenAI(base_url=BASE_URL, api_key="sk-local") as client:
        return await asyncio.gather(*(summarize(client, f"{topic}, page {n}") for n in range(5)))


for topic in ("heat pumps", "solar roofs"):
    print(topic, len(asyncio.run(research(topic))))
