"""Writes `server.py`, and serves a cell from it so that the usual checks can judge the client."""

import asyncio
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path
from textwrap import fill
from typing import Any
from urllib.parse import urlsplit

from mcp_spar.base.errors import WorkError
from mcp_spar.base.redaction import Redactor
from mcp_spar.base.text import printable
from mcp_spar.process.child import Child, kill_all, running_with
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import at, json_in
from mcp_spar.runner.cell_server import CellServer
from mcp_spar.trace.entries import HeadWritten
from mcp_spar.trace.reader import TraceFollower
from mcp_spar.workflows.repro.literals import literal
from mcp_spar.workflows.repro.recording import (
    START,
    RecordedReply,
    ReplyStep,
    headers_played,
    table_of,
)

TEMPLATES = Path(__file__).with_name("templates")

# A bridge is given only the server's command, so the log cannot be named in its environment.
_WITH_LOG = (
    "import os, runpy, sys; os.environ['REQUEST_LOG'] = sys.argv[1]; del sys.argv[:2]; "
    "runpy.run_path(sys.argv[0], run_name='__main__')"
)
_SECONDS_TO_COME_BACK = 60


def server_source(replies: dict[str, list[RecordedReply]], summary: str, redactor: Redactor) -> str:
    def redacted(step: ReplyStep) -> ReplyStep:
        if step[0] == "write":
            return ("write", redactor.text(step[1].decode("latin-1")).encode("latin-1"))
        return (
            step[0],
            *(redactor.value(part) if step[0] != "head" else part for part in step[1:]),
        )

    table = {
        redactor.text(kind): [[*map(redacted, steps)] for steps in turns]
        for kind, turns in table_of(replies).items()
    }
    summary = fill(printable(summary).replace("\\", "/").replace('"""', "'''"), 96)
    source = (TEMPLATES / "server.py").read_text(encoding="utf-8").replace("SUMMARY", summary, 1)
    return source.replace("]]]] = {}", f"]]]] = {literal(table, lead=100)}", 1)


@asynccontextmanager
async def serving(
    script: Path,
    transport: str,
    replies: dict[str, list[RecordedReply]],
    trace: list[Json],
    folder: Path,
) -> AsyncIterator[CellServer]:
    """`trace` is the one that `replies` were read from."""
    log = folder / "requests.ndjson"
    command = [sys.executable, "-I", "-c", _WITH_LOG, str(log), str(script)]
    replay = _ReplayedTrace(TraceFollower(log), replies, trace)
    child, target = None, {"command": command, "env": {}}
    try:
        if transport == "http":
            child = await Child.start([*command, "0"])
            if not (url := (await child.stdout.readline()).decode().strip()):
                raise WorkError(f"server.py did not start: {child.stderr.text}")
            target = {"url": url}

        async def act(action: str, /, **settings: object) -> None:
            """server.py takes an action by itself, at its place among the replies."""
            if action in ("server-down", "server-up"):
                await _until_port(str(target["url"]), is_open=action == "server-up")
            replay.note_action(action)

        async def leftovers() -> int:
            return 0

        yield CellServer(target, replay.entries, act, leftovers)
    finally:
        kill_all(running_with({line["pid"] for line in replay.entries()}, str(script)))
        if child is not None:
            child.kill()
            await child.stop()


async def _until_port(url: str, *, is_open: bool) -> None:
    address = urlsplit(url)
    for _ in range(_SECONDS_TO_COME_BACK * 10):
        try:
            _, writer = await asyncio.open_connection(address.hostname, address.port)
            writer.close()
            if is_open:
                return
        except OSError:
            if not is_open:
                return
        await asyncio.sleep(0.1)


class _ReplayedTrace:
    """The requests and the replies that server.py logged.

    The recording adds only what no log of bytes can say: which fault struck, and how to read bytes
    that it bent. A message is in this trace only once server.py has written it.
    """

    def __init__(
        self, log: TraceFollower, replies: dict[str, list[RecordedReply]], trace: list[Json]
    ) -> None:
        self._log, self._replies, self._trace = log, replies, trace
        self._entries: list[Json] = []
        self._read = 0
        # By request: its stamp, and the recorded entries of its reply that are still to come.
        self._open: dict[tuple[int, int], tuple[Json, list[Json]]] = {}

    def entries(self) -> list[Json]:
        for line in self._log.refresh()[self._read :]:
            self._read += 1
            self._entries += self._written(line) if "wrote" in line else self._received(line)
        return self._entries

    def note_action(self, action: str) -> None:
        last = (self.entries() or [{"ts": 0.0, "pid": 0}])[-1]
        self._entries.append(
            {"ts": last["ts"], "pid": last["pid"], "event": "action", "action": action}
        )

    def _written(self, line: Json) -> Iterator[Json]:
        stamp, awaited = self._open[line["pid"], line["request"]]
        entry = (
            awaited.pop(0) if awaited else {**stamp, "direction": "out", "payload": line["wrote"]}
        )
        if not line["is_raw"]:
            entry["payload"] = json_in(line["wrote"].encode("latin-1"))
        yield {**entry, "ts": line["ts"]}
        yield from _until_a_message(awaited)

    def _received(self, line: Json) -> Iterator[Json]:
        stamp: Json = {"ts": line["ts"], "pid": line["pid"], "exchange": self._read}
        http = {"http": line["http"]} if line["http"] else {}
        if line["kind"] == START:
            yield {"ts": line["ts"], "pid": line["pid"], "event": "start", "transport": "stdio"}
        elif line["message"]:
            yield {**stamp, "direction": "in", "payload": line["message"], **http}
        else:
            yield {**stamp, "event": "http", **http}
        awaited = list(self._recorded(line))
        self._open[line["pid"], line["request"]] = stamp, awaited
        yield from _until_a_message(awaited)

    def _recorded(self, line: Json) -> Iterator[Json]:
        if not (turns := self._replies.get(line["kind"])):
            return
        reply = turns[min(line["turn"], len(turns) - 1)]
        began = reply.request.ts if reply.request else None
        for entry in (entry for entry in reply.entries if entry.event != "action"):
            copy = {**self._trace[entry.position], "pid": line["pid"]}
            copy["ts"] = line["ts"] + entry.ts - (began or entry.ts)
            copy |= {"exchange": self._read} if entry.exchange is not None else {}
            if isinstance(entry, HeadWritten):
                copy["headers"] = headers_played(entry, copy)
            if reply.request and at(line["message"], "id") is not None:
                copy = _with_id(copy, reply.request.id, line["message"]["id"])
            yield copy


def _until_a_message(awaited: list[Json]) -> Iterator[Json]:
    """A parked message goes out on a later request, so it waits for no write of this one."""
    is_parked = False
    while awaited and (is_parked or awaited[0].get("direction") != "out"):
        is_parked |= awaited[0].get("event") == "parked"
        yield awaited.pop(0)


def _with_id(entry: Json, old: Any, new: Any) -> Json:
    if at(entry, "payload", "id") != old or at(entry, "payload", "method"):
        return entry
    return {**entry, "payload": {**entry["payload"], "id": new}}
