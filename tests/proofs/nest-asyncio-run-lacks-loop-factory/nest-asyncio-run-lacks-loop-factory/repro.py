# /// script
# requires-python = "==3.12.*"
# dependencies = ["nest-asyncio==1.6.0", "starlette==0.48.0", "uvicorn==0.36.0"]
#
# [tool.uv]
# exclude-newer = "2025-09-25T00:00:00Z"
# ///
import asyncio
import socket
from contextlib import asynccontextmanager

import nest_asyncio

nest_asyncio.apply()

import uvicorn  # noqa: E402
from starlette.applications import Starlette  # noqa: E402


async def load_tools():
    await asyncio.sleep(0)
    return ["search", "calculator"]


@asynccontextmanager
async def lifespan(app):
    app.state.tools = asyncio.run(load_tools())
    print("ready with", app.state.tools)
    server.should_exit = True  # smoke run
    yield


server = uvicorn.Server(uvicorn.Config(Starlette(lifespan=lifespan), log_level="warning"))
server.run([socket.create_server(("127.0.0.1", 0))])
