# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "openai==2.7.2",
#     "smolagents==1.22.0",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import os

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

from smolagents import CodeAgent, HfApiModel, tool


@tool
def stock_level(item: str) -> int:
    """Return the number of units in stock.

    Args:
        item: The product's name.
    """
    return 4


model = HfApiModel("http://127.0.0.1/v1", token="local")
agent = CodeAgent(tools=[stock_level], model=model)
print(list(agent.tools))
