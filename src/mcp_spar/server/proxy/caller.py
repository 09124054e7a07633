"""Sends bytes to an upstream URL, and keeps our own tokens and hop-by-hop headers from it."""

import re
from collections.abc import Iterable
from typing import Any

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from mcp_spar.base import limits
from mcp_spar.base.secret_patterns import OWN_TOKEN
from mcp_spar.mcp_client import failures
from mcp_spar.mcp_client.http import as_failure
from mcp_spar.mcp_client.trust import trust
from mcp_spar.protocol.jsonrpc import RpcError
from mcp_spar.protocol.lenient import decode_leniently
from mcp_spar.protocol.target import HttpTarget
from mcp_spar.server.core import SparServer
from mcp_spar.server.proxy.upstream import Upstream

# https://www.rfc-editor.org/rfc/rfc9110#section-7.6.1
HOP_BY_HOP = frozenset(
    [
        "connection",
        "keep-alive",
        "proxy-authenticate",
        "proxy-authorization",
        "proxy-connection",
        "te",
        "trailer",
        "transfer-encoding",
        "upgrade",
    ]
)
# What can go wrong between us and the upstream. ValueError is an event over the size limit.
FAILURES = (aiohttp.ClientError, OSError, ValueError, failures.McpFailure)

# We have checked Host and Origin, which name us. The body is passed on decoded.
_NOT_PASSED = HOP_BY_HOP | {"host", "origin", "expect", "content-length", "content-encoding"}
_OUR_TOKEN = re.compile(r"\bspar_")
_SECONDS_TO_CONNECT = 10
# Node and uvicorn close an idle connection at 5 s, which must not race with our next request.
_SECONDS_IDLE = 2


class Caller:
    def __init__(self, server: SparServer, upstream: Upstream) -> None:
        self.label = upstream.label
        self._server = server
        self._trust = trust(upstream.ca_file)
        assert isinstance(upstream.target, HttpTarget)
        self.url = URL(upstream.target.url)
        self._own_headers = upstream.target.checked_headers()
        if self.url.user is not None:
            basic = aiohttp.BasicAuth(self.url.user, self.url.password or "", "utf-8")
            self._own_headers.setdefault("Authorization", basic.encode())
            self.url = self.url.with_user(None)
        self._client: aiohttp.ClientSession | None = None

    async def send(
        self,
        method: str,
        headers: Iterable[tuple[str, str]],
        body: bytes | None = None,
        query: Iterable[tuple[str, str]] = (),
    ) -> aiohttp.ClientResponse:
        """Raises one of FAILURES. The caller must release the response."""
        if self._client is None:
            self._client = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(
                    limit=0, keepalive_timeout=_SECONDS_IDLE, ssl=self._trust
                ),
                timeout=aiohttp.ClientTimeout(total=None, sock_connect=_SECONDS_TO_CONNECT),
                cookie_jar=aiohttp.DummyCookieJar(),
                skip_auto_headers=("Accept", "Content-Type", "User-Agent"),
                max_line_size=limits.HEADER_BYTES,
                max_field_size=limits.HEADER_BYTES,
            )
        sent = CIMultiDict((name, value) for name, value in headers if self._passes(name, value))
        sent["Accept-Encoding"] = "identity"  # Rules and the trace must be able to read the reply.
        sent.update(self._own_headers)
        extra = [(key, value) for key, value in query if self._passes(key, value)]
        url = self.url.extend_query(extra) if extra else self.url
        response = await self._client.request(
            method, url, headers=sent, data=body, allow_redirects=False
        )
        # Frameworks send /mcp on to /mcp/. A client that followed that would leave the proxy.
        if response.status in (307, 308) and "Location" in response.headers:
            moved = url.join(URL(response.headers["Location"]))
            if moved.origin() == url.origin() and moved.path.rstrip("/") == url.path.rstrip("/"):
                response.release()
                return await self._client.request(
                    method, moved, headers=sent, data=body, allow_redirects=False
                )
        return response

    def explain(self, error: Exception) -> str:
        """One sentence on a failure, which also goes to the log. It quotes no request."""
        name = f"the upstream server {self.label}"
        failure = error if isinstance(error, failures.McpFailure) else as_failure(error, "")
        if isinstance(failure, failures.Unreachable):
            reason = f"{name} cannot be reached: {failure.detail}. {failure.advice}"
        elif isinstance(failure, failures.NotHttp):
            reason = f"{name} did not answer in HTTP. Check its URL."
        elif isinstance(failure, failures.Disconnected):
            reason = f"{name} dropped the connection before its reply was whole. See its log."
        else:
            reason = f"a reply of {name} is too large."
        self._server.log.line(f"ERROR {reason}")
        return reason

    async def close(self) -> None:
        if self._client is not None:
            await self._client.close()

    def _passes(self, name: str, value: str) -> bool:
        name = name.lower()
        if name in ("authorization", "access_token", "dpop"):
            return self._server.check_sign_in is None and not _OUR_TOKEN.search(value)
        holds_our_token = OWN_TOKEN.search(value)
        return name not in _NOT_PASSED and not holds_our_token


def is_stream(response: aiohttp.ClientResponse) -> bool:
    return response.content_type == "text/event-stream"


def upstream_json(data: bytes) -> Any:
    """The JSON value in an upstream's body or event, if what it means is clear, or else None."""
    try:
        return decode_leniently(data)
    except RpcError:
        return None


def answers(value: Any, request_id: object) -> bool:
    """Whether a value is the response to this request."""
    if not isinstance(value, dict) or "method" in value:
        return False
    return value.get("id") == request_id and ("result" in value or "error" in value)
