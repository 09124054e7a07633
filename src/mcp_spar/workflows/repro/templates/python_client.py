"""Takes the SDK through the steps: python client.py [URL]. With no URL it starts server.py."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import mcp

# Each is the name of a method of the client and its arguments, or "wait" and a number of seconds.
STEPS: list[tuple[Any, ...]] = []


@asynccontextmanager
async def connected() -> AsyncIterator[Any]:
    server = str(Path(__file__).with_name("server.py"))
    url = sys.argv[1] if sys.argv[1:] else None
    target = url or mcp.StdioServerParameters(command=sys.executable, args=[server])
    if hasattr(mcp, "Client"):
        async with mcp.Client(target) as client:
            yield client
        return
    from mcp.client import stdio, streamable_http

    transport = streamable_http.streamablehttp_client if url else stdio.stdio_client
    async with transport(target) as (read, write, *_), mcp.ClientSession(read, write) as session:
        await session.initialize()
        yield session


async def main() -> None:
    async with connected() as client:
        for name, *arguments in STEPS:
            action = asyncio.sleep if name == "wait" else getattr(client, name)
            try:
                print(name, "->", await action(*arguments), flush=True)
            except Exception as error:
                print(name, "raised", repr(error), flush=True)


if __name__ == "__main__":
    asyncio.run(main())
