# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "annotated-types==0.7.0", "anyio==4.9.0", "certifi==2025.1.31", "charset-normalizer==3.4.1",
#     "click==8.1.8", "colorama==0.4.6", "distro==1.9.0", "fastapi==0.115.12", "griffe==1.7.2",
#     "h11==0.14.0", "httpcore==1.0.8", "httpx==0.28.1", "httpx-sse==0.4.0", "idna==3.10", "jiter==0.9.0",
#     "mcp==1.6.0", "openai==1.75.0", "openai-agents==0.0.11", "pydantic==2.11.3",
#     "pydantic-core==2.33.1", "pydantic-settings==2.9.1", "python-dotenv==1.1.0", "requests==2.32.3",
#     "sniffio==1.3.1", "sse-starlette==2.2.1", "starlette==0.46.2", "tqdm==4.67.1",
#     "types-requests==2.32.0.20250328", "typing-extensions==4.13.2", "typing-inspection==0.4.0",
#     "urllib3==2.4.0", "uvicorn==0.34.2",
# ]
# ///
import os

os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"

from agents import Agent, OpenAIChatCompletionsModel, Runner
from fastapi import FastAPI
from fastapi.responses import StreamingResponse
from fastapi.testclient import TestClient
from openai import AsyncOpenAI
from stand_ins.openai_api import serve_model

client = AsyncOpenAI(base_url=serve_model(lambda req: "Hello.\nHow can I help?\n"), api_key="sk-local")
llm = OpenAIChatCompletionsModel("gpt-4o", client)
agent = Agent(name="Concierge", instructions="Be brief.", model=llm)
app = FastAPI()


@app.get("/chat")
async def chat(q: str):
    run = Runner.run_streamed(agent, q)

    async def body():
        async for event in run.stream_events():
            if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
                yield event.data.delta

    return StreamingResponse(body(), media_type="text/plain")


response = TestClient(app).get("/chat", params={"q": "hi"})
print(response.text)
