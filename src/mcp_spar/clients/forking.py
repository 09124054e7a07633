"""Forks each cell's Python adapter from one process that has imported the SDK already.

The import is nine tenths of a cold start. The parent never connects to anything, so each fork
starts as clean as a new process would. Unless `system.CAN_FORK`, each adapter is spawned instead.
"""

import asyncio
import os
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path

from mcp_spar.base import limits, system
from mcp_spar.clients.base import ClientUnusable
from mcp_spar.process.child import Child
from mcp_spar.protocol.jsonrpc import encode


class Forker:
    def __init__(self, command: Sequence[str], env: Mapping[str, str], folder: Path) -> None:
        self._command = [*command, "--fork-server"]
        self._env = env
        self._folder = folder
        self._parent: Child | None = None
        self._channel: socket.socket
        self._turn = asyncio.Lock()

    async def fork(self, env: Mapping[str, str], cwd: Path) -> Child:
        async with self._turn:
            parent = await self._running_parent()
            stdin, stdout, stderr = os.pipe(), os.pipe(), os.pipe()
            theirs = [stdin[0], stdout[1], stderr[1]]
            request = encode({"env": dict(env), "cwd": str(cwd)})
            system.send_descriptors(self._channel, request, theirs)
            for descriptor in theirs:
                os.close(descriptor)
            pid = await self._line_from(parent)
        pipes = await _writer(stdin[1]), await _reader(stdout[0]), await _reader(stderr[0])
        return Child(int(pid), *pipes)

    async def close(self) -> None:
        if self._parent is not None:
            await self._parent.stop()
            self._channel.close()

    async def _running_parent(self) -> Child:
        if self._parent is None or not self._parent.is_running:
            self._channel, theirs = system.descriptor_channel()
            with theirs:
                command = [*self._command, str(theirs.fileno())]
                self._parent = await Child.start(
                    command, self._env, self._folder, [theirs.fileno()]
                )
            await self._line_from(self._parent)
        return self._parent

    async def _line_from(self, parent: Child) -> bytes:
        if line := await parent.stdout.readline():
            return line
        await parent.stop(grace=1)
        raise ClientUnusable(f"The SDK could not be loaded: {parent.stderr.text.strip()[-500:]}")


async def _reader(descriptor: int) -> asyncio.StreamReader:
    reader = asyncio.StreamReader(limit=4 * limits.MESSAGE_BYTES)
    protocol = asyncio.StreamReaderProtocol(reader)
    await asyncio.get_running_loop().connect_read_pipe(
        lambda: protocol, os.fdopen(descriptor, "rb")
    )
    return reader


async def _writer(descriptor: int) -> asyncio.StreamWriter:
    loop = asyncio.get_running_loop()
    protocol = asyncio.StreamReaderProtocol(asyncio.StreamReader())
    transport, _ = await loop.connect_write_pipe(lambda: protocol, os.fdopen(descriptor, "wb"))
    return asyncio.StreamWriter(transport, protocol, None, loop)
