"""The server's stderr. Callers pass fixed words only: never a header, body or exception text."""

import os
import threading
import time
from collections import deque
from contextlib import suppress
from functools import lru_cache

from mcp_spar.base import limits


class Log:
    """Writes from a thread, so that a reader who never drains stderr cannot stall the server.

    Past the limit of waiting lines the oldest are dropped.
    """

    def __init__(self, enabled: bool = True) -> None:
        self.enabled = enabled
        self._lines: deque[str] = deque(maxlen=limits.LOG_LINES)
        self._waiting = threading.Event()
        self._closed = False
        self._thread: threading.Thread | None = None

    def line(self, text: str) -> None:
        if not self.enabled:
            return
        self._lines.append(f"{_stamp(int(time.time()))} {text}\n")
        if self._thread is None:
            self._thread = threading.Thread(target=self._write_until_closed, daemon=True)
            self._thread.start()
        if not self._waiting.is_set():
            self._waiting.set()

    def crash(self, where: str, error: BaseException) -> None:
        """Logs an exception's type and place. Its text could hold an argument, so it stays out."""
        import traceback

        if not isinstance(error.__cause__, Exception | None):
            error = error.__cause__  # Such as SystemExit, which was wrapped to contain it.
        frames = traceback.extract_tb(error.__traceback__)[-1:]
        place = "".join(f" at {os.path.basename(f.filename)}:{f.lineno}" for f in frames)
        self.line(f"ERROR {type(error).__name__} in {where}{place}")

    def close(self) -> None:
        self._closed = True
        self._waiting.set()
        if self._thread is not None:
            self._thread.join(0.3)

    def _write_until_closed(self) -> None:
        while True:
            self._waiting.wait()
            self._waiting.clear()
            last_round = self._closed
            batch = [self._lines.popleft() for _ in range(len(self._lines))]
            with suppress(OSError):
                write_all(2, "".join(batch).encode())
            if last_round:
                return
            time.sleep(0.02)  # One write for many lines under load.


@lru_cache(maxsize=1)
def _stamp(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second))


def write_all(descriptor: int, data: bytes) -> None:
    """Blocks until all is written, even if our parent left the descriptor non-blocking."""
    rest: bytes | memoryview = data
    while rest:
        try:
            written = os.write(descriptor, rest)
        except BlockingIOError:
            time.sleep(0.001)
            continue
        if written == len(rest):
            return
        rest = memoryview(rest)[written:]
