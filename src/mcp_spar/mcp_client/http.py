"""What both HTTP transports share. Headers never leave the origin that the user named."""

import asyncio
import errno
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

import aiohttp
from msgspec.structs import replace
from yarl import URL

from mcp_spar.base import limits
from mcp_spar.base.errors import InputError
from mcp_spar.base.version import VERSION
from mcp_spar.mcp_client import failures
from mcp_spar.mcp_client.evidence import ConnectionLog, LoggedMessage
from mcp_spar.mcp_client.link import Headers, Link, too_large
from mcp_spar.mcp_client.trust import trust
from mcp_spar.protocol.framing import Event, EventParser
from mcp_spar.protocol.target import HttpTarget, shown_url

JSON = "application/json"
EVENT_STREAM = "text/event-stream"
USER_AGENT = f"mcp-spar/{VERSION}"
MOST_REDIRECTS = 5
ERROR_BODY_BYTES = 64 * 1024
ERROR_BODY_SECONDS = 2.0

Reply = aiohttp.ClientResponse
F = TypeVar("F", bound=failures.HttpFailure)


class HttpLink(Link):
    def __init__(self, target: HttpTarget, evidence: ConnectionLog) -> None:
        super().__init__(evidence)
        self._target = target
        self._headers = target.checked_headers()
        try:
            self._url = URL(target.url)
        except ValueError:
            raise InputError(f"{shown_url(target.url)!r} is not a valid URL. Check it.") from None
        self._client: aiohttp.ClientSession | None = None
        self._refreshing = asyncio.Lock()

    async def _release(self, gently: bool) -> None:
        if self._client is not None:
            await self._client.close()

    async def _fetch(self, method: str, url: URL, headers: Headers, body: bytes | None) -> Reply:
        self._client = self._client or aiohttp.ClientSession(
            # A reused connection that the server closed while idle would look like a fault.
            connector=aiohttp.TCPConnector(force_close=True, ssl=trust()),
            timeout=aiohttp.ClientTimeout(total=None),
            cookie_jar=aiohttp.CookieJar(unsafe=True),
            headers={"User-Agent": USER_AGENT},
            max_field_size=limits.HEADER_BYTES,
        )
        return await self._client.request(
            method, url, headers=headers, data=body, allow_redirects=False
        )

    @asynccontextmanager
    async def _request(
        self, method: str, url: URL, headers: Headers, body: bytes | None = None
    ) -> AsyncIterator[Reply]:
        """A reply with a status of 2xx. Anything else, also while reading it, is a failure."""
        replaced = {name.lower() for name in self._headers}
        sent = {k: v for k, v in headers.items() if k.lower() not in replaced} | self._headers
        signed_as, may_refresh = self._target, self._target.bearer_is_kept
        try:
            for hops_left in range(MOST_REDIRECTS, -1, -1):
                line = f"{method} {shown_url(str(url))}"
                self.observe(LoggedMessage("sent", "http", line, tuple(sent.items())))
                async with await self._fetch(method, url, sent, body) as reply:
                    line = f"HTTP {reply.status} {reply.reason or ''}".rstrip()
                    self.observe(
                        LoggedMessage("received", "http", line, tuple(reply.headers.items()))
                    )
                    if reply.status < 300:
                        yield reply
                        return
                    if (
                        reply.status == 401
                        and may_refresh
                        and hops_left
                        and await self._refresh(signed_as)
                    ):
                        sent, may_refresh = sent | self._headers, False
                        continue
                    if reply.status >= 400:
                        raise await self._failure(failures.HttpStatus, reply)
                    target = self._redirect_target(reply, url) if hops_left else None
                    if target is None:
                        raise await self._failure(failures.Redirected, reply)
                    url = target
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError) as e:
            raise as_failure(e, str(url)) from None

    async def _refresh(self, refused: HttpTarget) -> bool:
        """Whether there is now another token. Two refreshes at once would spoil a rotating one."""
        from mcp_spar.mcp_client.kept_token import token_in_place_of  # It builds on this module.

        async with self._refreshing:
            if token := refused.bearer and await token_in_place_of(refused):
                self._target = replace(refused, bearer=token)
                self._headers = self._target.checked_headers()
        return bool(token)

    def _redirect_target(self, reply: Reply, url: URL) -> URL | None:
        keeps_method = reply.status in (307, 308) or reply.method == "GET"
        if self._target.follow_redirects and keeps_method and "Location" in reply.headers:
            return within_origin(url, reply.headers["Location"])
        return None

    async def _failure(self, kind: type[F], reply: Reply) -> F:
        body = bytearray()
        # A body that stalls or breaks must not hide the status.
        with suppress(aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError):
            async with asyncio.timeout(ERROR_BODY_SECONDS):
                while len(body) < ERROR_BODY_BYTES and (data := await reply.content.readany()):
                    body += data
        text = body[:ERROR_BODY_BYTES].decode(errors="replace")
        if text:
            self.observe(LoggedMessage("received", "raw", text))
        headers = {name.lower(): ", ".join(reply.headers.getall(name)) for name in reply.headers}
        return kind(reply.method, str(reply.url), reply.status, headers, text)


