from mcp_spar.faults.base import HTTP, Cue, IndependentFault, in_place_of_reply
from mcp_spar.faults.plan import Close, Plan, Reset


class ConnectionReset(IndependentFault, frozen=True, tag="reset"):
    """Drops the connection before any reply: by a TCP reset, or with `gentle` by a plain close."""

    transports = HTTP
    refuses = True

    gentle: bool = False

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        return in_place_of_reply(plan, cue, Close() if self.gentle else Reset())
