# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "anyio==4.11.0",
#     "httpx==0.28.1",
#     "mcp==1.21.0",
#     "starlette==0.50.0",
#     "uvicorn==0.38.0",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///


from mcp.server.fastmcp import FastMCP
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

tools = FastMCP("shop", log_level="ERROR", stateless_http=True, json_response=True)


@tools.tool()
def stock(item: str) -> int:
    return 4


app = Starlette(routes=[Mount("/", tools.streamable_http_app())])
with TestClient(app) as client:
    response = client.post(
        "/mcp",
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"},
        headers={"Accept": "application/json, text/event-stream"},
    )
print(response.json())
