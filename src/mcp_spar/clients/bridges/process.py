"""One running bridge: how the front reaches it, and how it is asked to leave."""

import asyncio
import random
import socket
from collections.abc import Mapping
from contextlib import suppress

import psutil

from mcp_spar.base.errors import WorkError
from mcp_spar.clients.answer import Ending
from mcp_spar.mcp_client.evidence import ConnectionLog
from mcp_spar.mcp_client.link import Link
from mcp_spar.mcp_client.stdio import StdioLink
from mcp_spar.process.activity import wait_patiently
from mcp_spar.process.child import Child, is_alive, kill_all
from mcp_spar.protocol.target import HttpTarget, StdioTarget

HOST = "127.0.0.1"
# No system hands these out by itself, so nobody takes one while the bridge is starting.
_PORTS = range(20_000, 32_000)
_PORT_TRIES = 100
_POLL_SECONDS = 0.05
_SECONDS_AFTER_SIGTERM = 2.0
_PROMISED: set[int] = set()


def free_port() -> int:
    for port in random.sample(_PORTS, _PORT_TRIES):
        with socket.socket() as trial, suppress(OSError):
            trial.bind((HOST, port))
            if port not in _PROMISED:
                _PROMISED.add(port)
                return port
    raise WorkError(f"No port from {_PORTS.start} to {_PORTS.stop} is free for the bridge.")


class _PipeLink(StdioLink):
    def __init__(self, child: Child, evidence: ConnectionLog) -> None:
        super().__init__(StdioTarget(()), evidence)
        self._running = child

    async def _start_child(self) -> Child:
        return self._running


class BridgeProcess:
    """With a `port` the bridge speaks HTTP to the front, and otherwise stdio.

    One that `is_a_pipe` has stdio on both sides, so it may pass the server's end on as its own.
    """

    def __init__(
        self, child: Child, port: int | None, headers: Mapping[str, str], *, starts_server: bool
    ) -> None:
        child.keep()
        self.child, self.port, self._headers = child, port, headers
        self.is_a_pipe = starts_server and port is None
        self._logging = asyncio.create_task(child.stderr.drain(child.stdout)) if port else None

    async def new_link(self, evidence: ConnectionLog) -> Link:
        from mcp_spar.mcp_client.streamable import StreamableLink

        if self.port is None:
            link: Link = _PipeLink(self.child, evidence)
        else:
            target = HttpTarget(f"http://{HOST}:{self.port}/mcp", self._headers)
            link = StreamableLink(target, evidence)
        await link.open()
        return link

    async def until_listening(self) -> None:
        while self.port is not None:
            with suppress(OSError):
                _, writer = await asyncio.open_connection(HOST, self.port)
                return writer.close()
            await asyncio.sleep(_POLL_SECONDS)

    async def until_ended(self) -> None:
        while self.child.is_running:
            await asyncio.sleep(_POLL_SECONDS)

    def family(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            own = psutil.Process(self.child.pid)
            return [own, *own.children(recursive=True)]
        return []

    async def end(self, grace: float) -> Ending:
        """An HTTP bridge gets SIGTERM, and a stdio one the end of its input."""
        child = self.child
        child.note_descendants()
        if child.is_running and self.port is not None:
            _terminate(self._listeners())
        elif child.is_running and self.is_a_pipe:
            await self._outwait_server(grace)
        left = await child.stop(grace)
        return Ending(
            exit_code=child.exit_code if left else None,
            stopped=not left,
            orphans=child.orphans,
            stderr=child.stderr.text,
        )

    def kill(self) -> None:
        self.child.kill()
        _PROMISED.discard(self.port or 0)
        if self._logging is not None:
            self._logging.cancel()

    async def _outwait_server(self, grace: float) -> None:
        """A pipe may stay for as long as its server does, and is then ended as a server is."""
        own, pids = self.family()[:1], [self.child.pid]
        self.child.stdin.close()
        for seconds, end in ((grace, _terminate), (min(grace, _SECONDS_AFTER_SIGTERM), kill_all)):
            if not await wait_patiently(lambda: not any(map(is_alive, own)), seconds, lambda: pids):
                end(own)

    def _listeners(self) -> list[psutil.Process]:
        """A launcher, such as a shell, may not pass a signal on to the bridge."""
        family = self.family()
        for process in family:
            with suppress(psutil.Error):
                sockets = process.net_connections("tcp")
                if any(s.status == psutil.CONN_LISTEN and s.laddr[1] == self.port for s in sockets):
                    return [process]
        return family[:1]


def _terminate(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.terminate()
