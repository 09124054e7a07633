from typing import Annotated, ClassVar

from msgspec import Meta

from mcp_spar.faults.base import STDIO, Cue, Fault
from mcp_spar.faults.plan import Exit, Plan, Stderr, Write, is_response


class ProcessExit(Fault, frozen=True, tag="exit"):
    """Ends the server's process with `code` in place of the reply, writing `stderr` first."""

    transports: ClassVar[frozenset[str]] = STDIO
    refuses: ClassVar[bool] = True

    code: Annotated[int, Meta(ge=0, le=255)] = 1
    stderr: str = ""

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        kept = [s for s in plan if not (isinstance(s, Write) and is_response(s.message))]
        last_words = [Stderr(cue.fill_bytes(self.stderr) + b"\n")] if self.stderr else []
        return [*kept, *last_words, Exit(self.code)]
