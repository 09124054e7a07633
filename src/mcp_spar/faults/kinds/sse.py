from typing import ClassVar, Literal

from msgspec.structs import replace

from mcp_spar.faults.base import HTTP, Fault, Framing

_LINE_ENDS = {"lf": b"\n", "crlf": b"\r\n", "cr": b"\r"}


class Sse(Fault, frozen=True, tag="sse"):
    """Sends the reply as an event stream, in any legal style.

    `line_end` ends its lines, `multiline` spreads each message over several `data:` lines, and
    `preamble` is written first, as it stands: a comment or an empty event, say.
    """

    transports: ClassVar[frozenset[str]] = HTTP

    line_end: Literal["lf", "crlf", "cr"] = "lf"
    multiline: bool = False
    preamble: str = ""

    def on_framing(self, framing: Framing) -> Framing:
        return replace(
            framing,
            sse=True,
            line_end=_LINE_ENDS[self.line_end],
            multiline=self.multiline,
            preamble=self.preamble.encode(errors="surrogatepass"),
        )
