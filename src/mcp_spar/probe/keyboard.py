"""Reads stdin without Python's buffer, whose lock a waiting thread would hold at exit."""

import asyncio
import os
import threading
from contextlib import suppress

_LINE_BYTES = 1024


def read_line() -> str | None:
    """The next line, or None if stdin is closed."""
    line = b""
    with suppress(OSError):
        while not line.endswith(b"\n") and len(line) < _LINE_BYTES and (byte := os.read(0, 1)):
            line += byte
    return line.decode(errors="replace").strip() if line else None


def next_line() -> "asyncio.Future[str | None]":
    loop = asyncio.get_running_loop()
    typed: asyncio.Future[str | None] = loop.create_future()

    def wait() -> None:
        line = read_line()
        with suppress(RuntimeError):  # The loop has ended.
            loop.call_soon_threadsafe(typed.set_result, line)

    threading.Thread(target=wait, daemon=True).start()
    return typed
