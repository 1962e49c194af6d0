# /// script
# requires-python = "==3.12.*"
# dependencies = ["mcp==1.28.1", "anyio==4.14.2", "httpx==0.28.1", "starlette==1.3.1", "uvicorn==0.51.0"]
#
# [tool.uv]
# exclude-newer = "2026-07-20T00:00:00Z"
# ///
from mcp.server.fastmcp import FastMCP
from starlette.testclient import TestClient


def create_app():
    orders = FastMCP("orders", stateless_http=True, json_response=True, log_level="ERROR")

    @orders.tool()
    def order_status(order_id: str) -> str:
        return f"{order_id}: shipped"

    return orders.streamable_http_app()


app = create_app()


def rpc(method, params):
    with TestClient(app, base_url="http://127.0.0.1:8000") as client:
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return client.post(
            "/mcp", json=body, headers={"Accept": "application/json, text/event-stream"}
        ).json()["result"]


print([tool["name"] for tool in rpc("tools/list", {})["tools"]])
print(rpc("tools/call", {"name": "order_status", "arguments": {"order_id": "A-17"}})["content"])
