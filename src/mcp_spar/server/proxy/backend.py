"""The backend for an upstream: what the proxy does itself, however the upstream is reached."""

from collections.abc import Awaitable
from typing import Protocol

from msgspec.structs import replace

from mcp_spar.faults.base import CannotAct
from mcp_spar.faults.plan import ChangeTools, Push
from mcp_spar.protocol.jsonrpc import Message
from mcp_spar.server.core import SparServer
from mcp_spar.server.exchange import Backend, Exchange, Outcome, Session, settled
from mcp_spar.server.proxy.permissions import Permissions, needs_permission
from mcp_spar.server.proxy.upstream import Upstream


class Forwarder(Protocol):
    """Takes a message to the upstream, and brings back its response."""

    def handle(self, exchange: Exchange, message: Message) -> Awaitable[Outcome]: ...

    async def close(self) -> None: ...


class ProxyBackend(Backend):
    def __init__(
        self,
        server: SparServer,
        upstream: Upstream,
        forwarder: Forwarder,
        passes_bytes: bool = False,
    ) -> None:
        self.forwarder = forwarder
        self.passes_bytes = passes_bytes
        self._server = server
        self._permissions = Permissions(server, upstream, self._forward)

    def handle(self, exchange: Exchange, message: Message) -> Awaitable[Outcome]:
        if needs_permission(exchange, message):
            return self._permissions.handle(exchange, message)
        return self._forward(exchange, message)

    def must_read(self, exchange: Exchange) -> bool:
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

    async def close(self) -> None:
        await self.forwarder.close()

    async def _forward(self, exchange: Exchange, message: Message) -> Outcome:
        if self._is_withheld(exchange, message):
            return await settled(self._server.local.handle(exchange, message))
        return await self.forwarder.handle(exchange, self._narrowed(message))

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


def proxy_for(server: SparServer, upstream: Upstream) -> ProxyBackend:
    if upstream.url:
        from mcp_spar.server.proxy.remote import RemoteBackend

        return ProxyBackend(server, upstream, RemoteBackend(server, upstream))
    from mcp_spar.server.proxy.command import CommandBackend

    return ProxyBackend(server, upstream, CommandBackend(server, upstream))
