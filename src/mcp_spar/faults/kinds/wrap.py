from mcp_spar.faults.base import Cue, Fault, reply_in
from mcp_spar.faults.plan import Plan, Write


class Wrap(Fault, frozen=True, tag="wrap"):
    """Puts the texts `before` and `after` around the reply's bytes, ahead of its line end.

    In them `{length}` is the number of those bytes, as a `Content-Length` frame needs.
    """

    alters = "bytes"
    garbles = True

    before: str = ""
    after: str = ""

    def __post_init__(self) -> None:
        if not self.before and not self.after:
            raise ValueError("give before or after")

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        index, reply = reply_in(plan)
        body = reply.data.rstrip(b"\r\n")
        before, after = (
            cue.fill_bytes(text.replace("{length}", str(len(body))))
            for text in (self.before, self.after)
        )
        wrapped = Write(before + body + after + reply.data[len(body) :])
        return [*plan[:index], wrapped, *plan[index + 1 :]]
