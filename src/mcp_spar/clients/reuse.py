"""Keeps a Node process for the next cell, since Node cannot fork."""

from collections.abc import Mapping
from pathlib import Path

from mcp_spar.clients.answer import Ending
from mcp_spar.clients.lines import LineDriver
from mcp_spar.process.activity import wait_patiently
from mcp_spar.process.child import Child
from mcp_spar.protocol.jsonrpc import Json, encode


class IdleProcesses:
    """Those that have finished a cell, and left nothing running."""

    def __init__(self) -> None:
        self._children: list[Child] = []

    def add(self, child: Child) -> None:
        self._children.append(child)

    async def take(self) -> Child | None:
        while self._children:
            if (child := self._children.pop()).is_running:
                child.stderr.clear()
                return child
            await child.stop()
        return None

    async def close(self) -> None:
        while self._children:
            await self._children.pop().stop(grace=1)


class ReusingDriver(LineDriver):
    """Drives `node_cells.mjs`, and adds the process to `idle` if it can take another cell."""

    def __init__(self, child: Child, env: Mapping[str, str], cwd: Path, idle: IdleProcesses):
        super().__init__(child)
        self._idle = idle
        self._is_reusable = False
        self._write({"op": "begin-cell", "env": dict(env), "cwd": str(cwd)})

    async def finish(self, grace: float) -> Ending:
        child = self._child
        if not grace or self._crashed or self._is_waiting:
            return await super().finish(grace)
        child.note_descendants()
        self._write({"op": "end-cell"})
        has_closed = await wait_patiently(
            lambda: self._is_reusable or not child.is_running, grace, lambda: self.pids
        )
        if not self._is_reusable or child.has_descendants or not self._lines.empty():
            return await super().finish(grace if has_closed else 0)
        self._idle.add(child)
        return Ending(exit_code=0, stderr=child.stderr.text + self._chatter.text)

    def _write(self, op: Json) -> None:
        if not self._child.stdin.is_closing():
            self._child.stdin.write(encode(op) + b"\n")

    async def _read(self) -> None:
        async for line in self._output:
            if line["outcome"] == "reusable":
                self._is_reusable = True
                return
            await self._lines.put(line)
        await self._lines.put(None)
