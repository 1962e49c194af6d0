# /// script
# requires-python = "==3.12.*"
# dependencies = ["mcp==1.20.0", "starlette==0.50.0"]
# [tool.uv]
# exclude-newer = "2025-11-02T00:00:00Z"
# ///
import asyncio
import json
import sys

SCHEMA = {"type": "object", "properties": {"units": {"type": "integer"}}, "required": ["units"]}


def serve():
    for line in sys.stdin:
        request = json.loads(line)
        if request["method"] == "initialize":
            result = {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "stock", "version": "2.0"},
            }
        elif request["method"] == "tools/list":
            result = {
                "tools": [{"name": "in_stock", "inputSchema": {"type": "object"}, "outputSchema": SCHEMA}]
            }
        elif request["method"] == "tools/call":
            result = {"content": [{"type": "text", "text": json.dumps({"units": 4})}]}
        else:
            continue
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)


async def main():
    from mcp import ClientSession, StdioServerParameters, stdio_client

    params = StdioServerParameters(command=sys.executable, args=[__file__, "serve"])
    async with stdio_client(params) as streams, ClientSession(*streams) as session:
        await session.initialize()
        print((await session.call_tool("in_stock", {"sku": "A-1"})).content[0].text)


if sys.argv[1:] == ["serve"]:
    serve()
else:
    asyncio.run(main())
