from typing import Annotated

from msgspec import Meta

from mcp_spar.faults.base import CannotAct, Cue, Fault, check_size, from_base64, one_of, reply_in
from mcp_spar.faults.plan import Plan, Write


class Replace(Fault, frozen=True, tag="replace"):
    """Replaces the first `old` in the reply's bytes by `text` or `base64`; with `all`, every one.

    It makes what no JSON encoder writes: `NaN`, a repeated key, a raw control character.
    """

    alters = "bytes"
    method_specific = True
    garbles = True

    old: Annotated[str, Meta(min_length=1)]
    text: str | None = None
    base64: str | None = None
    all: bool = False

    def __post_init__(self) -> None:
        one_of(self, "text", "base64")
        from_base64(self.base64 or "")

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        index, reply = reply_in(plan)
        if (old := cue.fill_bytes(self.old)) not in reply.data:
            raise CannotAct("the reply does not hold the text to replace")
        new = from_base64(self.base64 or "") if self.text is None else cue.fill_bytes(self.text)
        if self.all:
            check_size(len(reply.data) + reply.data.count(old) * (len(new) - len(old)))
        data = reply.data.replace(old, new, -1 if self.all else 1)
        return [*plan[:index], Write(data), *plan[index + 1 :]]
