from typing import Literal

from msgspec.structs import replace

from mcp_spar.faults.base import LINE_ENDS, STDIO, Fault, Framing


class Lines(Fault, frozen=True, tag="lines"):
    """Ends the reply's line with `line_end`, or `none`, and with `multiline` pretty-prints it."""

    transports = STDIO

    line_end: Literal["lf", "crlf", "cr", "none"] = "lf"
    multiline: bool = False

    def __post_init__(self) -> None:
        if self.line_end == "lf" and not self.multiline:
            raise ValueError("give line_end or multiline")

    def on_framing(self, framing: Framing) -> Framing:
        line_end = LINE_ENDS.get(self.line_end, b"")
        return replace(framing, line_end=line_end, multiline=self.multiline)
