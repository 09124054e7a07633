"""Streamable HTTP, in both eras."""

import asyncio
import base64
import re
import ssl
from contextlib import asynccontextmanager, suppress
from urllib.parse import urljoin

from tests.reference_client.failure import Failure

MOST_REDIRECTS = 5
NAME_SOURCES = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}


class HttpTransport:
    url = session = http = ca_file = None

    @asynccontextmanager
    async def fetch(self, verb, url, **options):
        import aiohttp  # It is slow to import, and stdio does not need it.

        if self.http is None:
            self.http = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(force_close=True, ssl=self.tls())
            )
        try:
            async with self.http.request(verb, url, allow_redirects=False, **options) as reply:
                yield reply
        except aiohttp.ClientError as error:
            raise Failure("connection", f"The connection was lost or refused: {error}") from None

    def tls(self):
        return ssl.create_default_context(cafile=self.ca_file) if self.ca_file else True

    def headers_for(self, message):
        headers = {"Accept": "application/json, text/event-stream"}
        method, params = message.get("method"), message.get("params", {})
        if self.revision and method != "initialize":
            headers["MCP-Protocol-Version"] = self.revision
        if self.session:
            headers["Mcp-Session-Id"] = self.session
        if self.tokens:
            headers["Authorization"] = f"Bearer {self.tokens['access_token']}"
        if self.is_modern and method:
            headers["Mcp-Method"] = method
            if method in NAME_SOURCES:
                headers["Mcp-Name"] = self.header_value(params[NAME_SOURCES[method]])
            if method == "tools/call":
                schema = self.tools.get(params["name"], {}).get("inputSchema")
                headers |= self.parameter_headers(schema, params["arguments"])
        return headers

    def parameter_headers(self, schema, arguments):
        headers = {}
        for name, value in arguments.items() if isinstance(arguments, dict) else ():
            child = schema.get("properties", {}).get(name) if isinstance(schema, dict) else None
            if isinstance(child, dict) and "x-mcp-header" in child and value is not None:
                headers[f"Mcp-Param-{child['x-mcp-header']}"] = self.header_value(value)
            headers |= self.parameter_headers(child, value)
        return headers

    def header_value(self, value):
        text = str(value).lower() if isinstance(value, bool) else str(value)
        is_plain = text.isascii() and text.isprintable() and text == text.strip()
        if is_plain and not text.startswith("=?base64?"):
            return text
        return f"=?base64?{base64.b64encode(text.encode()).decode()}?="

    async def post(self, message):
        """Sends one message, and hands each message of the reply to `receive`."""
        for _ in range(self.most_redirects()):
            headers = {**self.headers_for(message), "Content-Type": "application/json"}
            body = self.serialize(message)
            async with self.fetch("POST", self.url, data=body, headers=headers) as reply:
                if not self.follows(reply):
                    return await self.read_reply(message, reply)
                self.url = urljoin(self.url, reply.headers["Location"])
        raise Failure("http", "There were too many redirects.")

    def most_redirects(self):
        return MOST_REDIRECTS

    def follows(self, reply):
        return reply.status in (301, 307, 308)

    async def read_reply(self, message, reply):
        if reply.status >= 300:
            raise self.refusal(reply, (await reply.read()).decode(errors="replace"))
        if message.get("method") == "initialize":
            self.session = reply.headers.get("Mcp-Session-Id")
        if "id" not in message or "method" not in message:
            return await self.accepted(reply)
        kind = self.media_type(reply)
        if kind == "text/event-stream":
            return await self.read_stream(reply, message["id"])
        if kind != "application/json":
            problem = f"HTTP {reply.status} has no reply, or the unexpected content type {kind!r}."
            raise Failure("format", problem)
        found = self.parse(await self.read_body(reply))
        if found.get("error") and found.get("id") is None:
            found["id"] = message["id"]  # The reply to this POST can mean no other request.
        self.receive(found)

    async def accepted(self, reply):
        """Any success will do for a notification."""

    def refusal(self, reply, body):
        text = f"HTTP {reply.status}: {body}"
        return Failure("http", text, status=reply.status, headers=reply.headers)

    def media_type(self, reply):
        return reply.headers.get("Content-Type", "").partition(";")[0].strip().lower()

    async def read_body(self, reply):
        return b"".join([chunk async for chunk in self.chunks(reply)])

    async def chunks(self, reply):
        import aiohttp

        try:
            async for chunk, _ in reply.content.iter_chunks():
                if chunk:
                    yield chunk
        except aiohttp.ClientError as error:
            raise Failure("stream", f"The reply's stream broke: {error}") from None

    async def read_stream(self, reply, request_id=None):
        """Reads events until the stream ends. A legacy one with an event id is then resumed."""
        last = {}
        try:
            async for event in self.events(self.lines(self.chunks(reply))):
                last |= event
                if self.is_message(event):
                    self.receive(self.parse(event[b"data"]))
        except Failure as failure:
            if failure.kind != "stream" or b"id" not in last:
                raise
        if b"id" in last and request_id in self.pending and not self.is_modern:
            await self.resume(last[b"id"].decode(), int(last.get(b"retry", 0)) / 1000)

    async def lines(self, chunks):
        rest, after_cr = b"", False
        async for chunk in chunks:
            data = rest + (chunk.removeprefix(b"\n") if after_cr else chunk)
            after_cr = chunk.endswith(b"\r")
            *whole, rest = re.split(rb"\r\n|\r|\n", data)
            for line in whole:
                yield line

    async def events(self, lines):
        event = {}
        async for line in lines:
            name, value = self.field(line)
            if not line:
                yield event
                event = {}
            elif name == b"data" and name in event:
                event[name] += b"\n" + value
            elif name:
                event[name] = value

    def field(self, line):
        name, _, value = line.partition(b":")
        return name, value.removeprefix(b" ")

    def is_message(self, event):
        return event.get(b"event", b"message") == b"message" and event.get(b"data", b"").strip()

    async def resume(self, event_id, seconds):
        await asyncio.sleep(seconds)
        await self.get_stream({"Last-Event-ID": event_id})

    async def get_stream(self, more=None):
        headers = {**self.headers_for({}), **(more or {})}
        async with self.fetch("GET", self.url, headers=headers) as reply:
            if reply.status != 200:
                raise self.refusal(reply, await reply.text())
            await self.read_stream(reply)

    async def keep_get_stream(self):
        """The stream is optional, so a refusal ends it and nothing else."""
        with suppress(Failure):
            while True:
                await self.get_stream()
                await asyncio.sleep(1)
