"""The MCP server. Only `server` imports the SDK, which a tool's own process does without."""
