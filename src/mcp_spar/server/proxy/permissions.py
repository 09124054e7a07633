"""Lets a caller without write access use only the upstream's tools that are marked read-only.

Any other tool counts as a write, which is the specification's default. The requests of a caller
with write access do not come here.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable

from mcp_spar.base.errors import WorkError
from mcp_spar.protocol.jsonrpc import Json, Message
from mcp_spar.protocol.values import at, object_at
from mcp_spar.server.core import SparServer
from mcp_spar.server.exchange import Exchange, Outcome
from mcp_spar.server.proxy.upstream import Upstream, failure

# How long a tool list is trusted before the upstream is asked again.
_SECONDS_FRESH = 60
_MOST_TOOLS = 10_000


def needs_permission(exchange: Exchange, message: Message) -> bool:
    return exchange.write_refusal is not None and message.method in ("tools/call", "tools/list")


class Permissions:
    def __init__(
        self,
        server: SparServer,
        upstream: Upstream,
        forward: Callable[[Exchange, Message], Awaitable[Outcome]],
    ) -> None:
        self._server, self._upstream, self._forward = server, upstream, forward
        self._reads: dict[str, bool] = {}
        self._stale_at = 0.0
        self._surveying = asyncio.Lock()

    async def call_tool(self, exchange: Exchange, message: Message) -> Outcome:
        from mcp_spar.server.proxy.survey import survey

        assert exchange.write_refusal is not None
        name = exchange.seen.tool or ""
        async with self._surveying:
            self._forget_if_stale()
            if name not in self._reads:  # A client need not list the tools before it calls one.
                try:
                    tools = await survey(self._upstream)
                except WorkError as error:
                    return failure(self._server, exchange, str(error))
                self._reads[name] = False
                self._learn(list((tools or {}).values()))
        if not self._reads.get(name):
            return exchange.write_refusal()
        return await self._forward(exchange, message)

    async def list_tools(self, exchange: Exchange, message: Message) -> Outcome:
        response = await self._forward(exchange, message)
        result = object_at(response, "result")
        if isinstance(tools := result.get("tools"), list):
            self._forget_if_stale()
            self._learn([tool for tool in tools if isinstance(tool, dict)])
            # A caller who lacks only the scope sees every tool, and gets a challenge on a write.
            if exchange.identity is not None and not exchange.identity.can_write:
                result["tools"] = list(filter(_is_read_only, tools))
                if "cacheScope" in result:
                    result["cacheScope"] = "private"
        return response

    def _learn(self, tools: list[Json]) -> None:
        self._reads.update((str(tool.get("name")), _is_read_only(tool)) for tool in tools)

    def _forget_if_stale(self) -> None:
        if time.monotonic() > self._stale_at or len(self._reads) > _MOST_TOOLS:
            self._reads, self._stale_at = {}, time.monotonic() + _SECONDS_FRESH


def _is_read_only(tool: object) -> bool:
    return at(tool, "annotations", "readOnlyHint") is True
