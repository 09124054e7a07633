"""The simulator that the ops toolset starts for itself when it is given no URL.

It is a child process, started on first use, that exits when its stdin closes. So it goes when the
server does, even if the server is killed.
"""

import asyncio
import sys
from contextlib import suppress

from mcp_spar.base.errors import WorkError
from mcp_spar.labs.ops.model import Failure
from mcp_spar.process.child import Child

_COMMAND = [sys.executable, "-m", "mcp_spar", "simulator", "--port", "0", "--until-stdin-closes"]
_SECONDS_TO_START = 60


class EmbeddedSimulator:
    def __init__(self) -> None:
        self._child: Child | None = None
        self._starting: asyncio.Task[str | None] | None = None

    @property
    def is_up(self) -> bool:
        has_started = self._starting is not None and self._starting.done()
        return has_started and self._child is not None and self._child.is_running

    async def url(self) -> str:
        """Starts it, unless it is running. One that has died is replaced."""
        if self._starting is None or (self._starting.done() and not self.is_up):
            self._starting = asyncio.create_task(self._start())
        # Shielded: other calls may be waiting for the start when this one is cancelled.
        if url := await asyncio.shield(self._starting):
            return url
        raise Failure("UPSTREAM_UNAVAILABLE", "The backend could not be started.")

    async def close(self) -> None:
        if self._starting is not None:
            self._starting.cancel()
            await asyncio.wait([self._starting])
        await self._stop()

    async def _start(self) -> str | None:
        await self._stop()
        with suppress(WorkError, TimeoutError):
            async with asyncio.timeout(_SECONDS_TO_START):
                self._child = await Child.start(_COMMAND)
                if (line := await self._child.stdout.readline()).startswith(b"http://"):
                    return line.decode().strip()
        await self._stop()
        return None

    async def _stop(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            await child.stop()
