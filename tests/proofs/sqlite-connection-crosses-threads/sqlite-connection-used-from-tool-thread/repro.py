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
import sqlite3

from pydantic_ai import Agent, RunContext
from pydantic_ai.models.test import TestModel


class Inventory:
    def __init__(self):
        self.db = sqlite3.connect(":memory:")
        self.db.executescript(
            "create table item(name, qty); insert into item values ('bolt', 3), ('nut', 90);"
        )

    def low(self):
        return [name for (name,) in self.db.execute("select name from item where qty < 10")]


agent = Agent(TestModel(), deps_type=Inventory)


@agent.tool
def low_stock(ctx: RunContext[Inventory]) -> list[str]:
    """Items that need reordering."""
    return ctx.deps.low()


result = agent.run_sync("What should we reorder?", deps=Inventory())
print(result.output)
