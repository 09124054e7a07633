"""The stdio transport: lines in, plans out.

Only this module writes to the real stdout; a stray `print` in a handler lands on stderr. Writes
block, so a client that stops reading stops the server and memory stays flat.
"""

import asyncio
import os
import signal
import sys
import threading
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any

from mcp_spar.base import system
from mcp_spar.base.errors import WorkError
from mcp_spar.faults.plan import (
    Act,
    Close,
    Exit,
    Linger,
    Plan,
    Reset,
    Send,
    Stderr,
    Wait,
    Write,
)
from mcp_spar.protocol import jsonrpc
from mcp_spar.protocol.framing import LineSplitter
from mcp_spar.protocol.jsonrpc import RpcError
from mcp_spar.server import pipeline
from mcp_spar.server.core import SparServer
from mcp_spar.server.effects import act_or_report
from mcp_spar.server.exchange import Exchange, Session, settled
from mcp_spar.server.log import write_all
from mcp_spar.server.pending_actions import PendingActions
from mcp_spar.server.stdio_start import start_plan
from mcp_spar.server.tracing import trace_bytes

_READ_BYTES = 64 * 1024  # From 128 KiB, glibc maps and unmaps memory for every read.
_SECONDS_TO_FINISH = 2.0


def claim_stdout() -> int:
    """Moves the real stdout to a descriptor of our own, before any user's code can print."""
    if sys.__stdout__ is None:
        raise WorkError(
            "stdout is closed, so a stdio server could not reply. Open it, or add --http."
        )
    sys.stdout.flush()
    descriptor = os.dup(1)
    system.make_binary(descriptor)
    os.dup2(2, 1)
    return descriptor


class StdioTransport:
    def __init__(self, server: SparServer, stdout: int) -> None:
        self._server = server
        self._stdout: int | None = stdout
        self._lines = LineSplitter()
        self._tasks: dict[asyncio.Future[None], Exchange] = {}
        self._ended = asyncio.Event()
        # While one plan is part-way through a line, other writers wait here.
        self._line_turn = asyncio.Lock()
        self._held: list[bytes] = []
        self._actions = PendingActions(server)
        self._seconds_to_linger = 0.0
        self.session = Session(self._send)

    async def serve(self) -> None:
        """Returns when stdin has closed and the replies that are owed have gone out."""
        self._server.trace.event("start", transport="stdio")
        for step in start_plan(self._server, self._stdout):
            await self._take_step(None, step)
        self._start_reading()
        await self._ended.wait()
        self._server.trace.event("stdin-closed")
        owed = [
            task
            for task, exchange in self._tasks.items()
            if exchange.seen.method != "subscriptions/listen"
        ]
        if owed:
            await asyncio.wait(owed, timeout=_SECONDS_TO_FINISH)
        if self._seconds_to_linger:
            self._server.trace.event("lingering")
            await asyncio.sleep(self._seconds_to_linger)

    def pass_on(self, line: bytes) -> None:
        """Writes a line that is no message, as an upstream server printed it."""
        trace_bytes(self._server.trace, "out", line)
        self._write_line(line)

    def _start_reading(self) -> None:
        loop = asyncio.get_running_loop()

        def read() -> bytes:
            try:
                return os.read(0, _READ_BYTES)
            except OSError:
                return b""

        def on_readable() -> None:
            if not (data := read()):
                loop.remove_reader(0)
            self._take(data)

        async def take(data: bytes) -> None:
            await self._actions.catch_up()
            self._take(data)

        def read_in_thread() -> None:
            data = b"\n"
            while data:
                data = read()
                asyncio.run_coroutine_threadsafe(take(data), loop).result()

        # A thread is needed when pending actions must be awaited between reads, and for input
        # that cannot be polled: a file, or on Windows a pipe.
        if not self._server.state.is_shared:
            with suppress(OSError, NotImplementedError):
                return loop.add_reader(0, on_readable)
        system.make_binary(0)
        threading.Thread(target=read_in_thread, daemon=True).start()

    def _take(self, data: bytes) -> None:
        for line in self._lines.feed(data) if data else self._lines.finish():
            if line is None or line.strip():
                self._receive(line)
        if not data:
            self._ended.set()

    def _receive(self, line: bytes | None) -> None:
        server = self._server
        exchange = Exchange(server.next_exchange(), None, self._send, self.session)
        if server.trace.enabled:
            exchange.send = lambda message: self._send(message, exchange.number)
        try:
            if line is None:
                raise jsonrpc.too_large()
            value = jsonrpc.decode(line.removeprefix(b"\xef\xbb\xbf"))
        except RpcError as error:
            trace_bytes(server.trace, "in", line or b"", exchange=exchange.number)
            return self._send(error.response(None), exchange.number)
        if server.trace.enabled:
            server.trace.message("in", value, exchange=exchange.number)
        plan = pipeline.answer(server, server.backend, exchange, value)
        if type(plan) is list and len(plan) == 1 and type(step := plan[0]) is Send:
            self._send(step.message, exchange.number)
        elif plan:
            task = exchange.run(self._play(exchange, settled(plan)))
            self._tasks[task] = exchange
            task.add_done_callback(self._tasks.pop)

    async def _play(self, exchange: Exchange, planning: Awaitable[Plan]) -> None:
        plan = await planning
        writes = [index for index, step in enumerate(plan) if isinstance(step, Write)]
        for index, step in enumerate(plan):
            match step:
                case Send(message):
                    self._send(message, exchange.number)
                case Write(data) if index == writes[-1] or data.endswith(b"\n"):
                    await self._write_whole(exchange, [step])
                case Write():
                    # Shielded: a cancellation must not leave half a line for the next reply.
                    await asyncio.shield(self._write_whole(exchange, plan[index:]))
                    return
                case _:
                    await self._take_step(exchange.number, step)

    async def _write_whole(self, exchange: Exchange, steps: Plan) -> None:
        async with self._line_turn:
            for step in steps:
                await self._take_step(exchange.number, step)
            held, self._held = self._held, []
            self._write(b"".join(held))

    async def _take_step(self, number: int | None, step: object) -> None:
        trace = self._server.trace
        match step:
            case Write(data, message):
                trace_bytes(trace, "out", data, message, exchange=number)
                self._write(data)
            case Wait(seconds):
                await asyncio.sleep(seconds)
            case Stderr(data):
                trace.event("stderr", exchange=number, bytes=len(data))
                write_all(2, data)
            case Act(action, settings):
                await act_or_report(self._server, action, settings)
            case Linger(seconds, ignore_sigterm):
                self._seconds_to_linger = seconds
                if ignore_sigterm:
                    signal.signal(signal.SIGTERM, lambda *_: trace.event("sigterm-ignored"))
            case Close() | Reset() if self._stdout is not None:
                trace.event("close", exchange=number)
                os.close(self._stdout)
                self._stdout = None
            case Exit(code):
                trace.event("exit", exchange=number, code=code)
                os._exit(code)

    def _send(self, message: Any, number: int | None = None) -> None:
        if self._server.trace.enabled:
            self._server.trace.message("out", message, exchange=number)
        self._write_line(jsonrpc.encode(message) + b"\n")

    def _write_line(self, line: bytes) -> None:
        if self._line_turn.locked():
            self._held.append(line)
        else:
            self._write(line)

    def _write(self, data: bytes) -> None:
        if self._stdout is None:
            return
        try:
            write_all(self._stdout, data)
        except OSError:
            self._stdout = None
            self._ended.set()  # Nobody is listening any more.
