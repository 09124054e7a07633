"""Lets cells take turns at a port that a host will not let us choose.

The turn is a lock on a file in the cache, so it holds across versions of a host and across runs.
"""

import asyncio
import socket
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from mcp_spar.base import system
from mcp_spar.base.files import cache_folder
from mcp_spar.clients.base import ClientUnusable

_POLL_SECONDS = 0.1
_SECONDS_FOR_TURN = 600.0
# The host of another cell may still be listening there, outside its turn.
_SECONDS_FOR_PORT = 20.0


@asynccontextmanager
async def exclusive_port(port: int, waited: Callable[[float], None]) -> AsyncIterator[None]:
    """`waited` is given the seconds spent waiting, which do not count against the host."""

    async def wait(is_ready: Callable[[], bool], seconds: float) -> None:
        last = began = time.monotonic()
        while not is_ready():
            if last - began >= seconds:
                raise ClientUnusable(f"It signs in on port {port}, which is in use. Free the port.")
            await asyncio.sleep(_POLL_SECONDS)
            waited((now := time.monotonic()) - last)
            last = now

    cache_folder().mkdir(parents=True, exist_ok=True)
    with open(cache_folder() / f"port-{port}.lock", "wb") as lock:
        await wait(lambda: system.try_lock(lock.fileno()), _SECONDS_FOR_TURN)
        await wait(lambda: _is_free(port), _SECONDS_FOR_PORT)
        yield


def _is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True
