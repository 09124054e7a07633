from mcp_spar.faults.base import Cue, IndependentFault, from_base64, in_place_of_reply, one_of
from mcp_spar.faults.plan import Plan, Write


class Raw(IndependentFault, frozen=True, tag="raw"):
    """Sends exactly the bytes of `text` or `base64` in place of the reply.

    On stdio no newline is added. Over HTTP they replace the status line and headers too, and the
    connection then closes; for an odd body in a sound reply, use `http-reply`.
    """

    refuses = True
    adds_output = True

    text: str | None = None
    base64: str | None = None

    def __post_init__(self) -> None:
        one_of(self, "text", "base64")
        from_base64(self.base64 or "")

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        data = from_base64(self.base64 or "") if self.text is None else cue.fill_bytes(self.text)
        return in_place_of_reply(plan, cue, Write(data))
