"""A server as a child process."""

import asyncio
import os
import signal
from contextlib import suppress

from tests.reference_client.failure import Failure

SECONDS_TO_LEAVE = 0.3


class StdioTransport:
    command = child = None
    stderr = b""

    async def start_child(self):
        pipe = asyncio.subprocess.PIPE
        self.child = child = await asyncio.create_subprocess_exec(
            *self.command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
        self.children.append(child)
        self.background(self.read_child(child, self.background(self.drain_stderr(child))))

    async def drain_stderr(self, child):
        while data := await child.stderr.read(65536):
            self.stderr = (self.stderr + data)[-500:]

    async def read_child(self, child, draining):
        async for line in self.stdout_lines(chunks_of(child.stdout)):
            self.read_line(line)
        await asyncio.wait([draining], timeout=SECONDS_TO_LEAVE)
        await self.child_closed(child)

    async def stdout_lines(self, chunks):
        rest = b""
        async for chunk in chunks:
            *whole, rest = (rest + chunk).split(b"\n")
            for line in whole:
                yield line

    def read_line(self, line):
        """A line that is no message is skipped, unless it may be a reply that is garbled."""
        try:
            self.receive(self.parse(line))
        except Failure as failure:
            if b'"jsonrpc"' in line:
                self.fail_pending(failure)

    async def child_closed(self, child):
        self.is_open, self.child = False, None
        said = self.stderr.decode(errors="replace").strip()
        text = f"The server closed its output, with exit code {child.returncode}. {said}"
        self.fail_pending(Failure("exit", text))

    async def write(self, message):
        if self.child is None:
            raise Failure("exit", "The server has exited.")
        self.child.stdin.write(self.serialize(message) + b"\n")
        with suppress(ConnectionError):  # The end of its output tells the rest.
            await self.child.stdin.drain()

    async def end_child(self, child):
        child.stdin.close()
        for number in self.signals():
            with suppress(TimeoutError):
                await asyncio.wait_for(child.wait(), SECONDS_TO_LEAVE)
            with suppress(ProcessLookupError, PermissionError):
                self.send_signal(child, number)

    def signals(self):
        return signal.SIGTERM, signal.SIGKILL

    def send_signal(self, child, number):
        os.killpg(child.pid, number)


async def chunks_of(stream):
    while chunk := await stream.read(65536):
        yield chunk
