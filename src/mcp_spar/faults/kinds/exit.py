from typing import Annotated

from msgspec import Meta

from mcp_spar.faults.base import STDIO, Cue, IndependentFault, in_place_of_reply
from mcp_spar.faults.plan import Exit, Plan, Stderr


class ProcessExit(IndependentFault, frozen=True, tag="exit"):
    """Ends the server's process with `code`, writing `stderr` first.

    It exits in place of the reply, or with `after_reply` once the handler has run and answered.
    """

    transports = STDIO
    refuses = True
    at_start = True
    keeps_other_output = True

    code: Annotated[int, Meta(ge=0, le=255)] = 1
    stderr: str = ""
    after_reply: bool = False

    def skips_handler(self) -> bool:
        return not self.after_reply

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        last_words = [Stderr(cue.fill_bytes(self.stderr) + b"\n")] if self.stderr else []
        kept = plan if self.after_reply else in_place_of_reply(plan, cue)
        return [*kept, *last_words, Exit(self.code)]
