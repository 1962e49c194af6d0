"""The calls whose result is the reply of an MCP server."""

from crashlab.code.flow.flow import Passages

PASSAGES = Passages(
    replies=(("service", r"(?:(?:fast)?mcp\..*|\..*)?\.(?:call_tool|read_resource|get_prompt)"),)
)
