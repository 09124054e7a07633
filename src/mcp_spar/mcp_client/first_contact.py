"""Asks a user's server what it offers, before any client is put in front of it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from typing import Any

import msgspec

from mcp_spar.base.errors import InputError
from mcp_spar.mcp_client import HttpTarget, Target, connect, failures
from mcp_spar.mcp_client.connection import Connection
from mcp_spar.mcp_client.evidence import Observer
from mcp_spar.process.activity import Stopwatch
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import objects_at, text_at

_OTHERS = ("resources", "resourceTemplates", "prompts")
# A server may leave a request unanswered if it has not declared that capability.
_SECONDS_FOR_A_GUESS = 2.0


class ServerFacts(msgspec.Struct, frozen=True, kw_only=True):
    """What the server told our own client.

    `startup_seconds` is None if it did not start, and leaves out the `starved_seconds` in which it
    waited for a core. One with no tools `has_other_uses` if it lists resources or prompts.
    """

    name: str
    own_name: str = ""
    transport: str
    startup_seconds: float | None = None
    starved_seconds: float = 0.0
    declares_tools: bool = True
    has_other_uses: bool = False
    instructions: str = ""
    tools: dict[str, Json] = {}


async def ask_server(target: Target, seconds: float, *, lenient: bool = False) -> ServerFacts:
    """Raises McpFailure if the server does not get as far as its tool list."""
    async with first_contact(target, seconds, lenient=lenient) as (_, facts, _):
        return facts


@asynccontextmanager
async def first_contact(
    target: Target, seconds: float, *, lenient: bool = False, observer: Observer | None = None
) -> AsyncIterator[tuple[Connection, ServerFacts, list[Any]]]:
    """The open connection, the facts, and the items of the tool list as they were sent."""
    if isinstance(target, HttpTarget):
        import_module("mcp_spar.mcp_client.streamable")  # Our own start is not the server's.
    stopwatch = Stopwatch()
    # The legacy era goes first, since a legacy server may leave `server/discover` unanswered.
    async with connect(
        target,
        revision="legacy",
        or_modern=True,
        lenient=lenient,
        timeout=seconds,
        observer=observer,
    ) as connection:
        if connection.transport == "sse":
            raise InputError(
                "The server speaks only the HTTP+SSE transport of 2024-11-05, which we cannot "
                "carry to a client. Name its Streamable HTTP URL or its command."
            )
        greeting = connection.greeting
        has_tools = "tools" in greeting.capabilities
        tools = await connection.list_all("tools", as_sent=True) if has_tools else []
        ready, starved = stopwatch.read()
        connection.timeout = min(seconds, _SECONDS_FOR_A_GUESS)
        tools = tools if has_tools else await _if_listed(connection, "tools")
        others = [] if tools else [key for key in _OTHERS if await _if_listed(connection, key)]
        connection.timeout = seconds
        own_name, version = (text_at(greeting.server_info, key) for key in ("name", "version"))
        facts = ServerFacts(
            name=f"{own_name} {version}".strip() or "The server",
            own_name=own_name,
            transport=connection.transport,
            startup_seconds=round(ready, 2),
            starved_seconds=round(starved, 2),
            declares_tools=has_tools,
            has_other_uses=bool(others),
            instructions=greeting.instructions or "",
            tools={str(tool.get("name")): tool for tool in objects_at(tools)},
        )
        yield connection, facts, tools


async def _if_listed(connection: Connection, key: str) -> list[Any]:
    with suppress(failures.McpFailure):
        return await connection.list_all(key)
    return []
