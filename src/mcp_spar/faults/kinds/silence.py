from typing import ClassVar

from mcp_spar.faults.base import Cue, Fault
from mcp_spar.faults.plan import Hang, Plan


class Silence(Fault, frozen=True, tag="silence"):
    """Never answers. The connection stays open, and other requests are served."""

    refuses: ClassVar[bool] = True

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        return [Hang()]
