"""The server side of one cell: a port in this process, or a command for the client to launch."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path

import msgspec
import psutil
from msgspec.structs import replace

from mcp_spar.base.errors import WorkError
from mcp_spar.base.text import excerpt
from mcp_spar.process.child import kill_all, running_with
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.server.launch import Launch
from mcp_spar.server.pending_actions import queue_action
from mcp_spar.server.state import State
from mcp_spar.trace.entries import UpstreamNoise, typed
from mcp_spar.trace.exchange import TracedExchange
from mcp_spar.trace.reader import TraceFollower
from mcp_spar.trace.traffic import Traffic
from mcp_spar.trace.writer import Trace

_SECONDS_TO_LEAVE = 3.0
_BLOCK_BYTES = 4096


class CellServer(msgspec.Struct, frozen=True):
    """`target` tells a client how to connect, and `entries` gives the trace so far.

    `leftovers` counts the server processes that outlive the client.
    """

    target: Json
    entries: Callable[[], list[Json]]
    act: Callable[..., Awaitable[None]]
    leftovers: Callable[[], Awaitable[int]]


@asynccontextmanager
async def over_http(launch: Launch, folder: Path, port: int = 0) -> AsyncIterator[CellServer]:
    from mcp_spar.server.http.listener import Address

    entries: list[Json] = []
    trace = Trace(redacted=False)
    trace.listen(entries.append)

    async def leftovers() -> int:
        return 0

    if (oauth := launch.scenario.oauth) is not None:  # Nobody is there to click.
        scenario = replace(launch.scenario, oauth=replace(oauth, auto_approve=True))
        launch = replace(launch, scenario=scenario)
    async with launch.listening(trace, Address(port=port)) as listener:
        yield CellServer({"url": listener.url}, lambda: entries, listener.server.act, leftovers)
    _check_upstream(launch, entries)


@asynccontextmanager
async def over_stdio(launch: Launch, folder: Path) -> AsyncIterator[CellServer]:
    scenario, trace, state = (folder / n for n in ("scenario.json", "trace.ndjson", "state.json"))
    scenario.write_bytes(launch.scenario_file())
    follower = TraceFollower(trace)

    def servers() -> list[psutil.Process]:
        # A client may start its server in a session of its own, out of reach of its group.
        return running_with((typed(entry).pid for entry in follower.refresh()), str(trace))

    async def act(action: str, /, **settings: object) -> None:
        queue_action(State(state), action, **settings)

    async def leftovers() -> int:
        for _ in range(int(_SECONDS_TO_LEAVE / 0.02)):
            if not servers():
                break
            await asyncio.sleep(0.02)
        return len(servers())

    target = {"command": launch.command(scenario, trace, state, redacted=False), "env": {}}
    try:
        yield CellServer(target, follower.refresh, act, leftovers)
    finally:
        kill_all(servers())
    entries = follower.refresh()
    _check_room(trace)
    _check_upstream(launch, entries)


def _check_room(trace: Path) -> None:
    """A server that cannot write its trace goes on serving, and half a trace must not be judged."""
    try:
        with trace.open("ab") as file:
            file.write(b"\n" * _BLOCK_BYTES)
    except OSError as error:
        raise WorkError(
            f"The server's trace may be cut short: {error.strerror}. Free some space in "
            f"{trace.parent.parent}, or set TMPDIR."
        ) from None


def _check_upstream(launch: Launch, entries: list[Json]) -> None:
    """A client is not graded on a cell in which the real server let us down."""
    if launch.upstream is None:
        return
    traffic = Traffic(entries)
    if failure := traffic.upstream_failure():
        raise WorkError(failure.reason[0].upper() + failure.reason[1:])
    window = launch.upstream.window
    for exchange in traffic.exchanges:
        if line := _unreadable_reply(traffic, exchange):
            raise WorkError(
                f"The upstream server's reply to {exchange.method} cannot be read: "
                f"{excerpt(line)!r}. Make it one JSON-RPC response."
            )
        if window is not None and _seconds_left_waiting(exchange) >= window:
            noise = traffic.of_kind(UpstreamNoise, exchange.position)[-1:]
            advice = f"It printed {noise[0].text!r}, which is no message." if noise else None
            raise WorkError(
                f"The upstream server did not answer {exchange.method} in {window:g} s. "
                + (advice or "If it is only slow, raise --timeout.")
            )


def _unreadable_reply(traffic: Traffic, exchange: TracedExchange) -> str | None:
    """What the upstream wrote in place of a response that it still owes, if it looks like one."""
    if not _seconds_left_waiting(exchange) or exchange.response or exchange.failure:
        return None
    lines = [noise.text for noise in traffic.of_kind(UpstreamNoise, exchange.position)]
    lines += [part for part in exchange.sent if isinstance(part, str)]
    return next((line for line in lines if "{" in line and "id" in line), None)


def _seconds_left_waiting(exchange: TracedExchange) -> float:
    """How long a request waited on the upstream, with no fault and no question to explain it."""
    asked_back = any("method" in message and "id" in message for message in exchange.messages)
    stays_open = exchange.method == "subscriptions/listen"
    if not exchange.is_request or exchange.fault or asked_back or stays_open:
        return 0.0
    if exchange.method == "server/discover" and not exchange.response:
        return 0.0  # A legacy server need not answer it, and the client must then move on.
    if exchange.response or exchange.failure or exchange.was_abandoned:
        return (
            max(entry.ts for entry in (exchange, *exchange.replies, *exchange.events)) - exchange.ts
        )
    return time.time() - exchange.ts


def serving(
    transport: str, launch: Launch, folder: Path, port: int = 0
) -> AbstractAsyncContextManager[CellServer]:
    return over_http(launch, folder, port) if transport == "http" else over_stdio(launch, folder)
