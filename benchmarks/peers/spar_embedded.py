"""Times starting and stopping `mcp_spar.serve()`."""

import asyncio
import threading
from contextlib import contextmanager

from cycle import time_cycles

import mcp_spar

arrived = threading.Event()


@contextmanager
def embedded():
    tools = mcp_spar.Toolset("echo")

    @tools.tool
    async def echo(message: str) -> str:
        arrived.set()
        await asyncio.sleep(600)
        return message

    with mcp_spar.serve(toolsets=[tools]) as server:
        yield server.url


time_cycles(embedded, arrived)