def within_origin(base: URL, reference: str) -> URL | None:
    """The URL that `reference` stands for, unless it is malformed or on another origin."""
    try:
        url = base.join(URL(reference))
        same = (url.scheme, url.host, url.port) == (base.scheme, base.host, base.port)
    except ValueError:
        return None
    return url if same else None


async def read_whole(reply: Reply) -> bytes:
    body = bytearray()
    while data := await reply.content.readany():
        body += data
        if len(body) > limits.MESSAGE_BYTES:
            raise too_large()
    return bytes(body)


async def events_of(reply: Reply) -> AsyncIterator[Event]:
    parser = EventParser()
    while data := await reply.content.readany():
        try:
            complete = parser.feed(data)
        except ValueError:
            raise too_large() from None
        for event in complete:
            yield event


def as_failure(error: Exception, url: str) -> failures.McpFailure:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        reason = getattr(error.certificate_error, "verify_message", error.certificate_error)
        problem = f"its certificate is not trusted ({str(reason).rstrip('.')})"
        return failures.Unreachable(url, "certificate", problem)
    if isinstance(error, aiohttp.ClientSSLError):
        reason = getattr(error.os_error, "reason", None) or error.os_error
        return failures.Unreachable(url, "tls", f"the TLS handshake failed ({reason})")
    if isinstance(error, aiohttp.ClientConnectorError):
        cause = error.os_error
        if isinstance(error, aiohttp.ClientConnectorDNSError) or isinstance(cause, socket.gaierror):
            return failures.Unreachable(url, "dns", "the host name is not known")
        if isinstance(cause, ConnectionRefusedError) or f"{errno.ECONNREFUSED}]" in str(cause):
            return failures.Unreachable(url, "refused", "connection refused")
        detail = os.strerror(cause.errno) if cause.errno else str(cause) or type(cause).__name__
        return failures.Unreachable(url, "other", detail)
    if isinstance(error, aiohttp.ConnectionTimeoutError):
        return failures.Unreachable(url, "other", "it accepted no connection in time")
    if isinstance(error, aiohttp.ClientResponseError):
        return failures.NotHttp(url, " ".join(error.message.split()).rstrip(" ^"))
    if isinstance(error, aiohttp.ClientPayloadError | aiohttp.http.HttpProcessingError):
        return failures.Disconnected("the body was cut short or wrongly encoded")
    if isinstance(error, aiohttp.ServerDisconnectedError):
        return failures.Disconnected("the server closed it")
    if isinstance(error, ValueError):
        return failures.Unreachable(url, "other", "the URL or a header cannot be sent")
    return failures.Disconnected(str(getattr(error, "strerror", None) or error))
