from typing import Annotated

from msgspec import Meta

from mcp_spar.faults.base import HTTP, Cue, Fault, check_headers, head_in
from mcp_spar.faults.plan import Head, Plan


class Headers(Fault, frozen=True, tag="headers"):
    """Keeps the reply's body, and changes its `status`, or the headers in `set` and `remove`."""

    transports = HTTP
    needs = "message"
    alters = "bytes"

    set: dict[str, str | int] = {}
    remove: tuple[str, ...] = ()
    status: Annotated[int, Meta(ge=200, le=999)] | None = None

    def __post_init__(self) -> None:
        if not self.set and not self.remove and self.status is None:
            raise ValueError("give set, remove or status")
        check_headers(self.set)

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        index, head = head_in(plan, cue)
        gone = {name.lower() for name in (*self.set, *self.remove)}
        headers = {name: value for name, value in head.headers.items() if name.lower() not in gone}
        headers.update({name: cue.fill_text(str(value)) for name, value in self.set.items()})
        changed = Head(self.status or head.status, headers, self.remove)
        return [*plan[:index], changed, *plan[index + 1 :]]
