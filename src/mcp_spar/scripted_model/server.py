"""Serves the model APIs on a loopback port, and holds each main request until it is answered.

Any other request, such as one for a chat's title, is answered at once and never reaches the script.
Headers and query strings are never read, so a key that a program sends cannot be recorded.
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
from mcp_spar.protocol.jsonrpc import Json, RpcError, decode, encode
from mcp_spar.scripted_model import chat, gemini, messages, responses
from mcp_spar.scripted_model.parts import Api, ModelRequest, Reply, ToolCall, as_json

APIS = (responses.API, chat.API, messages.API, gemini.API)

# A request repeats the whole conversation, so it can hold several of the largest results.
_REQUEST_BYTES = 8 * limits.MESSAGE_BYTES
_WAITING_REQUESTS = 16
_EVENTS = "text/event-stream"
_CHARACTERS_PER_TOKEN = 4


class HeldRequest:
    """A request that the host is waiting on. `told` is its `body` in the shape common to all."""

    def __init__(self, api: Api, body: Json, path: str, new_id: Callable[[], str]) -> None:
        self.api = api
        self.body = body
        self.streams = bool(body.get("stream")) or ":stream" in path
        self.told: ModelRequest = api.read(body)
        self.reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._new_id = new_id

    def say(self, text: str) -> None:
        """Answers with text, which ends the host's turn."""
        if not self.reply.done():
            self.reply.set_result(text)

    def call(self, *calls: ToolCall) -> list[ToolCall]:
        """Answers with tool calls, and returns them with their ids."""
        numbered = [msgspec.structs.replace(call, id=self._new_id()) for call in calls]
        if not self.reply.done():
            self.reply.set_result(numbered)
        return numbered


class ScriptedModel:
    """Use `start` and `stop`, or `async with`. `url` is the origin, with no path."""

    request_class = HeldRequest

    def __init__(self) -> None:
        self.url = ""
        self.requests: asyncio.Queue[HeldRequest] = asyncio.Queue(_WAITING_REQUESTS)
        self.on_request: Callable[[], None] = lambda: None
        self._numbers = itertools.count(1)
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
        app.router.add_post("/{path:.*}", self._answer)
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

    def _new_id(self) -> str:
        return f"call_{next(self._numbers):05}"

    async def _answer(self, http: web.Request) -> web.Response:
        data = await http.read()
        if re.search(r"count_?tokens$", http.path, re.IGNORECASE):
            count = len(data) // _CHARACTERS_PER_TOKEN
            return web.json_response({"input_tokens": count, "totalTokens": count})
        api = next((api for api in APIS if re.search(api.path, http.path)), None)
        if api is None:
            return _refusal(404, "The scripted model has no such endpoint.")
        try:
            request = self.request_class(api, decode(data, depth=900), http.path, self._new_id)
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
            reply = await request.reply
        finally:
            self._held.discard(request)
        if not request.streams:
            whole = api.whole(reply, self._new_id())
            return web.Response(body=encode(whole), content_type="application/json")
        return web.Response(text=_stream(api, reply, self._new_id()), content_type=_EVENTS)


def _stream(api: Api, reply: Reply, reply_id: str) -> str:
    frames = [
        f"event: {event['type']}\ndata: {as_json(event)}"
        if api.names_events
        else f"data: {as_json(event)}"
        for event in api.events(reply, reply_id)
    ]
    if api.last_line:
        frames.append(f"data: {api.last_line}")
    text = "".join(f"{frame}\n\n" for frame in frames)
    # Gemini's SDK ends a line at these two, and would drop the event.
    return text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def _refusal(status: int, message: str) -> web.Response:
    return web.json_response({"error": {"message": message}}, status=status)
