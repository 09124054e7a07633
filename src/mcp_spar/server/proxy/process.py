"""One upstream process, as lines in and lines out."""

import asyncio
import os
import shutil
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property

from mcp_spar.base import limits
from mcp_spar.base.errors import InputError, SparError
from mcp_spar.base.redaction import Redactor
from mcp_spar.base.text import last_words
from mcp_spar.process.child import Child
from mcp_spar.process.cleanup import shared_cleanup
from mcp_spar.protocol.framing import LineSplitter
from mcp_spar.server.proxy.upstream import Upstream

_SECONDS_TO_LEAVE = 1.0
_UNREAD_BYTES = 2 * limits.MESSAGE_BYTES
_STDERR_CHARACTERS = 600


def find_program(upstream: Upstream) -> str:
    environment, folder = upstream.surroundings()
    name = upstream.words[0]
    place = os.path.join(folder or "", name) if os.path.dirname(name) else name
    if found := shutil.which(place, path=environment.get("PATH")):
        return found
    problem = "it is not executable" if os.path.isfile(place) else "there is no such program"
    is_line = " " in name and not os.path.isfile(place)
    advice = "Give the program and each argument apart." if is_line else "Check the command."
    raise InputError(f"Cannot start the upstream server {name}: {problem}. {advice}")


class UpstreamProcess:
    """Starts at once. If the process fails before `close`, `on_end` gets the reason."""

    def __init__(
        self,
        upstream: Upstream,
        on_line: Callable[[bytes | None], Awaitable[None]],
        on_end: Callable[[str], None],
    ) -> None:
        self._upstream = upstream
        self._on_line = on_line
        self._on_end = on_end
        self._child: Child | None = None
        self._early = bytearray()
        self._closing = asyncio.Event()
        self.finished = asyncio.create_task(self._run())

    def send(self, line: bytes) -> bool:
        """False if the process has left too much unread to be sent more."""
        child = self._child
        unread = child.stdin.transport.get_write_buffer_size() if child else len(self._early)
        if unread > _UNREAD_BYTES:
            return False
        if child is None:
            self._early += line
        elif not child.stdin.is_closing():
            child.stdin.write(line)
        return True

    def close(self) -> None:
        self._closing.set()

    async def _run(self) -> None:
        try:
            environment, folder = self._upstream.surroundings()
            command = [find_program(self._upstream), *self._upstream.words[1:]]
            environment = {**environment, **(self._upstream.mark or shared_cleanup().mark())}
            on_stderr = None if self._upstream.is_quiet else self._pass_on_stderr
            self._child = child = await Child.start(
                command, environment, folder, on_stderr=on_stderr
            )
        except SparError as error:
            return self._on_end(str(error))
        child.keep()
        child.stdin.write(self._early)
        self._early = bytearray()
        reading = asyncio.create_task(self._read(child))
        closing = asyncio.create_task(self._closing.wait())
        try:
            # Polled, because a process that it started can hold its stdout open after it has gone.
            while child.is_running and not (reading.done() or closing.done()):
                await asyncio.wait([reading, closing], timeout=0.25, return_when="FIRST_COMPLETED")
            if not closing.done():
                await asyncio.wait([reading], timeout=0.25)
                await child.wait(0.5)
                ending = self._how_it_ended(child, reading)
                self._on_end(f"the upstream server {self._upstream.label} {ending}")
            await child.stop(_SECONDS_TO_LEAVE)
        finally:
            child.kill()
            reading.cancel()
            closing.cancel()

    @cached_property
    def _redactor(self) -> Redactor:
        return self._upstream.add_secrets(Redactor())

    async def _pass_on_stderr(self, lines: bytes) -> None:
        text = lines.decode(errors="replace")
        shown = self._redactor.learn(text).text(text)
        with suppress(OSError):  # In a thread, since a client may leave our stderr unread.
            await asyncio.to_thread(print, shown, end="", file=sys.stderr, flush=True)

    async def _read(self, child: Child) -> bool:
        """Returns False if a line was over the limit."""
        splitter, data = LineSplitter(), b"\n"
        while data:
            data = await child.stdout.read(256 * 1024)
            for line in splitter.feed(data) if data else splitter.finish():
                if line is None:
                    return False
                await self._on_line(line)
        await self._on_line(None)
        return True

    def _how_it_ended(self, child: Child, reading: "asyncio.Task[bool]") -> str:
        if reading.done() and not reading.result():
            return f"wrote a line of over {limits.MESSAGE_BYTES // 2**20} MiB, which is the limit."
        if (code := child.exit_code) is None:
            ending = "closed its stdout"
        else:
            ending = f"exited with status {code}" if code >= 0 else f"was ended by signal {-code}"
        if words := last_words(child.stderr.text, _STDERR_CHARACTERS):
            return f"{ending}. Its stderr ended with: {words}"
        return f"{ending}. Run the command by itself to see why."
