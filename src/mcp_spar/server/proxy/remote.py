"""The backend for an upstream URL when the client's side has no HTTP of its own to pass on.

Our MCP client's Streamable HTTP link keeps the session, follows the GET stream and resumes.
"""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import cast

from msgspec.structs import replace
from yarl import URL

from mcp_spar.base import limits
from mcp_spar.base.text import excerpt
from mcp_spar.mcp_client import HttpTarget, failures
from mcp_spar.mcp_client.evidence import ConnectionLog
from mcp_spar.mcp_client.http import USER_AGENT, Reply
from mcp_spar.mcp_client.link import Headers
from mcp_spar.mcp_client.messages import mirrored_headers
from mcp_spar.mcp_client.peer import Answer
from mcp_spar.mcp_client.streamable import ResumableStream, StreamableLink
from mcp_spar.protocol import headers, jsonrpc
from mcp_spar.protocol.jsonrpc import INTERNAL_ERROR, Json, Message, RpcError
from mcp_spar.protocol.revisions import LATEST, LATEST_LEGACY, META_VERSION, REVISIONS, Revision
from mcp_spar.protocol.values import objects_at
from mcp_spar.server.core import SparServer
from mcp_spar.server.exchange import Exchange, Session
from mcp_spar.server.proxy.backend import ProxyBackend
from mcp_spar.server.proxy.caller import Caller, answers, upstream_json
from mcp_spar.server.proxy.upstream import Upstream, failure

_EXCERPT_CHARACTERS = 2000


class RemoteBackend(ProxyBackend):
    def __init__(self, server: SparServer, upstream: Upstream) -> None:
        super().__init__(server, upstream)
        self.caller = Caller(server, upstream)
        self._clients: dict[Session | None, _ClientSession] = {}
        self._leaving: set[asyncio.Task[None]] = set()

    async def forward(self, exchange: Exchange, message: Message) -> Json | None:
        session = exchange.session
        if session not in self._clients:
            self._clients[session] = _ClientSession(self._server, self.caller)
            if session is not None:
                session.closers.append(lambda: self._leave(session))
        return await self._clients[session].handle(exchange, message)

    async def close(self) -> None:
        for session in list(self._clients):
            self._leave(session)
        if self._leaving:
            await asyncio.wait(self._leaving)
        await self.caller.close()

    def _leave(self, session: Session | None) -> None:
        if (client := self._clients.pop(session, None)) is not None:
            self._leaving.add(task := asyncio.create_task(client.leave()))
            task.add_done_callback(self._leaving.discard)


class _FilteredLink(StreamableLink):
    """Sends through the caller, so that its filter on headers applies."""

    def __init__(self, caller: Caller, revision: Revision | None = None) -> None:
        super().__init__(HttpTarget(str(caller.url), follow_redirects=False), ConnectionLog())
        self._caller, self.revision = caller, revision

    async def _fetch(self, method: str, url: URL, headers: Headers, body: bytes | None) -> Reply:
        return await self._caller.send(method, {"User-Agent": USER_AGENT, **headers}.items(), body)


class _ClientSession:
    """Forwards the messages of one client. Its modern requests belong to no upstream session."""

    def __init__(self, server: SparServer, caller: Caller) -> None:
        self._server = server
        self._caller = caller
        self._legacy, self._modern = _FilteredLink(caller), _FilteredLink(caller, LATEST)
        self._schemas: dict[str, object] = {}
        # POSTs can overtake each other, so each waits for the handshake message before it.
        self._handshake: asyncio.Task[Json | None] | None = None

    async def handle(self, exchange: Exchange, message: Message) -> Json | None:
        if message.method == "notifications/cancelled" and self._legacy.revision is None:
            return None  # The modern way is to close the request's stream, which has been done.
        task = asyncio.create_task(self._forward(exchange, message, self._handshake))
        if message.method in ("initialize", "notifications/initialized"):
            self._handshake = task
        return await task

    async def leave(self) -> None:
        await self._legacy.close()

    async def _forward(
        self, exchange: Exchange, message: Message, earlier: "asyncio.Task[Json | None] | None"
    ) -> Json | None:
        if earlier is not None and message.method is not None:
            await asyncio.wait([earlier])
        if message.method == "initialize":
            await self._legacy.close()
            await self._legacy.open()
        try:
            response = await self._post(exchange, message)
        except failures.HttpFailure as refusal:
            response = _as_response(refusal.status, refusal.body, message)
        except failures.BadReply as problem:
            reason = f"the upstream server's reply cannot be read: {problem.problem}."
            shown = f" It was: {excerpt(str(problem.reply))}" if problem.reply else ""
            response = failure(self._server, exchange, reason + shown)
        except failures.McpFailure as error:
            response = failure(self._server, exchange, self._caller.explain(error))
        if message.method == "notifications/initialized" and exchange.session is not None:
            self._legacy.follow(
                ResumableStream(partial(_pass_on, exchange.session.push), retry_seconds=1.0)
            )
        if isinstance(result := (response or {}).get("result"), dict):
            self._learn(exchange, message, result)
        return response if message.is_request else None

    async def _post(self, exchange: Exchange, message: Message) -> Json | None:
        link, sent = self._legacy, {}
        if exchange.seen.era == "modern":
            schema = self._schemas.get(exchange.seen.tool or "")
            link, sent = self._modern, mirrored_headers(message.raw, LATEST, schema)
            sent[headers.VERSION] = headers.encode_value(message.params["_meta"][META_VERSION])
        if exchange.http is not None and "Authorization" in exchange.http.headers:
            sent["Authorization"] = exchange.http.headers["Authorization"]
        answer: Answer = asyncio.get_running_loop().create_future()

        def take(value: Json) -> None:
            is_refusal = value.get("id") is None and "error" in value
            if (is_refusal or answers(value, message.id)) and not answer.done():
                answer.set_result({**value, "id": message.id})
            else:
                exchange.send(value)

        body = jsonrpc.encode(message.raw)
        stream = ResumableStream(partial(_pass_on, take))
        await link.post(body, sent, answer if message.is_request else None, stream)
        return cast(Json, answer.result()) if answer.done() else None

    def _learn(self, exchange: Exchange, message: Message, result: Json) -> None:
        if message.method == "initialize":
            name = str(result.get("protocolVersion"))
            revision = REVISIONS.get(name, LATEST_LEGACY)
            self._legacy.revision = replace(revision, name=name)
            if exchange.session is not None:
                exchange.session.revision = revision
        if message.method == "tools/list" and len(self._schemas) < limits.SESSIONS:
            for tool in objects_at(result, "tools"):  # A modern call mirrors arguments in headers.
                self._schemas[str(tool.get("name"))] = tool.get("inputSchema")


def _pass_on(send: Callable[[Json], None], data: bytes) -> None:
    """Malformed messages pass too, since they are the client's to judge."""
    for value in objects_at(upstream_json(data)):
        send(value)


def _as_response(status: int, body: str, request: Message) -> Json:
    """stdio has no status line, so any other HTTP reply becomes an error that tells of it."""
    value = upstream_json(body.encode())
    if answers(value, request.id):
        return dict(value)
    if isinstance(value, dict) and isinstance(error := value.get("error"), dict):
        if isinstance(error.get("code"), int) and isinstance(error.get("message"), str):
            return {"jsonrpc": "2.0", "id": request.id, "error": error}
    text = body[:_EXCERPT_CHARACTERS].strip() or "no body"
    problem = f"The upstream server answered HTTP {status}: {text}"
    return RpcError(INTERNAL_ERROR, problem, {"status": status}).response(request.id)
