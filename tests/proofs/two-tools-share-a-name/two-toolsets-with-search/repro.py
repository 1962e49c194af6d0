# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "openai==2.7.2",
#     "pydantic==2.12.4",
#     "pydantic-ai-slim[openai]==1.14.0",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
from pydantic_ai import Agent
from pydantic_ai.toolsets import FunctionToolset


def search(query: str) -> str:
    return "nothing"


wiki, tickets = FunctionToolset([search]), FunctionToolset([search])
print(Agent("test", toolsets=[wiki, tickets]).run_sync("Hi").output)
