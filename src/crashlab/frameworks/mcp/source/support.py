"""The calls at which a fact about MCP can start."""

from crashlab.code.library import Library
from crashlab.frameworks.support import Support

SUPPORT = Support(
    Library(
        mentions=("mcp",),
        local_calls=("ClientSession", "stdio_client", "from_mcp", "MCPServerAdapter", "MCPClient", "session"),
        tool_decorators=("tool",),
    )
)
