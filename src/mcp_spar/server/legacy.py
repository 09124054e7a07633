"""The legacy era: `initialize`, sessions, and requests from the server to the client."""

import asyncio
import os
from collections.abc import Callable, Mapping

from mcp_spar.base import limits
from mcp_spar.protocol import headers, jsonrpc
from mcp_spar.protocol.jsonrpc import INVALID_PARAMS, INVALID_REQUEST, Json, Message, RpcError
from mcp_spar.protocol.revisions import LOG_LEVELS, Revision
from mcp_spar.protocol.values import object_at, text_at
from mcp_spar.server.changes import Changes
from mcp_spar.server.exchange import Exchange, Session, Soon
from mcp_spar.server.kernel import Kernel, method_not_found, object_param, text_param
from mcp_spar.server.offering import Offering
from mcp_spar.toolsets.content import ToolError
from mcp_spar.toolsets.context import Context, InputRequest

# Sent in place of a message, it asks the HTTP endpoint to end the response but keep the stream.
RELEASE: Json = {}


class LegacyDriver:
    def __init__(self, offering: Offering, kernel: Kernel, changes: Changes) -> None:
        self.revisions = {name: r for name, r in offering.revisions.items() if not r.modern}
        self._offering = offering
        self._kernel = kernel
        self._changes = changes
        self._own: dict[str, Callable[[Json, Session], None]] = {"ping": lambda *_: None}
        if "logging" in offering.features:
            self._own["logging/setLevel"] = _set_level
        if offering.features.get("resources", {}).get("subscribe"):
            self._own["resources/subscribe"] = _subscribe
            self._own["resources/unsubscribe"] = _unsubscribe

    def knows(self, method: str) -> bool:
        return method in self._kernel.methods or method in self._own

    def negotiate(self, params: Json) -> Revision:
        requested = text_param(params, "protocolVersion")
        return self.revisions.get(requested) or next(iter(self.revisions.values()))

    def serve(self, exchange: Exchange, method: str, params: Json) -> Soon[Json]:
        session = exchange.session
        if method == "initialize" and session is not None:
            return self._initialize(exchange, session, params)
        if exchange.http is not None:
            self.check_version_header(exchange.http.headers)
        if session is None:
            raise needs_session()
        if not self.knows(method):
            raise method_not_found(method)
        if session.revision is None and method != "ping":
            raise RpcError(INVALID_REQUEST, "Send initialize first.", status=400)
        exchange.revision = session.revision
        if (shared := self._kernel.methods.get(method)) and session.revision is not None:
            return shared(params, LegacyContext(exchange, session, session.revision, params))
        self._own[method](params, session)
        return {}

    def check_version_header(self, sent: Mapping[str, str]) -> None:
        version = sent.get(headers.VERSION)
        if version is not None and version not in self.revisions:
            # Not -32022: that code would tell a client that this server is modern.
            problem = f"Unsupported {headers.VERSION}. Use one of: {', '.join(self.revisions)}."
            raise RpcError(INVALID_REQUEST, problem, status=400)

    def _initialize(self, exchange: Exchange, session: Session, params: Json) -> Json:
        if self._offering.settings.lenient_handshake:
            params = {key: object_at(params, key) for key in ("capabilities", "clientInfo")} | {
                "protocolVersion": text_at(params, "protocolVersion")
            }
        revision = self.negotiate(params)
        session.capabilities = object_param(params, "capabilities")
        session.client_info = object_param(params, "clientInfo")
        session.revision = exchange.revision = revision
        session.opened_by(exchange)
        self._changes.sessions.add(session)
        introduction = self._offering.introduction(revision)
        return {"protocolVersion": revision.name, "serverInfo": self._offering.info, **introduction}


def needs_session() -> RpcError:
    problem = f"Send initialize first, then its {headers.SESSION} with each request."
    return RpcError(INVALID_REQUEST, problem, status=400)


def take_response(session: Session | None, message: Message) -> None:
    """Hands the client's response to the handler that waits for it, if one does."""
    if session is not None and message.id is not None:
        waiting = session.awaited.get(message.id)
        if waiting is not None and not waiting.done():
            waiting.set_result(message.raw)


class LegacyContext(Context):
    def __init__(
        self, exchange: Exchange, session: Session, revision: Revision, params: Json
    ) -> None:
        self._exchange = exchange
        self._session = session
        self.revision = revision
        self.meta = object_param(params, "_meta")
        self.client_info = session.client_info
        self.client_capabilities = session.capabilities
        self.transport = exchange.transport
        self.headers = exchange.http.headers if exchange.http else {}
        self.identity = exchange.identity
        self.log_level = session.log_level

    def send(self, message: Json) -> None:
        self._exchange.send(message)

    def release_connection(self) -> None:
        http = self._exchange.http
        if http is not None and http.own_stream and self.revision.primed_streams:
            self.send(RELEASE)

    async def ask(self, requests: Mapping[str, InputRequest]) -> dict[str, Json]:
        for request in requests.values():
            if not self.can_ask(request):
                raise ToolError(
                    f"This needs {request.method}, which the client has not declared for "
                    f"revision {self.revision.name}."
                )
        return {key: await self._ask_one(request) for key, request in requests.items()}

    async def _ask_one(self, request: InputRequest) -> Json:
        session, params = self._session, request.params
        session.questions_asked += 1
        request_id = f"spar-{session.questions_asked}"
        if params.get("mode") == "url" and self.revision.elicitation_ids:
            params = {"elicitationId": os.urandom(12).hex(), **params}
        session.awaited[request_id] = answer = asyncio.get_running_loop().create_future()
        self.send(jsonrpc.request(request_id, request.method, params))
        withdrawal = jsonrpc.notification("notifications/cancelled", {"requestId": request_id})
        try:
            async with asyncio.timeout(limits.INPUT_STATE_SECONDS):
                response = await answer
        except TimeoutError:
            self.send(withdrawal)
            raise ToolError(f"The client did not answer {request.method} in time.") from None
        except asyncio.CancelledError:
            self.send(withdrawal)  # Or the user is left with a form that nobody waits for.
            raise
        finally:
            del session.awaited[request_id]
        if "error" in response:
            error = jsonrpc.encode(response["error"]).decode()
            raise ToolError(f"The client refused {request.method}: {error}")
        result: Json = response["result"]
        if flaw := request.flaw_in(result):
            raise ToolError(f"The client's answer to {request.method} is invalid: {flaw}.")
        return result


def _set_level(params: Json, session: Session) -> None:
    if params.get("level") not in LOG_LEVELS:
        raise RpcError(INVALID_PARAMS, f"The level must be one of: {', '.join(LOG_LEVELS)}.")
    session.log_level = params["level"]


def _subscribe(params: Json, session: Session) -> None:
    if len(session.subscribed) >= limits.SUBSCRIBED_RESOURCES:
        raise RpcError(INVALID_PARAMS, "Too many subscriptions. Unsubscribe from some first.")
    session.subscribed.add(text_param(params, "uri"))


def _unsubscribe(params: Json, session: Session) -> None:
    session.subscribed.discard(text_param(params, "uri"))
