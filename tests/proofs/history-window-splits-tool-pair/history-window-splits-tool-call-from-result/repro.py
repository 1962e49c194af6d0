# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "annotated-types==0.7.0", "anyio==4.11.0", "certifi==2025.10.5", "colorama==0.4.6", "distro==1.9.0",
#     "genai-prices==0.0.38", "griffe==1.15.0", "h11==0.16.0", "httpcore==1.0.9", "httpx==0.28.1",
#     "idna==3.11", "importlib-metadata==8.7.0", "jiter==0.12.0", "logfire-api==4.14.2", "openai==2.7.2",
#     "opentelemetry-api==1.38.0", "pydantic==2.12.4", "pydantic-ai-slim==1.14.0",
#     "pydantic-core==2.41.5", "pydantic-graph==1.14.0", "sniffio==1.3.1", "tqdm==4.67.1",
#     "typing-extensions==4.15.0", "typing-inspection==0.4.2", "zipp==3.23.0",
# ]
# ///

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from stand_ins.openai_api import serve_model


def model(req):
    last = req["messages"][-1]
    return f"It is {last['content']}." if last["role"] == "tool" else ("weather", {"city": last["content"]})


def recent(messages):
    return messages[-7:]


llm = OpenAIChatModel("gpt-4o", provider=OpenAIProvider(base_url=serve_model(model), api_key="sk-local"))
agent = Agent(llm, history_processors=[recent])


@agent.tool_plain
def weather(city: str) -> str:
    """Current weather."""
    return f"mild in {city}"


history = []
for city in ["Oslo", "Lima", "Perth", "Accra"]:
    result = agent.run_sync(city, message_history=history)
    history = result.all_messages()
    print(result.output)
