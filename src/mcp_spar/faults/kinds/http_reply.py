import re
from typing import Annotated, Any, ClassVar

from msgspec import UNSET, Meta

from mcp_spar.faults.base import HTTP, Cue, Fault, from_base64, one_of
from mcp_spar.faults.plan import Act, Head, Plan, Write
from mcp_spar.protocol.jsonrpc import encode

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class HttpReply(Fault, frozen=True, tag="http-reply"):
    """Answers with any HTTP `status` and `headers`, and a body from `json`, `body` or `base64`."""

    transports: ClassVar[frozenset[str]] = HTTP
    refuses: ClassVar[bool] = True

    status: Annotated[int, Meta(ge=200, le=999)] = 200
    headers: dict[str, str | int] = {}
    json: Any = UNSET
    body: str | None = None
    base64: str | None = None

    def __post_init__(self) -> None:
        one_of(self, "json", "body", "base64", required=False)
        from_base64(self.base64 or "")
        for name, value in self.headers.items():
            if not _HEADER_NAME.fullmatch(name) or not str(value).isprintable():
                raise ValueError(f"{name!r} cannot be sent as a header; use the raw fault for that")

    def patience(self) -> float:
        waits = [str(v) for name, v in self.headers.items() if name.lower() == "retry-after"]
        return min(float(waits[0]), 10.0) if waits and waits[0].isdecimal() else 0.0

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        headers = {name: cue.fill_text(str(value)) for name, value in self.headers.items()}
        document = None
        if self.json is not UNSET:
            document = cue.fill(self.json)
            data, kind = encode(document), "application/json"
        elif self.base64 is not None:
            data, kind = from_base64(self.base64), "application/octet-stream"
        else:
            data, kind = cue.fill_bytes(self.body or ""), "text/plain; charset=utf-8"
        if data and "content-type" not in map(str.lower, headers):
            headers["Content-Type"] = kind
        actions = [step for step in plan if isinstance(step, Act)]
        return [*actions, Head(self.status, headers), Write(data, document)]
