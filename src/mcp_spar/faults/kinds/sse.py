from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from mcp_spar.faults.base import HTTP, LINE_ENDS, Fault, Framing
from mcp_spar.faults.plan import Plan, Wait, Write


class Sse(Fault, frozen=True, tag="sse"):
    """Sends the reply as an event stream, in any style.

    `line_end` ends its lines, `multiline` spreads each message over several `data:` lines, `event`
    names the events (empty leaves the field out), and `space = false` drops the space after each
    colon. `preamble` is written first, as it stands: a comment or an empty event, say. It goes out
    `repeat` times, each followed by a wait of `seconds`.
    """

    transports = HTTP
    shapes_stream = True

    line_end: Literal["lf", "crlf", "cr"] = "lf"
    multiline: bool = False
    event: str = "message"
    space: bool = True
    preamble: str = ""
    repeat: Annotated[int, Meta(ge=1, le=100_000)] = 1
    seconds: Annotated[float, Meta(ge=0, le=3_600)] = 0

    def patience(self) -> float:
        return self.repeat * self.seconds

    def extra_bytes(self) -> int:
        return self.repeat * len(self.preamble.encode(errors="surrogatepass"))

    def on_framing(self, framing: Framing) -> Framing:
        once: Plan = [Write(self.preamble.encode(errors="surrogatepass"))] if self.preamble else []
        if self.seconds:
            once.append(Wait(self.seconds))
        return replace(
            framing,
            sse=True,
            line_end=LINE_ENDS[self.line_end],
            multiline=self.multiline,
            preamble=once * self.repeat,
            event_name=self.event,
            space=self.space,
        )
