"""Runs a command's coroutine so that Ctrl-C and SIGTERM both unwind it in good order."""

import asyncio
import os
import signal
import threading
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from mcp_spar.base.errors import Interrupted

T = TypeVar("T")


def run_until_signal(work: Coroutine[Any, Any, T]) -> T:
    """The first signal cancels `work`. Later ones are ignored, so that its clean-up can finish."""
    received: list[int] = []
    numbers = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]

    async def main() -> T:
        loop, task = asyncio.get_running_loop(), asyncio.ensure_future(work)

        def stop(number: int, frame: object) -> None:
            if not received:
                received.append(number)
                loop.call_soon_threadsafe(task.cancel)

        for number in numbers:
            # Leave `nohup` in force.
            if number in (signal.SIGINT, signal.SIGTERM) or before[number] != signal.SIG_IGN:
                signal.signal(number, stop)
        return await task

    before = {number: signal.getsignal(number) for number in numbers}
    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        raise Interrupted(received[0] if received else signal.SIGINT) from None
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


async def stdin_closed() -> None:
    """Returns when stdin ends. A pipe does so however the parent process ends."""
    loop, closed = asyncio.get_running_loop(), asyncio.Event()

    def read_to_end() -> None:
        with suppress(OSError):
            while os.read(0, 65536):
                continue
        with suppress(RuntimeError):  # A signal has ended the loop first.
            loop.call_soon_threadsafe(closed.set)

    threading.Thread(target=read_to_end, daemon=True).start()
    await closed.wait()
