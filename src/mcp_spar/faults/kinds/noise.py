from typing import Annotated, Literal

from msgspec import Meta

from mcp_spar.base import limits
from mcp_spar.faults.base import STDIO, Cue, IndependentFault, check_size, from_base64, one_of
from mcp_spar.faults.plan import Plan, Stderr, Write


class Noise(IndependentFault, frozen=True, tag="noise"):
    """Writes a line from `text` or `base64` to `stream`, `repeat` times, ahead of the reply.

    With `newline = false` the reply follows on the same line. Writes block, as a real server's do.
    """

    transports = STDIO
    at_start = True

    text: str | None = None
    base64: str | None = None
    stream: Literal["stdout", "stderr"] = "stdout"
    repeat: Annotated[int, Meta(ge=1, le=1_000_000)] = 1
    newline: bool = True

    def __post_init__(self) -> None:
        one_of(self, "text", "base64")
        if len(self.text or from_base64(self.base64 or "")) * self.repeat > limits.MESSAGE_BYTES:
            raise ValueError(f"the noise is over the limit of {limits.MESSAGE_BYTES} bytes")

    def extra_bytes(self) -> int:
        return (len(self.text or from_base64(self.base64 or "")) + 1) * self.repeat

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        line = from_base64(self.base64 or "") if self.text is None else cue.fill_bytes(self.text)
        check_size(len(line) * self.repeat)
        data = (line + b"\n" if self.newline else line) * self.repeat
        return [Write(data) if self.stream == "stdout" else Stderr(data), *plan]
