# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "annotated-types==0.7.0", "anyio==4.10.0", "certifi==2025.8.3", "colorama==0.4.6",
#     "eval-type-backport==0.2.2", "griffe==1.12.1", "h11==0.16.0", "httpcore==1.0.9", "httpx==0.28.1",
#     "idna==3.10", "importlib-metadata==8.7.0", "logfire-api==4.3.0", "opentelemetry-api==1.36.0",
#     "pydantic==2.11.7", "pydantic-ai-slim==0.5.0", "pydantic-core==2.33.2", "pydantic-graph==0.5.0",
#     "sniffio==1.3.1", "typing-extensions==4.14.1", "typing-inspection==0.4.1", "zipp==3.23.0",
# ]
# ///
from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel

agent = Agent(
    TestModel(custom_output_text="Refunds take five days."), instructions="Answer billing questions."
)
result = agent.run_sync("How long does a refund take?")
print(result.output)
