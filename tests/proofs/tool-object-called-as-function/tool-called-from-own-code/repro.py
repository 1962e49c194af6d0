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
from agents import function_tool


@function_tool
def order_status(number: int) -> str:
    return "shipped"


print(order_status(7))
