from typing import Annotated, Literal

from msgspec import Meta

from mcp_spar.faults.base import Cue, Fault, reply_in
from mcp_spar.faults.plan import Close, Hang, Plan, Reset, Write


class Cut(Fault, frozen=True, tag="cut"):
    """Sends only the first `keep` bytes of the reply: half by default, and never all.

    `then` is `close` (the connection or stdout), `reset` (as `close` on stdio), `hang`, or `end`,
    which finishes the HTTP response or the stdio line as if nothing were missing.
    """

    refuses = True
    alters = "bytes"
    truncates = True

    keep: Annotated[int, Meta(ge=0)] | None = None
    then: Literal["close", "reset", "hang", "end"] = "close"

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        index, reply = reply_in(plan)
        size = len(reply.data.rstrip())
        keep = size // 2 if self.keep is None else min(self.keep, max(size - 1, 0))
        endings: dict[str, Plan] = {
            "close": [Close()],
            "reset": [Reset()],
            "hang": [Hang()],
            "end": [Write(b"\n" if cue.transport == "stdio" else b"")],
        }
        return [*plan[:index], Write(reply.data[:keep]), *endings[self.then]]
