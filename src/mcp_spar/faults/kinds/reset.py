from mcp_spar.faults.base import HTTP, Cue, Fault, in_place_of_reply
from mcp_spar.faults.plan import Close, Plan, Reset


class ConnectionReset(Fault, frozen=True, tag="reset"):
    """Drops the connection before any reply: by a TCP reset, or with `gentle` by a plain close."""

    transports = HTTP
    refuses = True
    needs = "anything"
    alters = "nothing"

    gentle: bool = False

    def drops_reply(self) -> bool:
        return True

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        return in_place_of_reply(plan, cue, Close() if self.gentle else Reset())
