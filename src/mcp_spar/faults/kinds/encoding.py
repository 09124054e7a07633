from mcp_spar.faults.base import CannotAct, Cue, Fault, reply_in
from mcp_spar.faults.plan import Plan, Write


class Encoding(Fault, frozen=True, tag="encoding"):
    """Writes the reply in `charset`, such as `cp949`, `latin-1`, `utf-16` or `utf-8-sig`.

    The last two start with a byte order mark. A character that the charset lacks becomes `?`.
    """

    alters = "bytes"
    garbles = True

    charset: str

    def __post_init__(self) -> None:
        try:
            "".encode(self.charset)
        except LookupError:
            raise ValueError(f"{self.charset!r} is not a charset that Python knows") from None

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        index, reply = reply_in(plan)
        data = reply.data.decode(errors="replace").encode(self.charset, errors="replace")
        if data == reply.data:
            raise CannotAct(f"the reply is the same in {self.charset}; put other characters in it")
        return [*plan[:index], Write(data), *plan[index + 1 :]]
