from typing import Annotated

from msgspec import Meta

from mcp_spar.faults.base import Cue, Fault, check_size
from mcp_spar.faults.plan import Plan, Send, is_response
from mcp_spar.protocol.jsonrpc import encode


class Duplicate(Fault, frozen=True, tag="duplicate"):
    """Sends the reply `times` times. Over HTTP that makes it an event stream."""

    shapes_stream = True

    times: Annotated[int, Meta(ge=2, le=10_000)] = 2

    def copies(self) -> int:
        return self.times

    def on_messages(self, plan: Plan, cue: Cue) -> Plan:
        sent = [step.message for step in plan if isinstance(step, Send)]
        check_size(self.times * sum(len(encode(each)) for each in sent if is_response(each)))
        repeated: Plan = []
        for step in plan:
            is_reply = isinstance(step, Send) and is_response(step.message)
            repeated += [step] * (self.times if is_reply else 1)
        return repeated
