from typing import Annotated

from msgspec import Meta

from mcp_spar.faults.base import HTTP, Cue, IndependentFault, in_place_of_reply
from mcp_spar.faults.plan import Act, Close, Plan
from mcp_spar.protocol.jsonrpc import Json


class ClosePort(IndependentFault, frozen=True, tag="close-port"):
    """Drops every connection and refuses new ones, for `seconds` or until `server-up`.

    Sessions survive, as they do when a network fails.
    """

    transports = HTTP
    refuses = True

    seconds: Annotated[float, Meta(gt=0, le=86_400)] | None = None

    def actions(self) -> dict[str, Json]:
        return {"server-down": {"seconds": self.seconds}}

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        return in_place_of_reply(plan, cue, Act("server-down", {"seconds": self.seconds}), Close())
