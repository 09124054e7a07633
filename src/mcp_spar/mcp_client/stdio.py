"""The stdio transport: a child process, and one message a line."""

import asyncio
import shutil
from collections.abc import Sequence

from mcp_spar.base import system
from mcp_spar.base.errors import WorkError
from mcp_spar.mcp_client.evidence import KEPT_CHARACTERS, ConnectionLog
from mcp_spar.mcp_client.failures import Exited, LaunchFailed
from mcp_spar.mcp_client.link import Headers, Link, too_large
from mcp_spar.mcp_client.peer import Answer
from mcp_spar.process.child import Child
from mcp_spar.process.cleanup import shared_cleanup
from mcp_spar.protocol.framing import LineSplitter
from mcp_spar.protocol.target import StdioTarget

EXIT_GRACE_SECONDS = 2.0
_WATCH_SECONDS = 0.1
_LAST_OUTPUT_SECONDS = 0.5


class StdioLink(Link):
    name = "stdio"
    exit_grace = EXIT_GRACE_SECONDS

    def __init__(self, target: StdioTarget, evidence: ConnectionLog) -> None:
        super().__init__(evidence)
        self._target = target
        self._child: Child | None = None
        self._reading: asyncio.Task[None] | None = None
        self._unfinished = b""
        self._is_ending = False

    async def open(self) -> None:
        self._child = await self._start_child()
        self._child.keep()
        self._reading = asyncio.create_task(self._read(self._child))
        self._spawn(self._watch(self._child, self._reading))

    async def _start_child(self) -> Child:
        program, *arguments = self._target.command
        env = self._target.environment() | shared_cleanup().mark()
        if system.WINDOWS:  # There `npx` is `npx.cmd`, which only a search finds.
            program = shutil.which(program, path=env.get("PATH")) or program
        try:
            return await Child.start([program, *arguments], env, self._target.cwd)
        except WorkError as error:
            raise LaunchFailed(program, error.__cause__ or error) from None

    async def _transmit(self, data: bytes, headers: Headers, answer: Answer | None) -> None:
        assert self._child is not None
        try:
            self._child.stdin.write(data + b"\n")
            await self._child.stdin.drain()
        except OSError:
            await self._child.wait(EXIT_GRACE_SECONDS)
            await asyncio.sleep(_WATCH_SECONDS)  # Its last output may still be in the pipe.
            raise Exited(self._child.exit_code) from None

    async def _watch(self, child: Child, reading: "asyncio.Task[None]") -> None:
        """Waits for the exit as well as for the end of stdout, which a grandchild may hold open."""
        while child.is_running and not reading.done():
            await asyncio.wait([reading], timeout=_WATCH_SECONDS)
        await asyncio.wait([reading], timeout=_LAST_OUTPUT_SECONDS)
        await child.wait(EXIT_GRACE_SECONDS)
        self._break(Exited(child.exit_code))

    async def _read(self, child: Child) -> None:
        lines = LineSplitter()
        while data := await child.stdout.read(65536):
            _, newline, rest = data.rpartition(b"\n")
            self._unfinished = (rest if newline else self._unfinished + rest)[:KEPT_CHARACTERS]
            self._take(lines.feed(data))
            await asyncio.sleep(0)  # A flood must not keep timeouts from firing.
        if not self._is_ending:
            self._unfinished = b""
            self._take(lines.finish())

    def _take(self, lines: Sequence[bytes | None]) -> None:
        for line in lines:
            if line is None:
                self._note_oversized()
            elif line.strip():
                self._receive(line)

    def _note_oversized(self) -> None:
        self.fail_waiting(too_large())

    async def _release(self, gently: bool) -> None:
        """Reads stdout to its end, since what a program prints as it leaves is evidence too."""
        child, reading = self._child, self._reading
        if child is None or reading is None or self._is_ending:
            return
        self._is_ending, left = True, False
        self._break(Exited(child.exit_code))
        try:
            child.note_descendants()
            child.stdin.close()
            left = await child.wait(self.exit_grace if gently else 0)
            child.kill()
            await asyncio.wait([reading], timeout=_LAST_OUTPUT_SECONDS)
        finally:
            reading.cancel()
            await child.stop()
        self.evidence.stderr = child.stderr.text
        self.evidence.unfinished_line = self._unfinished.decode(errors="replace")
        self.evidence.exit_code = child.exit_code if left else None
