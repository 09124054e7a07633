from typing import Literal

from mcp_spar.faults.base import CannotAct, Cue, Fault
from mcp_spar.faults.plan import Close, Hang, Plan, Reset, Wait


class AfterReply(Fault, frozen=True, tag="after-reply"):
    """Sends the whole reply, but does not end the HTTP response properly.

    `then` is `hang` (it stays open), `close` or `reset`. On stdio the last two close stdout, and
    the process lives on.
    """

    alters = "bytes"

    then: Literal["hang", "close", "reset"]

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        if self.then == "hang" and cue.transport == "stdio":
            raise CannotAct("stdout stays open after every reply")
        # A reset discards what the client has not read yet.
        endings: dict[str, Plan] = {
            "hang": [Hang()],
            "close": [Close()],
            "reset": [Wait(0.3), Reset()],
        }
        return [*plan, *endings[self.then]]
