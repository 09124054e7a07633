"""The backend for an upstream: what the proxy does itself, however the upstream is reached."""

from abc import abstractmethod
from collections.abc import Awaitable

from msgspec.structs import replace

from mcp_spar.faults.base import CannotAct
from mcp_spar.faults.plan import ChangeTools, Push
from mcp_spar.protocol.jsonrpc import Message
from mcp_spar.server.core import SparServer
from mcp_spar.server.exchange import Backend, Exchange, Outcome, Session, settled
from mcp_spar.server.proxy.permissions import Permissions, needs_permission
from mcp_spar.server.proxy.stand_in import StandInServer
from mcp_spar.server.proxy.upstream import Upstream


class ProxyBackend(Backend):
    def __init__(self, server: SparServer, upstream: Upstream) -> None:
        self._server = server
        self._upstream = upstream
        self._stand_in = (
            None
            if upstream.stand_in is None
            else StandInServer(upstream.stand_in, self._forward_in_era)
        )
        self._permissions = Permissions(server, upstream, self._forward_if_allowed)

    @abstractmethod
    async def forward(self, exchange: Exchange, message: Message) -> Outcome:
        """Takes a message to the upstream, and brings back its response."""

    def handle(self, exchange: Exchange, message: Message) -> Awaitable[Outcome]:
        if not needs_permission(exchange, message):
            return self._forward_if_allowed(exchange, message)
        if message.method == "tools/call":
            return self._permissions.call_tool(exchange, message)
        return self._permissions.list_tools(exchange, message)

    def must_read(self, exchange: Exchange) -> bool:
        if self._stand_in is not None:
            return True
        if (message := exchange.message) is None:
            return exchange.write_refusal is not None  # A batch may hold a write.
        return (
            needs_permission(exchange, message)
            or self._is_withheld(exchange, message)
            or self._narrowed(message) is not message
        )

    def carry_out(self, step: ChangeTools | Push, session: Session | None) -> None:
        if isinstance(step, Push):
            raise CannotAct("send had no effect: the GET stream is an upstream server's")
        raise CannotAct("change-tools had no effect: the tools are an upstream server's")

    async def _forward_if_allowed(self, exchange: Exchange, message: Message) -> Outcome:
        if self._stand_in is not None:
            return await self._stand_in.handle(exchange, message)
        return await self._forward_in_era(exchange, message)

    async def _forward_in_era(self, exchange: Exchange, message: Message) -> Outcome:
        if self._is_withheld(exchange, message):
            return await settled(self._server.local.handle(exchange, message))
        return await self.forward(exchange, self._narrowed(message))

    def _is_withheld(self, exchange: Exchange, message: Message) -> bool:
        """Whether --revision has ruled out the request's era. Our own server then refuses it."""
        if exchange.seen.era == "modern":
            return not self._server.local.modern.revisions
        return message.method == "initialize" and not self._server.local.legacy.revisions

    def _narrowed(self, message: Message) -> Message:
        """Makes an `initialize` ask for a revision that --revision allows."""
        allowed = self._server.local.legacy.revisions
        if message.method != "initialize" or not self._server.scenario.server.revisions:
            return message
        if not allowed or str(message.params.get("protocolVersion")) in allowed:
            return message
        params = {**message.params, "protocolVersion": next(iter(allowed))}
        return replace(message, params=params, raw={**message.raw, "params": params})
