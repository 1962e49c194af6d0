# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "annotated-types==0.7.0", "anyio==4.11.0", "certifi==2025.10.5", "colorama==0.4.6", "distro==1.9.0",
#     "genai-prices==0.0.29", "griffe==1.14.0", "h11==0.16.0", "httpcore==1.0.9", "httpx==0.28.1",
#     "idna==3.10", "importlib-metadata==8.7.0", "jiter==0.11.0", "logfire-api==4.11.0", "openai==2.2.0",
#     "opentelemetry-api==1.37.0", "pydantic==2.11.10", "pydantic-ai-slim==1.0.15",
#     "pydantic-core==2.33.2", "pydantic-graph==1.0.15", "sniffio==1.3.1", "tqdm==4.67.1",
#     "typing-extensions==4.15.0", "typing-inspection==0.4.2", "zipp==3.23.0",
# ]
# ///

from pydantic import BaseModel
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from stand_ins.openai_api import serve_model


class Article(BaseModel):
    title: str
    body: str


SETTINGS = {"temperature": 0.3, "max_tokens": 256}
BODY = "Turn the heap weekly and keep it as damp as a wrung sponge. " * 40
llm = OpenAIChatModel(
    "gpt-4o",
    provider=OpenAIProvider(
        base_url=serve_model(lambda req: ("final_result", {"title": "Composting", "body": BODY})),
        api_key="sk-local",
    ),
)
agent = Agent(llm, output_type=Article, model_settings=SETTINGS)
result = agent.run_sync("Write an article about composting.")
print(result.output.title)
