from typing import Annotated, Literal

from msgspec import Meta

from mcp_spar.faults.base import HTTP, CannotAct, Cue, Fault
from mcp_spar.faults.plan import Close, Effect, Park, Plan, Reset, Send, Wait, is_response


class ParkReply(Fault, frozen=True, tag="park"):
    """Opens a stream with an event id and breaks it, keeping the reply for a GET that resumes it.

    `retry_ms` is the wait that the client is asked for, and `then` is `end`, `close` or `reset`.
    Only legacy sessions can resume; a modern request just loses its reply.
    """

    transports = HTTP
    withholds_reply = True
    replaces_stream = True

    retry_ms: Annotated[int, Meta(ge=0, le=3_600_000)] = 500
    then: Literal["end", "close", "reset"] = "end"

    def patience(self) -> float:
        return self.retry_ms / 1000

    def on_messages(self, plan: Plan, cue: Cue) -> Plan:
        replies = [s.message for s in plan if isinstance(s, Send) and is_response(s.message)]
        if not replies:
            raise CannotAct("there is no reply to keep")
        kept = [step for step in plan if isinstance(step, Effect)]
        # A reset discards what the client has not read yet, so let it read the event id.
        endings: dict[str, Plan] = {"end": [], "close": [Close()], "reset": [Wait(0.3), Reset()]}
        return [*kept, Park(replies[0], self.retry_ms), *endings[self.then]]
