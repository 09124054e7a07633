from typing import Annotated

from msgspec import Meta

from mcp_spar.faults.base import STDIO, Cue, IndependentFault
from mcp_spar.faults.plan import Linger, Plan


class LingerOn(IndependentFault, frozen=True, tag="linger"):
    """Keeps the process running for `seconds` after its stdin closes.

    With `ignore_sigterm` only SIGKILL ends it sooner. With `grandchild` the process that the client
    started is a launcher, which passes on no signal; that needs `when.start = true`.
    """

    transports = STDIO
    at_start = True
    method_specific = True

    seconds: Annotated[float, Meta(gt=0, le=86_400)] = 60
    ignore_sigterm: bool = False
    grandchild: bool = False

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        return [Linger(self.seconds, self.ignore_sigterm, self.grandchild), *plan]
