"""`model()` and the `Model` that it returns."""

from collections import deque
from typing import Self

from mcp_spar.base import limits
from mcp_spar.base.errors import InputError, unknown_name
from mcp_spar.embedded.loop_thread import LoopThread
from mcp_spar.scripted_model.environment import model_variables
from mcp_spar.scripted_model.parts import OfferedTool
from mcp_spar.scripted_model.script import Script, TurnLike

_LAST_PORT = 65535


def model(*calls: TurnLike, reply: str = "Done.", port: int = 0) -> "Model":
    """A model that makes `calls`, one for each request, and then says `reply`.

    A call is a tool's name, or its name and arguments. A list of calls is made at once. Use it in
    a `with` block. It changes no variable: pass `env` on to the agent.
    """
    if not isinstance(port, int) or not 0 <= port <= _LAST_PORT:
        raise InputError(f"port must be a whole number from 0 to {_LAST_PORT}, not {port!r}.")
    if not isinstance(reply, str):
        raise InputError(f"reply must be text, not {reply!r}.")
    return Model(calls, reply, port)


class Model:
    """`url` is the origin of all its APIs. `env` points the vendors' libraries at it."""

    def __init__(self, calls: tuple[TurnLike, ...], reply: str, port: int) -> None:
        self._lines: deque[str] = deque(maxlen=limits.LOG_LINES)
        self._script = Script(calls, reply, self._lines.append)
        thread = LoopThread()
        self._thread: LoopThread | None = thread
        try:
            thread.wait_for(self._script.start(port))
        except BaseException:
            self.close()
            raise
        self.url = self._script.url
        self.env = model_variables(self.url)

    def offered(self) -> dict[str, OfferedTool]:
        """Every tool that the model has been offered, by the name that the agent gave it."""
        return dict(self._script.offered)

    def told(self, tool: str | None = None) -> list[str]:
        """What the model was told of each call of `tool`, as the script names it, or of all."""
        calls = [call for turn in self._script.turns for call in turn]
        if tool is not None and tool not in (names := {call.tool for call in calls}):
            raise InputError(f"For the model's script: {unknown_name('tool', tool, names)}")
        return [call.told for call in calls if call.told is not None and tool in (None, call.tool)]

    def prompt(self) -> str:
        """The text of the latest request besides results: instructions and user messages."""
        parts = self._script.latest.told.parts if self._script.latest else []
        return "\n\n".join(part.text for part in parts if part.answers is None)

    def verify(self) -> None:
        """Raises AssertionError if a scripted call was never made."""
        if problem := self._script.problem():
            raise AssertionError(problem)

    def transcript(self) -> str:
        """What the model was offered, what it called and what it was told, a line for each."""
        return "\n".join(self._lines.copy()) or "No request reached the model."

    def close(self) -> None:
        """What was recorded stays readable."""
        thread, self._thread = self._thread, None
        if thread is not None:
            try:
                thread.wait_for(self._script.stop())
            finally:
                thread.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<mcp_spar.Model at {self.url}>"
