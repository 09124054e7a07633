"""A listening port that can be closed, reopened and stopped at once."""

import asyncio
import errno
import logging
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from ssl import SSLContext
from typing import Any

from aiohttp import web

from mcp_spar.base import limits, system
from mcp_spar.base.errors import InputError, WorkError
from mcp_spar.server.log import Log, write_all

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]

_SECONDS_TO_UNWIND = 1.0
_SPARE_DESCRIPTORS = 32
_TOO_MANY_CONNECTIONS = (
    b"HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nContent-Type: text/plain\r\n"
    b"Content-Length: 35\r\n\r\nmcp-spar has too many connections.\n"
)
_OUT_OF_DESCRIPTORS = (
    "mcp-spar: this process may open only {} files, so further connections are turned away until "
    "some close. Raise the hard limit, as with `ulimit -n`.\n"
)


class _WithoutDetails(logging.Handler):
    """Logs aiohttp's errors without their text, which can quote a secret header or query."""

    def __init__(self, log: Log) -> None:
        super().__init__()
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        from aiohttp.http_exceptions import HttpProcessingError

        error = record.exc_info[1] if record.exc_info else None
        if isinstance(error, HttpProcessingError):
            self._log.line("<other> <other> 400 0.0ms")
        elif error is not None and not isinstance(error, ConnectionError):
            self._log.crash("an HTTP request", error)


class _ListeningSocket(socket.socket):
    """Turns connections away while descriptors are short, and says so once.

    asyncio would log a traceback for each attempt, and the server would have no descriptor left for
    the connections that it has.
    """

    limit: int | None = None
    _has_warned = False

    def accept(self) -> tuple[socket.socket, Any]:
        try:
            connection, address = super().accept()
        except OSError as error:
            if error.errno not in (errno.EMFILE, errno.ENFILE):
                raise
            time.sleep(0.01)  # The connection stays queued, so the event loop would spin.
        else:
            # A new descriptor has the lowest free number, so it tells how many are in use.
            if self.limit is None or connection.fileno() < self.limit - _SPARE_DESCRIPTORS:
                return connection, address
            with connection, suppress(OSError):
                connection.setblocking(False)
                connection.send(_TOO_MANY_CONNECTIONS)
                connection.recv(65536)  # Closing with unread data would discard the reply.
        if not self._has_warned:
            self._has_warned = True
            warning = _OUT_OF_DESCRIPTORS.format(self.limit)
            with suppress(OSError):
                write_all(2, warning.encode())
        raise BlockingIOError


class Port:
    def __init__(
        self, handler: Handler, host: str, number: int, log: Log, tls: SSLContext | None = None
    ) -> None:
        self.scheme = "http" if tls is None else "https"
        self._tls = tls
        self.host = host
        self._socket: socket.socket | None = _bind(host, number)
        self.number: int = self._socket.getsockname()[1]
        self._listening: asyncio.Server | None = None
        logger = logging.Logger("mcp-spar")
        logger.addHandler(_WithoutDetails(log))
        self._web = web.Server(
            handler,
            handler_cancellation=True,
            access_log=None,
            logger=logger,
            max_line_size=limits.HEADER_BYTES,
            max_field_size=limits.HEADER_BYTES,
            max_headers=limits.HEADER_COUNT,
        )

    @property
    def origin(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"{self.scheme}://{f'[{host}]' if ':' in host else host}:{self.number}"

    @property
    def is_open(self) -> bool:
        return self._listening is not None

    async def open(self) -> None:
        if self._listening is None:
            bound, self._socket = self._socket or _bind(self.host, self.number), None
            loop = asyncio.get_running_loop()
            self._listening = await loop.create_server(
                self._web, sock=bound, backlog=1024, ssl=self._tls
            )

    def close(self, *, keep_number: bool = False) -> None:
        """Refuses new connections and drops the open ones, which would otherwise go on serving."""
        if self._listening is not None:
            self._listening.close()
            self._listening = None
        for connection in self._web.connections:
            if connection.transport is not None:
                connection.transport.abort()
        if keep_number:
            # Bound but not listening: connections are refused, and nobody else gets the number.
            self._socket = self._socket or _bind(self.host, self.number)
        elif self._socket is not None:
            self._socket.close()
            self._socket = None

    async def wait_closed(self) -> None:
        """Waits for the handlers of the connections that `close` dropped."""
        await self._web.shutdown(_SECONDS_TO_UNWIND)


def _bind(host: str, number: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    bound = _ListeningSocket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    bound.limit = system.raise_descriptor_limit()
    system.allow_quick_rebind(bound)
    try:
        bound.bind((host, number))
    except OSError as error:
        bound.close()
        if error.errno == errno.EADDRINUSE:
            raise WorkError(
                f"Port {number} is already in use on {host}. Stop what is listening there, or "
                "choose another port (0 picks a free one)."
            ) from None
        raise InputError(
            f"Cannot listen on {host}, port {number}: {error.strerror}. Choose another."
        ) from None
    return bound
