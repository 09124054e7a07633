"""Serves the model APIs on a loopback port, and holds each main request until it is answered.

Any other request, such as one for a chat's title, is answered at once and never reaches the script.
Headers are never read, and a query is never kept, so a key that a program sends cannot be recorded.
"""

import asyncio
import itertools
import os
import re
import socket
from collections.abc import Callable

import msgspec
from aiohttp import web

from mcp_spar.base import limits
from mcp_spar.base.errors import WorkError
from mcp_spar.base.text import excerpt, printable
from mcp_spar.protocol.jsonrpc import Json, RpcError, decode, encode
from mcp_spar.scripted_model import chat, converse, gemini, messages, ollama, responses
from mcp_spar.scripted_model.parts import Api, ModelRequest, Reply, ToolCall
from mcp_spar.scripted_model.services import SERVICES
from mcp_spar.scripted_model.stored import NotStored, Store

APIS = (responses.API, chat.API, messages.API, gemini.API, converse.API, ollama.API)

# A request repeats the whole conversation, so it can hold several of the largest results.
_REQUEST_BYTES = 8 * limits.MESSAGE_BYTES
_WAITING_REQUESTS = 16
_STREAM_PATH = re.compile(r":stream\w+$|-stream$")
_MOST_UNKNOWN_PATHS = 20


class HeldRequest:
    """A request that the host is waiting on. `told` is its `body` in the shape common to all."""

    def __init__(self, api: Api, body: Json, path: str, model: "ScriptedModel") -> None:
        self.api = api
        self.body = body
        self.streams = bool(body.get("stream", api.streams_by_default) or _STREAM_PATH.search(path))
        self.told: ModelRequest = api.read(body)
        self.reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._model = model

    def say(self, text: str) -> None:
        """Answers with text, or with what the request demands in its place. That ends a turn."""
        if self.reply.done():
            return
        if isinstance(reply := self._model.closing_reply(self.told, text), str):
            self.reply.set_result(reply)
        else:
            self.call(*reply)

    def call(self, *calls: ToolCall) -> list[ToolCall]:
        """Answers with tool calls, and returns them with their ids."""
        numbered = [msgspec.structs.replace(call, id=self._model.new_id()) for call in calls]
        if not self.reply.done():
            self.reply.set_result(numbered)
        return numbered


class ScriptedModel:
    """Use `start` and `stop`, or `async with`. `url` is the origin, with no path.

    `unknown_paths` has the method and path of each request for which it has no answer.
    """

    def __init__(self) -> None:
        self.url = ""
        self.requests: asyncio.Queue[HeldRequest] = asyncio.Queue(_WAITING_REQUESTS)
        self.on_request: Callable[[], None] = lambda: None
        self.unknown_paths: list[str] = []
        self.on_unknown_path: Callable[[str], None] = lambda asked: None
        self._numbers = itertools.count(1)
        self._store = Store(self.new_id)
        self._last_words: str | None = None
        self._held: set[HeldRequest] = set()
        self._runner: web.AppRunner | None = None

    async def start(self, port: int = 0) -> None:
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            reason = os.strerror(error.errno or 0)
            raise WorkError(f"Cannot listen on port {port}: {reason}. Choose another.") from None
        app = web.Application(client_max_size=_REQUEST_BYTES)
        app.router.add_route("*", "/{path:.*}", self._answer)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1
        )
        await self._runner.setup()
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        await web.SockSite(self._runner, listener).start()

    def wind_up(self, text: str = "Done.") -> None:
        """Answers every request, waiting or still to come, with `text`."""
        self._last_words = text
        for request in self._held:
            request.say(text)

    async def stop(self) -> None:
        self.wind_up()
        if (runner := self._runner) is not None:
            self._runner = None
            await runner.cleanup()

    async def __aenter__(self) -> "ScriptedModel":
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    def is_main(self, request: HeldRequest) -> bool:
        """A host streams the requests of its chat, and offers tools in them."""
        return request.streams and bool(request.told.tools)

    def closing_reply(self, told: ModelRequest, text: str) -> Reply:
        return text

    def new_id(self) -> str:
        return f"call_{next(self._numbers):05}"

    async def _answer(self, http: web.Request) -> web.Response:
        data, is_post = await http.read(), http.method == "POST"
        for api in APIS:
            if is_post and re.search(api.path, http.path):
                return await self._chat(api, data, http.path)
        asked = printable(excerpt(f"{http.method} {http.path}"))
        for route in (*SERVICES, *self._store.routes):
            if route.method == http.method and (found := re.search(route.path, http.path)):
                try:
                    body = decode(data or b"{}", depth=900) if is_post else dict(http.query)
                    return _document(route.answer(body, *found.groups()))
                except NotStored as missing:
                    return _refusal(404, f"The scripted model has stored nothing as {missing}.")
                except (RpcError, AttributeError, KeyError, TypeError, ValueError) as error:
                    return _refusal(400, f"The scripted model cannot read this {asked}: {error}")
        if asked not in self.unknown_paths and len(self.unknown_paths) < _MOST_UNKNOWN_PATHS:
            self.unknown_paths.append(asked)
        self.on_unknown_path(asked)
        return _refusal(404, f"The scripted model has no such endpoint: {asked}.")

    async def _chat(self, api: Api, data: bytes, path: str) -> web.Response:
        try:
            request = HeldRequest(api, decode(data, depth=900), path, self)
        except (RpcError, AttributeError, TypeError):
            return _refusal(400, f"That is not a request of the {api.name} API.")
        if not self.is_main(request) or self._last_words is not None:
            request.say(self._last_words or "Done.")
        elif self.requests.full():
            return _refusal(429, "The scripted model has too many requests waiting.")
        else:
            self.requests.put_nowait(request)
            self.on_request()
        self._held.add(request)
        try:
            reply, reply_id = await request.reply, self.new_id()
        finally:
            self._held.discard(request)
        if api is responses.API:
            self._store.keep(request.body, api.whole(reply, reply_id))
        if not request.streams:
            return _document(api.whole(reply, reply_id))
        stream = api.framing.stream(api.events(reply, reply_id))
        return web.Response(body=stream, content_type=api.framing.content_type)


def _document(value: Json, status: int = 200) -> web.Response:
    return web.Response(status=status, body=encode(value), content_type="application/json")


def _refusal(status: int, message: str) -> web.Response:
    """Amazon's libraries read the message at the top, and the others under `error`."""
    return _document({"error": {"message": message}, "message": message}, status)
