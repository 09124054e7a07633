from typing import Annotated

from msgspec import Meta

from mcp_spar.faults.base import ENVELOPE_BYTES, Cue, Fault, check_size
from mcp_spar.faults.plan import Plan, Send, Wait
from mcp_spar.protocol.jsonrpc import notification
from mcp_spar.protocol.values import at


class Progress(Fault, frozen=True, tag="progress"):
    """Takes `seconds` to reply, and reports progress `count` times on the way.

    As a real server does, it reports only if the request has a `progressToken`. Give `token` to
    report under that one, asked or not.
    """

    adds_output = True
    shapes_stream = True

    seconds: Annotated[float, Meta(ge=0, le=86_400)] = 1
    count: Annotated[int, Meta(ge=1, le=100_000)] = 4
    token: str | int | None = None

    def patience(self) -> float:
        return self.seconds

    def extra_bytes(self) -> int:
        return self._size(self.token)

    def _size(self, token: object) -> int:
        return self.count * (len(str(token)) + 2 * ENVELOPE_BYTES)

    def on_messages(self, plan: Plan, cue: Cue) -> Plan:
        token = at(cue.params, "_meta", "progressToken") if self.token is None else self.token
        if token is None:
            return [Wait(self.seconds), *plan]
        check_size(self._size(token))
        reports: Plan = []
        for done in range(1, self.count + 1):
            params = {"progressToken": token, "progress": done, "total": self.count}
            report = Send(notification("notifications/progress", params))
            reports += [report, Wait(self.seconds / self.count)]
        return [*reports, *plan]
