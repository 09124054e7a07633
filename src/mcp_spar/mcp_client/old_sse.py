"""The HTTP+SSE transport of 2024-11-05: one event stream, whose first event says where to POST."""

import asyncio

from yarl import URL

from mcp_spar.mcp_client import failures
from mcp_spar.mcp_client.http import EVENT_STREAM, JSON, HttpLink, events_of, within_origin
from mcp_spar.mcp_client.link import Headers
from mcp_spar.mcp_client.peer import Answer
from mcp_spar.protocol.target import shown_url


class OldSseLink(HttpLink):
    name = "sse"
    _endpoint: URL | None = None

    async def open(self) -> None:
        settled = asyncio.Event()
        self._spawn(self._read(settled))
        await settled.wait()
        if self._broken is not None:
            raise self._broken

    async def _read(self, settled: asyncio.Event) -> None:
        try:
            async with self._request("GET", self._url, {"Accept": EVENT_STREAM}) as reply:
                if reply.content_type != EVENT_STREAM:
                    raise await self._failure(failures.WrongContentType, reply)
                async for event in events_of(reply):
                    if event.name == "endpoint" and self._endpoint is None:
                        self._take_endpoint(reply.url, event.data.decode(errors="replace").strip())
                        settled.set()
                    elif event.name == "message" and event.data.strip():
                        self._receive(event.data)
            raise failures.Disconnected("the event stream ended")
        except failures.McpFailure as failure:
            self._break(failure)
            settled.set()

    def _take_endpoint(self, base: URL, reference: str) -> None:
        self._endpoint = within_origin(base, reference)
        if self._endpoint is None:
            problem = f"its endpoint event points to another origin, {shown_url(reference)}"
            raise failures.BadHandshake(problem, reference)

    async def _transmit(self, data: bytes, headers: Headers, answer: Answer | None) -> None:
        assert self._endpoint is not None
        async with self._request("POST", self._endpoint, {"Content-Type": JSON}, data):
            pass
