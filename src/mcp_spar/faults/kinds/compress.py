from typing import Literal

from mcp_spar.faults.base import HTTP, Cue, Fault, head_in, reply_in
from mcp_spar.faults.plan import Head, Plan, Write

_WINDOW_BITS = {"gzip": 31, "deflate": 15}


class Compress(Fault, frozen=True, tag="compress"):
    """Compresses the body as `format`, whatever the client accepts.

    `declare = false` leaves out `Content-Encoding`. For the header alone, use `headers`.
    """

    transports = HTTP
    alters = "bytes"

    format: Literal["gzip", "deflate"] = "gzip"
    declare: bool = True

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        import zlib

        (start, head), _ = head_in(plan, cue), reply_in(plan)
        packer = zlib.compressobj(wbits=_WINDOW_BITS[self.format])
        last = max(index for index, step in enumerate(plan) if isinstance(step, Write))
        packed = list(plan)
        for index, step in enumerate(plan):
            if isinstance(step, Write):
                mode = zlib.Z_FINISH if index == last else zlib.Z_SYNC_FLUSH
                packed[index] = Write(packer.compress(step.data) + packer.flush(mode), step.message)
        if self.declare:
            headers = {**head.headers, "Content-Encoding": self.format}
            packed[start] = Head(head.status, headers, head.without)
        return packed
