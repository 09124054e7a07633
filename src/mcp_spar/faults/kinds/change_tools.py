from typing import Any

from mcp_spar.faults.base import Cue, IndependentFault
from mcp_spar.faults.plan import ChangeTools, Plan


class ChangeToolList(IndependentFault, frozen=True, tag="change-tools"):
    """Adds the tools in `add`, written as in `[[tools]]`, and removes those named in `remove`.

    If the server declares `tools.listChanged`, it announces the change: to legacy sessions, and to
    modern clients that have subscribed. If not, the list changes unannounced.
    """

    method_specific = True
    changes_tools = True

    add: tuple[dict[str, Any], ...] = ()
    remove: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.add and not self.remove:
            raise ValueError("give add or remove")
        for tool in self.add:
            if not isinstance(tool.get("name"), str):
                raise ValueError("each tool in add needs a name")
            if not isinstance(tool.get("result", ""), str | dict):
                raise ValueError("a tool's result is text or a table")

    def removed_tools(self) -> tuple[str, ...]:
        return self.remove

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        return [ChangeTools(cue.fill(self.add), self.remove), *plan]
