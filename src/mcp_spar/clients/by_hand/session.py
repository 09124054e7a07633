"""The person's side of the chat. We see nothing of the host but its requests."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from mcp_spar.clients.by_hand.directions import tell
from mcp_spar.clients.hosts.session import HostSession, HostSetup
from mcp_spar.protocol.jsonrpc import Json

_TICK = 0.25
# What is over within this time is not worth a line.
_SECONDS_BEFORE_A_LINE = 2.0
_SECONDS_BETWEEN_LINES = 60.0


class PersonSession(HostSession):
    """`awaited` says what we are waiting for. Its turn ends only when the model ends it."""

    mode = "by hand"

    def __init__(self, setup: HostSetup, awaited: Callable[[], str]) -> None:
        super().__init__(setup, (), {})
        self._awaited = awaited

    async def send(self, text: str) -> None:
        """The person does that."""

    def on_event(self, event: Json) -> None:
        raise LookupError("We do not have the host's output.")

    async def until(self, condition: Callable[[], object]) -> None:
        words, due = "", 0.0
        while not condition():
            if words != (words := self._awaited()):
                due = time.monotonic() + _SECONDS_BEFORE_A_LINE
            if time.monotonic() >= due:
                tell(f"Waiting for {words}")
                due = time.monotonic() + _SECONDS_BETWEEN_LINES
            self._changed.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), _TICK)
