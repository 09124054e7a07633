from typing import Annotated

from msgspec import Meta

from mcp_spar.faults.base import Cue, Fault, reply_in
from mcp_spar.faults.plan import Plan, Wait, Write

_MOST_PIECES = 100_000


class Trickle(Fault, frozen=True, tag="trickle"):
    """Writes the reply `size` bytes at a time, `seconds` apart."""

    alters = "bytes"

    size: Annotated[int, Meta(ge=1)] = 1
    seconds: Annotated[float, Meta(ge=0, le=3_600)] = 0.005

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        index, reply = reply_in(plan)
        if len(reply.data) > self.size * _MOST_PIECES:
            raise ValueError(f"trickle would write over {_MOST_PIECES} pieces; raise its size")
        pieces: Plan = []
        for start in range(0, len(reply.data), self.size):
            last = start + self.size >= len(reply.data)
            piece = reply.data[start : start + self.size]
            pieces += [Write(piece, reply.message)] if last else [Write(piece), Wait(self.seconds)]
        return [*plan[:index], *pieces, *plan[index + 1 :]]
