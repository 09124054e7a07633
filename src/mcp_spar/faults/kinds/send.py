from typing import Any

from mcp_spar.faults.base import Cue, Fault
from mcp_spar.faults.plan import Plan, Send


class SendMessages(Fault, frozen=True, tag="send"):
    """Sends extra JSON-RPC messages `before` and `after` the reply, adding `jsonrpc` if missing."""

    before: tuple[dict[str, Any], ...] = ()
    after: tuple[dict[str, Any], ...] = ()

    def __post_init__(self) -> None:
        if not self.before and not self.after:
            raise ValueError("give before or after")

    def on_messages(self, plan: Plan, cue: Cue) -> Plan:
        def sends(messages: tuple[dict[str, Any], ...]) -> Plan:
            return [Send({"jsonrpc": "2.0", **cue.fill(message)}) for message in messages]

        return [*sends(self.before), *plan, *sends(self.after)]
