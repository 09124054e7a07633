"""The backend that answers from toolsets. It picks the era's driver and shapes its result."""

import asyncio
from collections.abc import Awaitable

from mcp_spar.faults.base import CannotAct
from mcp_spar.faults.plan import ChangeTools, Push
from mcp_spar.protocol import headers, jsonrpc
from mcp_spar.protocol.jsonrpc import INTERNAL_ERROR, Json, Message, RequestId, RpcError
from mcp_spar.protocol.revisions import META_SERVER, META_VERSION, REVISIONS
from mcp_spar.protocol.shaping import CACHEABLE, shape
from mcp_spar.server.changes import Changes
from mcp_spar.server.exchange import Backend, Exchange, Session, Soon
from mcp_spar.server.kernel import Kernel, method_not_found
from mcp_spar.server.legacy import LegacyDriver, take_response
from mcp_spar.server.log import Log
from mcp_spar.server.modern import ModernDriver
from mcp_spar.server.offering import Offering
from mcp_spar.server.state import State
from mcp_spar.server.tasks import Tasks
from mcp_spar.toolsets.content import ToolError
from mcp_spar.trace.writer import Trace

# A client that has stopped reading must not hold up the server's end.
_SECONDS_TO_DELIVER = 1.0


class LocalBackend(Backend):
    def __init__(
        self, offering: Offering, state: State, log: Log, trace: Trace, tasks: Tasks
    ) -> None:
        self._trace = trace
        self.offering = offering
        self._log = log
        self.changes = Changes(offering)
        kernel = Kernel(offering, log)
        self.legacy = LegacyDriver(offering, kernel, self.changes)
        self.modern = ModernDriver(offering, kernel, self.changes, state, tasks)
        self._server_meta = {META_SERVER: offering.info}
        for toolset in offering.toolsets:
            if log.line in toolset.loggers:
                continue  # It was started for the scenario before a live switch.
            toolset.memory = state.edit
            toolset.on_opening_action = trace.action
            for starter in toolset.starters:
                starter()
            toolset.loggers.append(log.line)

    def handle(self, exchange: Exchange, message: Message) -> Soon[Json | None]:
        method, request_id = message.method, message.id
        if method is None:
            take_response(exchange.session, message)
        if method is None or request_id is None:
            return None
        try:
            result = self._serve(exchange, request_id, method, message)
            if isinstance(result, dict):
                return self._respond(exchange, request_id, method, result)
        except Exception as error:
            return self._refuse(exchange, request_id, error)
        return self._respond_later(exchange, request_id, method, result)

    def carry_out(self, step: ChangeTools | Push, session: Session | None) -> None:
        if isinstance(step, ChangeTools):
            self.offering.change_tools(step.add, step.remove)
            added = [fields["name"] for fields in step.add]
            self._trace.event("tools-changed", added=added, removed=step.remove)
        elif session is None:
            raise CannotAct("send had no effect: only a legacy session has a GET stream")
        else:
            session.push_slowly(step.messages, step.seconds)

    async def end_subscriptions(self) -> None:
        """Tells each modern listener that its subscription is over. Call it before hanging up."""
        ended = self.changes.end_subscriptions()
        if writers := [task for exchange in ended if (task := exchange.writer or exchange.task)]:
            await asyncio.wait(writers, timeout=_SECONDS_TO_DELIVER)

    async def close(self) -> None:
        await self.end_subscriptions()
        self.changes.close()
        for toolset in self.offering.toolsets:
            toolset.loggers.remove(self._log.line)

    def is_modern(self, exchange: Exchange, message: Message) -> bool:
        """A server of both eras tells them apart by the request's `_meta`, method and headers."""
        if not self.modern.revisions or not self.legacy.revisions:
            return bool(self.modern.revisions)
        meta = message.params.get("_meta")
        if type(meta) is dict and META_VERSION in meta:
            return True
        if message.method == "initialize":
            return False
        if exchange.http is not None and exchange.http.own_stream:
            declared = REVISIONS.get(exchange.http.headers.get(headers.VERSION, ""))
            return declared.modern if declared else message.method == "server/discover"
        opened = exchange.session is not None and exchange.session.revision is not None
        return not opened and message.method != "ping"

    def _serve(
        self, exchange: Exchange, request_id: RequestId, method: str, message: Message
    ) -> Soon[Json]:
        params = message.params
        if not self.is_modern(exchange, message):
            return self.legacy.serve(exchange, method, params)
        if "_meta" not in params:
            if method == "initialize":
                raise self.modern.unsupported(params.get("protocolVersion"))
            if not self.modern.knows(method) and not self.legacy.knows(method):
                raise method_not_found(method, status=404)
        return self.modern.serve(exchange, request_id, method, params)

    async def _respond_later(
        self, exchange: Exchange, request_id: RequestId, method: str, running: Awaitable[Json]
    ) -> Json:
        try:
            return self._respond(exchange, request_id, method, await running)
        except Exception as error:
            return self._refuse(exchange, request_id, error)

    def _respond(
        self, exchange: Exchange, request_id: RequestId, method: str, result: Json
    ) -> Json:
        if (revision := exchange.revision) is not None:
            result = shape(method, result, revision)
            if revision.modern:
                own = result.get("_meta")
                result["_meta"] = (
                    self._server_meta | own if type(own) is dict else self._server_meta
                )
                if exchange.identity is not None and method in CACHEABLE and "ttlMs" in result:
                    result["cacheScope"] = "private"
        return jsonrpc.result(request_id, result)

    def _refuse(self, exchange: Exchange, request_id: RequestId, error: Exception) -> Json:
        if isinstance(error, ToolError):
            error = RpcError(INTERNAL_ERROR, str(error))
        elif not isinstance(error, RpcError):
            self._log.crash("a handler", error)
            error = RpcError(INTERNAL_ERROR, f"Internal error ({type(error).__name__}).")
        exchange.status = error.status
        return error.response(request_id)
