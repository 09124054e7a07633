import re
from typing import Annotated

from msgspec import Meta

from mcp_spar.faults.base import CannotAct, Cue, Fault, one_of, reply_in
from mcp_spar.faults.plan import Plan, Wait, Write


class Split(Fault, frozen=True, tag="split"):
    """Writes the reply in two pieces, `seconds` apart.

    The break comes after `at` bytes, or after the first byte of the text `inside`. With neither, it
    comes inside the first character that takes several bytes.
    """

    alters = "bytes"

    at: Annotated[int, Meta(ge=1)] | None = None
    inside: Annotated[str, Meta(min_length=1)] | None = None
    seconds: Annotated[float, Meta(ge=0, le=3_600)] = 0.2

    def __post_init__(self) -> None:
        one_of(self, "at", "inside", required=False)

    def patience(self) -> float:
        return self.seconds

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        index, reply = reply_in(plan)
        mark = re.escape(self.inside.encode()) if self.inside else rb"[\xc2-\xf4]"
        found = re.search(mark, reply.data)
        at = self.at or (found.start() + 1 if found else 0)
        if not 0 < at < len(reply.data):
            raise CannotAct("the reply has no such place to break at")
        first, rest = Write(reply.data[:at]), Write(reply.data[at:], reply.message)
        return [*plan[:index], first, Wait(self.seconds), rest, *plan[index + 1 :]]
