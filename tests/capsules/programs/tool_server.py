import os

from mcp.server.mcpserver import MCPServer

server = MCPServer("tools")


@server.tool()
def roll(sides: int) -> str:
    return f"{sides} sides, {os.urandom(3).hex()}"


server.run()
