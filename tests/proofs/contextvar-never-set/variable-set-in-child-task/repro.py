# /// script
# requires-python = "==3.12.*"
# dependencies = []
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///
import asyncio
from contextvars import ContextVar

account = ContextVar("account")


async def sign_in(name):
    account.set(name)


async def main():
    await asyncio.gather(sign_in("kim"), asyncio.sleep(0))
    assert account.get() == "kim"


asyncio.run(main())
