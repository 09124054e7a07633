"""Finds a server's era and revision: probe with `server/discover`, and fall back to `initialize`.

https://modelcontextprotocol.io/specification/2026-07-28/basic/versioning
"""

import asyncio
from collections.abc import Sequence
from typing import Any

import msgspec

from mcp_spar.mcp_client import failures, messages
from mcp_spar.mcp_client.failures import McpFailure
from mcp_spar.mcp_client.link import Link
from mcp_spar.protocol import jsonrpc
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.revisions import META_SERVER, Revision
from mcp_spar.protocol.values import at, list_at, object_at, text_at

PROBE_SECONDS = 3.0

_MODERN_ERRORS = (jsonrpc.HEADER_MISMATCH, jsonrpc.MISSING_CAPABILITY)
# These failures say nothing about the era, and `initialize` would get them too.
_FINAL_STATUSES = (401, 403, 407, 429, 502, 503, 504)
_FINAL = (
    failures.Exited,
    failures.Unreachable,
    failures.Redirected,
    failures.NotHttp,
    failures.WrongTransport,
    failures.NoCommonRevision,
)


class Greeting(msgspec.Struct, frozen=True):
    """What the server said about itself in the handshake. `result` is its whole answer."""

    revision: Revision
    server_info: Json
    capabilities: Json
    instructions: str | None
    result: Json


class Handshake:
    """One attempt, on one link. `offered` is the revisions we accept, best first.

    `initialize` may hold an `id` and `params` that replace ours in that request.
    """

    def __init__(self, link: Link, offered: Sequence[Revision], initialize: Json) -> None:
        self._overrides = initialize
        self._link = link
        self._offered = offered
        self._modern = next((r for r in offered if r.modern), None)
        self._legacy = next((r for r in offered if not r.modern), None)

    async def run(self, probe_seconds: float) -> Greeting:
        """If the probe has no answer after `probe_seconds`, `initialize` is sent too."""
        if self._modern is None:
            return await self._initialize()
        probe = asyncio.create_task(self._discover(self._modern))
        try:
            await asyncio.wait([probe], timeout=probe_seconds if self._legacy else None)
            if probe.done():
                return probe.result() or await self._initialize()
            self._link.fall_back(f"No answer to server/discover in {probe_seconds:g} s.")
            return await self._race(probe)
        finally:
            probe.cancel()
            await asyncio.gather(probe, return_exceptions=True)

    async def _race(self, probe: "asyncio.Task[Greeting | None]") -> Greeting:
        """A modern server that was only slow to start still answers the probe."""
        try:
            return await self._initialize()
        except (failures.ErrorReply, failures.HttpStatus, failures.NoCommonRevision):
            await asyncio.wait([probe], timeout=PROBE_SECONDS)
            if probe.done() and (greeting := probe.result()):
                return greeting
            raise

    async def _discover(self, revision: Revision) -> Greeting | None:
        """None means that `initialize` is to be tried."""
        try:
            result = await self._link.ask_in(
                revision, "server/discover", None, self._link.next_id()
            )
        except _FINAL:
            raise
        except McpFailure as failure:
            error = failures.rpc_error_in(failure) or {}
            if error.get("code") == jsonrpc.UNSUPPORTED_VERSION:
                self._choose_legacy(_names(at(error, "data", "supported")))
                return None
            final = isinstance(failure, failures.HttpStatus) and failure.status in _FINAL_STATUSES
            if final or self._legacy is None or error.get("code") in _MODERN_ERRORS:
                raise
            self._link.fall_back(f"server/discover failed, so the server may be legacy. {failure}")
            return None
        theirs = _names(result.get("supportedVersions"))
        if revision.name in theirs:
            return _greeting(revision, at(result, "_meta", META_SERVER), result)
        if theirs:
            self._choose_legacy(theirs)
        elif self._legacy is None:
            raise failures.BadHandshake('it has no "supportedVersions"', result)
        else:
            self._link.fall_back("The answer to server/discover names no revision.")
        return None

    def _choose_legacy(self, theirs: list[str]) -> None:
        self._legacy = next((r for r in self._offered if not r.modern and r.name in theirs), None)
        if self._legacy is None:
            raise self._mismatch(theirs)
        self._link.fall_back(f"The server speaks {', '.join(theirs)}.")

    async def _initialize(self) -> Greeting:
        assert self._legacy is not None
        params = {
            "protocolVersion": self._legacy.name,
            "capabilities": messages.capabilities_for(self._link.answers),
            "clientInfo": messages.CLIENT,
            **(self._overrides.get("params") or {}),
        }
        try:
            own_id = self._overrides.get("id")
            request_id = self._link.next_id() if own_id is None else own_id
            result = await self._link.ask_in(self._legacy, "initialize", params, request_id)
        except (failures.ErrorReply, failures.HttpStatus) as failure:
            theirs = _names(at(failure.error, "data", "supported"))
            if not theirs or self._legacy.name in theirs:
                raise
            refused = self._legacy
            self._offered = [r for r in self._offered if r != refused] or self._offered
            try:
                self._choose_legacy(theirs)
            except failures.NoCommonRevision:
                raise self._mismatch(theirs, refused) from None
            return await self._initialize()
        except failures.BadReply as failure:
            raise failures.BadHandshake(failure.problem, failure.reply) from None
        name = result.get("protocolVersion")
        if not isinstance(name, str):
            raise failures.BadHandshake('the initialize result has no "protocolVersion"', result)
        revision = next((r for r in self._offered if r.name == name and not r.modern), None)
        if revision is None:
            raise self._mismatch([name])
        greeting = _greeting(revision, result.get("serverInfo"), result)
        self._link.revision = revision
        await self._link.send(jsonrpc.notification("notifications/initialized"))
        await self._link.listen()
        return greeting

    def _mismatch(self, theirs: list[str], *also: Revision) -> failures.NoCommonRevision:
        ours = sorted({r.name for r in (*self._offered, *also)}, reverse=True)
        return failures.NoCommonRevision(ours, theirs)


def _greeting(revision: Revision, info: Any, result: Json) -> Greeting:
    capabilities, instructions = result.get("capabilities"), text_at(result, "instructions") or None
    if not isinstance(capabilities, dict):
        raise failures.BadHandshake('the handshake\'s result has no "capabilities" object', result)
    return Greeting(revision, object_at(info), capabilities, instructions, result)


def _names(value: Any) -> list[str]:
    return [name for name in list_at(value) if isinstance(name, str)]
