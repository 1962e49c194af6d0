# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "openai==2.7.2",
#     "smolagents==1.21.0",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
from smolagents import tool


@tool
def order_status(number: int) -> str:
    return "shipped"
