# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langgraph==0.3.0",
# ]
#
# [tool.uv]
# exclude-newer = "2025-03-01T00:00:00Z"
# ///
from langchain_core.tools import tool
from langgraph.prebuilt import ToolNode


@tool
def find_order(number: int) -> str:
    """Look an order up."""
    return "shipped"


print(ToolNode([find_order]))
