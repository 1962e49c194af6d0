# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "mcp==1.13.1",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
from __future__ import annotations

from mcp.server.fastmcp import FastMCP

app = FastMCP()


@app.tool()
def order_status(number: int) -> str:
    return "shipped"
