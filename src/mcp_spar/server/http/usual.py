"""The usual reply, a 200 with JSON on a kept HTTP/1.1 connection, written in one step.

aiohttp spends a tenth of a whole call on working out a head that is always the same here. The
bytes are those that it would send, which a test holds.
"""

import time
from email.utils import formatdate
from functools import lru_cache

from aiohttp import HttpVersion11, web
from aiohttp.http import SERVER_SOFTWARE


class UsualReply(web.StreamResponse):
    keep_alive = True

    def __init__(self, body: bytes) -> None:
        # Not the base class's: the state that it sets up is the cost that this class avoids.
        self._data = _head(int(time.time())) % len(body) + body

    @staticmethod
    def fits(request: web.BaseRequest) -> bool:
        return request.keep_alive and request.version == HttpVersion11

    async def prepare(self, request: web.BaseRequest) -> None:
        await request.writer.write(self._data)
        if request.protocol.writing_paused:
            await request.writer.drain()  # A peer that does not read is not read from either.

    async def write_eof(self, data: bytes = b"") -> None:
        """All of it went out with the head."""


@lru_cache(maxsize=1)
def _head(second: int) -> bytes:
    return (
        "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n"
        f"Date: {formatdate(second, usegmt=True)}\r\nServer: {SERVER_SOFTWARE}\r\n\r\n"
    ).encode()
