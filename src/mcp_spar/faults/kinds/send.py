from collections.abc import Iterable
from typing import Annotated, Any

from msgspec import Meta

from mcp_spar.faults.base import ENVELOPE_BYTES, Cue, Fault, check_size
from mcp_spar.faults.plan import Plan, Push, Send, Wait, is_response
from mcp_spar.protocol.jsonrpc import encode


class SendMessages(Fault, frozen=True, tag="send"):
    """Sends extra JSON-RPC messages `before` and `after` the reply, adding `jsonrpc` if missing.

    Each list goes out `repeat` times, with `seconds` between any two messages. Over HTTP the reply
    becomes an event stream. With `standalone` they go on a legacy session's GET stream instead, or
    wait for it to open, as they do when the rule selects a notification.
    """

    needs = "message"
    adds_output = True
    shapes_stream = True

    before: tuple[dict[str, Any], ...] = ()
    after: tuple[dict[str, Any], ...] = ()
    repeat: Annotated[int, Meta(ge=1, le=100_000)] = 1
    seconds: Annotated[float, Meta(ge=0, le=3_600)] = 0
    standalone: bool = False

    def __post_init__(self) -> None:
        if not self.before and not self.after:
            raise ValueError("give before or after")

    def patience(self) -> float:
        return len(self.before) * self.repeat * self.seconds

    def reply_bytes(self) -> int:
        return self._size(m for m in self.before + self.after if is_response(m))

    def extra_bytes(self) -> int:
        return self._size(m for m in self.before + self.after if not is_response(m))

    def _size(self, messages: Iterable[Any]) -> int:
        return self.repeat * sum(len(encode(message)) + ENVELOPE_BYTES for message in messages)

    def on_messages(self, plan: Plan, cue: Cue) -> Plan:
        def send(message: dict[str, Any]) -> Send:
            return Send({"jsonrpc": "2.0", **cue.fill(message)})

        check_size(self._size(cue.fill(self.before + self.after)))
        if cue.transport == "http" and (self.standalone or cue.id is None):
            messages = self.before * self.repeat + self.after * self.repeat
            return [Push([send(message).message for message in messages], self.seconds), *plan]
        gap: Plan = [Wait(self.seconds)] if self.seconds else []
        before = [step for message in self.before for step in (send(message), *gap)]
        after = [step for message in self.after for step in (*gap, send(message))]
        return [*before * self.repeat, *plan, *after * self.repeat]
