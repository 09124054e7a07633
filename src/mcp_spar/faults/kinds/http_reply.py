from typing import Annotated, Any

from msgspec import UNSET, Meta

from mcp_spar.faults.base import (
    HTTP,
    Cue,
    IndependentFault,
    check_headers,
    from_base64,
    in_place_of_reply,
    one_of,
)
from mcp_spar.faults.plan import Head, Plan, Write
from mcp_spar.protocol.jsonrpc import encode


class HttpReply(IndependentFault, frozen=True, tag="http-reply"):
    """Answers with any HTTP `status` and `headers`, and a body from `json`, `body` or `base64`."""

    transports = HTTP
    refuses = True
    answers_any_http = True

    status: Annotated[int, Meta(ge=200, le=999)] = 200
    headers: dict[str, str | int] = {}
    json: Any = UNSET
    body: str | None = None
    base64: str | None = None

    def __post_init__(self) -> None:
        one_of(self, "json", "body", "base64", required=False)
        from_base64(self.base64 or "")
        check_headers(self.headers)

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
        return in_place_of_reply(plan, cue, Head(self.status, headers), Write(data, document))
