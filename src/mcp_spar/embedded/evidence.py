"""What an embedded server has seen on both transports, and what went wrong in its handlers."""

import threading
import traceback

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scenarios.model import Scenario, Step
from mcp_spar.server.log import Log
from mcp_spar.server.verification import Verifier
from mcp_spar.toolsets.signature import HandlerAborted
from mcp_spar.trace.entries import time_of, typed
from mcp_spar.trace.journal import Journal
from mcp_spar.trace.reader import TraceFollower


class ServerEvidence:
    """The server's thread adds to it while the test's thread reads it."""

    def __init__(self, stdio_trace: str) -> None:
        self.journal = Journal()
        self.pids: set[int] = set()
        self._follower = TraceFollower(stdio_trace)
        self._verifier = Verifier(_how_to_act)
        self._lock = threading.RLock()

    def expect(self, scenario: Scenario, rule_ids: list[str], *, steps: bool) -> None:
        with self._lock:
            self.catch_up()
            self._verifier.expect_rules(scenario.rules, rule_ids)
            if steps:
                self._verifier.expect_steps(scenario)

    def add(self, stored: Json) -> None:
        with self._lock:
            entry = typed(stored)
            self.pids.add(entry.pid)
            self._verifier.add(entry)
            self.journal.add(stored)

    def catch_up(self) -> None:
        """Takes in what the stdio processes have written."""
        with self._lock:
            fresh = self._follower.refresh()
            for entry in fresh:
                self.add(entry)
            fresh.clear()

    def entries(self) -> list[Json]:
        with self._lock:
            self.catch_up()
            return sorted(self.journal.entries(), key=time_of)

    def problems(self) -> list[str]:
        with self._lock:
            self.catch_up()
            return self._verifier.problems(self.entries)


class HandlerFailures(Log):
    """Keeps the first failed assertion, `pytest.fail()` or `sys.exit()` of the user's handlers.

    Other exceptions are not kept, because a test's tool may raise one on purpose.
    """

    def __init__(self) -> None:
        super().__init__(enabled=False)
        self.error: BaseException | None = None
        self.report = ""

    def crash(self, where: str, error: BaseException) -> None:
        if isinstance(error, HandlerAborted) and error.__cause__:
            self.crash(where, error.__cause__)
        elif isinstance(error, BaseExceptionGroup):  # A task group wraps what its tasks raise.
            for inner in error.exceptions:
                self.crash(where, inner)
        elif self.error is None and (
            isinstance(error, AssertionError) or not isinstance(error, Exception)
        ):
            frames = "".join(traceback.format_tb(error.__traceback__)[-3:])
            said = f"{type(error).__name__}: {error}".removesuffix(": ")
            self.report = f"{where[0].upper()}{where[1:]} raised {said}\n{frames.rstrip()}"
            self.error = error


def _how_to_act(step: Step) -> str:
    settings = "".join(f", {key}={value!r}" for key, value in step.arguments.items())
    return f'Call server.act("{step.action}"{settings}) where it belongs in the test.'
