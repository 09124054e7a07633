"""An event loop on a thread of its own."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from mcp_spar.base.errors import WorkError

T = TypeVar("T")

_SECONDS_TO_ANSWER = 30.0
_SECONDS_TO_UNWIND = 1.0


class LoopThread:
    """`on_escape` is given a SystemExit or the like that a handler's own task raised."""

    def __init__(self, on_escape: Callable[[BaseException], object] = lambda error: None) -> None:
        self._on_escape = on_escape
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._work, name="mcp-spar", daemon=True)
        self._thread.start()

    def wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        if threading.current_thread() is self._thread:
            work.close()
            raise WorkError("A tool's handler cannot wait for its own server. Do this in the test.")
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result(_SECONDS_TO_ANSWER)
        except TimeoutError:
            raise WorkError(
                "The server is stuck, most likely in a tool that blocks. Make that tool async."
            ) from None

    def call(self, function: Callable[[], T]) -> T:
        async def run() -> T:
            return function()

        return function() if threading.current_thread() is self._thread else self.wait_for(run())

    def wake(self, *_: object) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(lambda: None)

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(2 * _SECONDS_TO_UNWIND)

    def _work(self) -> None:
        loop = self._loop
        while True:
            try:
                loop.run_forever()
                break
            except (SystemExit, KeyboardInterrupt) as error:
                self._on_escape(error)
        if tasks := asyncio.all_tasks(loop):
            for task in tasks:
                task.cancel()
            loop.run_until_complete(asyncio.wait(tasks, timeout=_SECONDS_TO_UNWIND))
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()
