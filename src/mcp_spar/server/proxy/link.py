"""The conversation with one upstream process: which of its lines belongs to which exchange."""

import asyncio
import itertools
from collections.abc import Callable
from typing import Any

import msgspec

from mcp_spar.base import limits
from mcp_spar.protocol import jsonrpc
from mcp_spar.protocol.jsonrpc import Json, Message, RequestId, RpcError
from mcp_spar.protocol.lenient import TOO_DEEP, LenientLines, as_text
from mcp_spar.protocol.revisions import META_SUBSCRIPTION
from mcp_spar.protocol.values import at, object_at
from mcp_spar.server.core import SparServer
from mcp_spar.server.exchange import Exchange, Session
from mcp_spar.server.proxy.process import UpstreamProcess
from mcp_spar.server.proxy.upstream import Upstream, failure

_ABOUT_THE_SESSION = ("/list_changed", "/resources/updated")
_MENDED = (
    "the upstream server's messages are not UTF-8 JSON on one line, and the proxy mends them. "
    "A client that reads it directly may fail: `mcp-spar doctor` says more."
)


class _Pending(msgspec.Struct, frozen=True):
    """`taken` is done once the exchange has the response, and has sent it if no fault waits."""

    exchange: Exchange
    message: Message
    response: "asyncio.Future[Json]" = msgspec.field(default_factory=asyncio.Future)
    taken: "asyncio.Future[None]" = msgspec.field(default_factory=asyncio.Future)

    @property
    def token(self) -> Any:
        return at(self.message.params, "_meta", "progressToken")


