"""One running agent program."""

from collections.abc import Callable
from contextlib import suppress

from mcp_spar.clients.agents.tracebacks import last_exception, without_frames
from mcp_spar.clients.answer import Crash, Ending
from mcp_spar.clients.hosts.session import HostEnded, HostSession, HostSetup
from mcp_spar.process.activity import wait_patiently
from mcp_spar.process.child import Child
from mcp_spar.protocol.jsonrpc import Json

_QUOTED_CHARACTERS = 2000
_SECONDS_TO_EXIT = 5.0


class AgentSession(HostSession):
    """An ordinary program. It gets one message on stdin, and its turn lasts until it exits."""

    mode = "program"
    # A tool of the agent's own that does nothing, if it is known to have one.
    idle_tool: str | None = None
    way_of_ending = "exited"

    def __init__(self, setup: HostSetup) -> None:
        super().__init__(setup, (), {})

    async def send(self, text: str) -> None:
        assert self.child is not None
        self.child.stdin.write(text.encode() + b"\n")
        self.child.stdin.close()

    def on_event(self, event: Json) -> None:
        raise LookupError("Its output is kept, and is never read as events.")

    @property
    def failure(self) -> str | None:
        """How it failed, once it has ended, unless it ended well."""
        code = self.child.exit_code if self.child else None
        if not code:
            return None
        # A finding quotes only the start of this, and a traceback has its exception at the end.
        output = self.last_output
        raised = last_exception(output)
        said = f"{raised}\n{output}" if raised and not output.startswith(raised) else output
        return f"The agent ended with code {code}. {said}".strip()

    @property
    def last_output(self) -> str:
        """The end of stderr comes last, since that is where a traceback names its exception."""
        stderr = without_frames(self.child.stderr.text) if self.child else ""
        return f"{self.other_output.text.strip()}\n{stderr}".strip()[-_QUOTED_CHARACTERS:]

    async def end(self, grace: float) -> Ending:
        """Waits for the program to finish its run and its clean-up."""
        assert self.child is not None
        left = await self.child.stop(grace)
        return self._ending(left, self.child.exit_code if left else None)

    def _ending(self, left: bool, exit_code: int | None) -> Ending:
        assert self.child is not None
        failure = self.failure if left else None
        crash = Crash.of_process(exit_code, self.child.stderr.text, self.way_of_ending)
        return Ending(
            exit_code=exit_code,
            stopped=not left,
            crash=failure,
            details=crash if failure else None,
            stderr=self.child.stderr.text + self.other_output.text.strip(),
            orphans=self.child.orphans,
        )


class FrameworkSession(AgentSession):
    """A built-in agent, behind `python_agent.py` or `node_agent.mjs`.

    `child` is already running. `hand_back` is given it afterwards, if it can take another cell.
    """

    ops = frozenset({"turn"})
    idle_tool = "idle"

    def __init__(self, setup: HostSetup, child: Child, hand_back: Callable[[Child], None]) -> None:
        super().__init__(setup)
        self.child = child
        self._hand_back = hand_back
        self._ended: Json | None = None

    async def start_child(self) -> Child:
        assert self.child is not None
        connect = self.setup.conversation.connect
        self.write({"connect": connect, "env": self.env, "cwd": str(self.setup.work)})
        return self.setup.adopt(self.child)

    async def send(self, text: str) -> None:
        self.write({"text": text})

    def on_event(self, event: Json) -> None:
        told = event["mcp-spar"]
        if told["event"] == "turn-ended":
            self.in_turn = False
        elif told["event"] == "ended":
            self._ended, self.way_of_ending = told, "raised"

    @property
    def failure(self) -> str | None:
        if self._ended is None:
            return f"The agent's process ended. {self.last_output}".strip()
        if self._ended["error"] is None:
            return None
        part = "clean-up" if self._ended.get("closing") else "run"
        return f"The agent's {part} raised {self._ended['error'][:_QUOTED_CHARACTERS]}"

    async def end(self, grace: float) -> Ending:
        child = self.child
        assert child is not None
        self.write({"end": True})
        await wait_patiently(
            lambda: self._ended or not child.is_running, grace, lambda: [child.pid]
        )
        if not child.is_running:
            with suppress(HostEnded):  # Its last line may still be on the way.
                await self.until(lambda: self._ended)
        if self._ended is None:
            left = await child.stop()
            return self._ending(left, child.exit_code if left else None)
        if self._ended.get("reusable") and not child.has_descendants:
            ending, self.child = self._ending(True, 0), None
            self.kill()
            self._hand_back(child)
            return ending
        return self._ending(await child.stop(_SECONDS_TO_EXIT), 1 if self._ended["error"] else 0)
