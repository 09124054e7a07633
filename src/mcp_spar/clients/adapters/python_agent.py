"""Runs one file of `frameworks/` as an application would: `python python_agent.py FILE`.

The first line on stdin says where the server is, and each later one is a user's message. On stdout
it tells when a turn has ended, and how the whole run did.
"""

import asyncio
import atexit
import json
import os
import runpy
import sys
import threading
import traceback
from collections.abc import AsyncIterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from python_forks import run_or_serve_forks

# Frameworks import much on first use. One cell lists what it needed, for later forks to inherit.
_IMPORTED = Path("imported-modules").absolute()


class AgentTask:
    """The server is at `url`, or else is started by `command` with `args`."""

    instructions = "Do as you are asked."
    # Far above any scenario's, so that a framework's default limit never ends one early.
    most_steps = 200

    def __init__(self, connect: dict[str, Any]) -> None:
        self.url: str | None = connect.get("url")
        self.command, *self.args = connect.get("command", [""])
        self.is_closing = False
        self._connect = connect

    @property
    def servers(self) -> dict[str, Any]:
        """This server and any neighbour by name, in the order in which to configure them."""
        if (target := self._connect.get("neighbour")) is None:
            return {"fx": self}
        both = [("neighbour", type(self)(target)), ("fx", self)]
        return dict(both if target["first"] else reversed(both))

    def auth(self) -> Any:
        """The MCP SDK's OAuth provider if the server needs a sign-in, and otherwise None."""
        from python_sign_in import SignIn

        return SignIn(self._connect).provider() if "oauth" in self._connect else None

    async def messages(self) -> AsyncIterator[str]:
        while (line := await _next_line()) and "text" in (message := json.loads(line)):
            yield message["text"]
            _tell(event="turn-ended")
        self.is_closing = True

    @staticmethod
    def idle() -> str:
        """Does nothing."""
        return "Nothing was done."


async def _next_line() -> bytes:
    """Reads on a daemon thread, which cannot keep a failed run from ending."""
    loop = asyncio.get_running_loop()
    line: asyncio.Future[bytes] = loop.create_future()

    def read() -> None:
        data = sys.stdin.buffer.readline()
        loop.call_soon_threadsafe(lambda: None if line.done() else line.set_result(data))

    threading.Thread(target=read, daemon=True).start()
    return await line


def _tell(**fields: Any) -> None:
    print("\n" + json.dumps({"mcp-spar": fields}), flush=True)


def _summary(error: BaseException) -> str:
    if inner := getattr(error, "exceptions", None):
        return "; ".join(map(_summary, inner))
    cause = f" (caused by {_summary(error.__cause__)})" if error.__cause__ else ""
    return f"{type(error).__name__}: {error}".removesuffix(": ") + cause


def run() -> None:
    task, error = AgentTask(json.loads(sys.stdin.buffer.readline())["connect"]), None
    try:
        asyncio.run(main(task))
    except BaseException as raised:
        traceback.print_exc()
        error = _summary(raised)
    if not error and not _IMPORTED.exists():
        _IMPORTED.write_text("\n".join(sys.modules.copy()), "utf-8")
    # This is how Python exits, less the freeing of memory that would take most of a second.
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    sys.stderr.flush()
    _tell(event="ended", error=error, closing=task.is_closing)
    os._exit(1 if error else 0)


def _imported_by_a_cell() -> list[str]:
    return _IMPORTED.read_text("utf-8").split() if _IMPORTED.exists() else []


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        main = runpy.run_path(sys.argv[1])["main"]
    run_or_serve_forks(run, _imported_by_a_cell)
