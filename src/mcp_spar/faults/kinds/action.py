from typing import Any

from mcp_spar.faults.base import CannotAct, Cue, IndependentFault
from mcp_spar.faults.plan import Act, Plan


class Action(IndependentFault, frozen=True, tag="action"):
    """Takes an `action` on the server, with `arguments`, as a step would.

    It comes after the handler and ahead of the reply, or with `after_reply` once that has gone out.
    """

    action: str
    arguments: dict[str, Any] = {}
    after_reply: bool = False

    def actions(self) -> dict[str, dict[str, Any]]:
        return {self.action: self.arguments}

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        if not cue.method and (self.after_reply or self.action == "server-down"):
            raise CannotAct("an action cannot follow the reply to a request that has no message")
        act = Act(self.action, self.arguments)
        return [*plan, act] if self.after_reply else [act, *plan]