class UpstreamLink:
    """A link without a `session` is shared. Its requests get new ids, since clients' ids may clash.

    `on_noise` is set when the client's side is stdio too. It takes the lines that are no messages.
    """

    def __init__(
        self,
        server: SparServer,
        upstream: Upstream,
        session: Session | None,
        on_noise: Callable[[bytes], None] | None = None,
    ) -> None:
        self.problem: str | None = None
        # A stdio client starts such a server again if it ends in silence, and not after an error.
        self.died_of_the_probe = False
        self._server = server
        self._session = session
        self._on_noise = on_noise
        self._pending: dict[RequestId, _Pending] = {}
        self._lines = LenientLines()
        self._has_mended = False
        self._next_id = itertools.count(1).__next__
        self.process = UpstreamProcess(upstream, self._take_line, self.fail)

    async def handle(self, exchange: Exchange, message: Message) -> Json | None:
        raw, own_id = message.raw, message.id
        if self._session is None and message.is_request:
            own_id = self._next_id()
            raw = _renumbered(raw, own_id)
        problem = self.problem
        if problem is None and not self._send(raw):
            problem = "the upstream server has stopped reading its stdin."
        if own_id is None or not message.is_request:
            return None
        if problem is not None:
            return failure(self._server, exchange, problem)
        if own_id in self._pending:
            problem = "Invalid request: a request with this id is still in flight."
            return RpcError(jsonrpc.INVALID_REQUEST, problem).response(own_id)
        self._pending[own_id] = pending = _Pending(exchange, message)
        try:
            return await pending.response
        finally:
            del self._pending[own_id]
            pending.taken.set_result(None)
            if pending.response.cancelled() and self._session is None:
                # Over HTTP a modern client cancels by leaving. On stdio that takes a message.
                self._send(jsonrpc.notification("notifications/cancelled", {"requestId": own_id}))

    async def drain(self, seconds: float) -> None:
        """Waits for the responses that are owed."""
        owed = [p for p in self._pending.values() if p.message.method != "subscriptions/listen"]
        if owed:
            await asyncio.wait([pending.taken for pending in owed], timeout=seconds)

    def _send(self, message: Json) -> bool:
        return self.process.send(jsonrpc.encode(message) + b"\n")

    def fail(self, problem: str) -> None:
        """Answers the requests in flight, and all later ones, with this reason."""
        self.problem = problem
        self._refuse_pending(problem)

    def _refuse_pending(self, problem: str) -> None:
        if self._on_noise is None:
            self._server.log.line(f"ERROR {problem}")
        for pending in self._pending.values():
            if pending.response.done():
                continue
            response = failure(self._server, pending.exchange, problem)
            is_the_probe = pending.message.method == "server/discover"
            if is_the_probe and self._on_noise is not None and self.problem is not None:
                self.died_of_the_probe = True
            else:
                pending.response.set_result(response)

    async def _take_line(self, line: bytes | None) -> None:
        """`line` is None once stdout has ended."""
        for data, value in self._lines.flush() if line is None else self._lines.feed(line):
            if isinstance(value, dict):
                self._warn_if_mended(data)
                await self._take(value)
                continue
            if value is TOO_DEEP and self._pending:
                limit = f"the limit of {limits.JSON_DEPTH} levels"
                self._refuse_pending(f"the upstream server sent JSON nested deeper than {limit}.")
                continue
            if self._on_noise is not None:
                self._on_noise(data.removesuffix(b"\n") + b"\n")
            elif data.strip():
                self._server.log.line("WARNING the upstream server wrote a non-message to stdout")
            if data.strip():
                self._server.trace.event("upstream-noise", text=as_text(data[:200]).strip())

    def _warn_if_mended(self, data: bytes) -> None:
        if not self._has_mended:
            try:
                jsonrpc.decode(data)
                self._has_mended = b"\n" in data
            except RpcError:
                self._has_mended = True
            if self._has_mended:
                self._server.log.line(f"WARNING {_MENDED}")

    async def _take(self, message: Json) -> None:
        if "method" in message:
            return self._pass_on(message)
        pending = self._find(message.get("id"))
        if pending is None:
            if self._session is not None and self._on_noise is not None:
                self._session.push(message)  # The client decides what to do with a stray response.
            return
        pending.response.set_result(self._restored(message, pending))
        await asyncio.shield(pending.taken)  # The next line must not overtake the response.

    def _pass_on(self, message: Json) -> None:
        params = object_at(message, "params")
        if pending := self._owner(str(message["method"]), params):
            pending.exchange.send(self._restored(message, pending))
        elif self._session is not None:
            self._session.push(message)

    def _owner(self, method: str, params: Json) -> _Pending | None:
        """stdio does not say which request a message is about, so this is the likeliest one."""
        if (subscription := at(params, "_meta", META_SUBSCRIPTION)) is not None:
            return self._find(subscription)
        waiting = [p for p in reversed(self._pending.values()) if not p.response.done()]
        if (token := params.get("progressToken")) is not None:
            if self._session is None:
                return self._find(token)
            return next((pending for pending in waiting if pending.token == token), None)
        if method.endswith(_ABOUT_THE_SESSION):
            return None
        if self._session is None and method == "notifications/cancelled":
            return self._find(params.get("requestId"))
        # A message ahead of initialize's result would open a stream without the session's id.
        unfit = ("initialize", "subscriptions/listen")
        fit = [pending for pending in waiting if pending.message.method not in unfit]
        # A shared process must not show one client what may be another's.
        return fit[0] if len(fit) == 1 or (fit and self._session is not None) else None

    def _find(self, own_id: object) -> _Pending | None:
        pending = self._pending.get(own_id) if isinstance(own_id, int | str) else None
        return None if pending is None or pending.response.done() else pending

    def _restored(self, message: Json, pending: _Pending) -> Json:
        """A message of a shared process, with the client's own id and progress token again."""
        if self._session is not None:
            return message
        if "method" not in message:
            message["id"] = pending.message.id
        body = message.get("params", message.get("result"))
        if isinstance(body, dict):
            if META_SUBSCRIPTION in object_at(body, "_meta"):
                body["_meta"][META_SUBSCRIPTION] = pending.message.id
            if message.get("method") == "notifications/progress":
                body["progressToken"] = pending.token
            if message.get("method") == "notifications/cancelled":
                body["requestId"] = pending.message.id
        return message


def _renumbered(request: Json, own_id: int) -> Json:
    params = request.get("params") or {}
    if "progressToken" in object_at(params, "_meta"):
        params = {**params, "_meta": {**params["_meta"], "progressToken": own_id}}
    return {**request, "id": own_id, "params": params}
