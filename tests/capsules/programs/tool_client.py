import asyncio
import sys

from mcp import ClientSession, StdioServerParameters, stdio_client


async def main():
    server = StdioServerParameters(command=sys.executable, args=["tool_server.py"])
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        rolls = await asyncio.gather(*(session.call_tool("roll", {"sides": sides}) for sides in (6, 20)))
    raise ValueError([roll.content[0].text for roll in rolls])


asyncio.run(main())
