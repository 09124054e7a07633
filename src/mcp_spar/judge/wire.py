"""Reads a trace as exchanges: each request with what the server did about it."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec

from mcp_spar.protocol.jsonrpc import Json, RpcError, decode
from mcp_spar.protocol.revisions import META_VERSION
from mcp_spar.scenarios.model import Step, as_tuple


class ServerFailure(msgspec.Struct, frozen=True):
    """What the server said when it refused."""

    message: str | None = None
    status: int | None = None
    code: str | None = None
    correlation_id: str | None = None


class WireExchange(msgspec.Struct):
    """`position` is the request's place in the trace. `request` is empty for bare HTTP."""

    position: int
    ts: float
    pid: int
    request: Json
    http: Json
    sent: list[Any] = []
    events: dict[str, Json] = {}

    @property
    def method(self) -> str | None:
        return self.request.get("method")

    @property
    def params(self) -> Json:
        params = self.request.get("params")
        return params if isinstance(params, dict) else {}

    @property
    def fault(self) -> Json | None:
        return self.events.get("fault")

    @property
    def status(self) -> int | None:
        return self.events.get("head", {}).get("status")

    @property
    def response(self) -> Json | None:
        """The JSON-RPC response that went out whole under this request's id."""
        for message in self.messages:
            if "result" in message or "error" in message:
                if "id" in self.request and message.get("id") == self.request["id"]:
                    return message
        return None

    @property
    def messages(self) -> list[Json]:
        """What went out as JSON objects, those that a fault wrote as plain bytes included."""
        found = [m for payload in self.sent for m in as_tuple(payload) if isinstance(m, dict)]
        return found or _objects_in("".join(part for part in self.sent if isinstance(part, str)))

    @property
    def headers(self) -> Json:
        """The request's HTTP headers, with lower-case names."""
        headers: Json = self.http.get("headers", {})
        return headers

    @property
    def reply_headers(self) -> Json:
        headers: Json = self.events.get("head", {}).get("headers", {})
        return headers

    @property
    def is_modern(self) -> bool:
        meta = self.params.get("_meta")
        return isinstance(meta, dict) and META_VERSION in meta

    @property
    def fault_kinds(self) -> list[str]:
        return list((self.fault or {}).get("faults", ()))

    @property
    def held_a_result(self) -> bool:
        """Whether a whole result went out, though perhaps garbled or under another id."""
        if "cut" in self.fault_kinds or (self.status or 200) >= 300 or self.failure:
            return False
        garbled = {"encoding", "replace", "wrap"}.intersection(self.fault_kinds)
        in_text = any(isinstance(part, str) and '"result"' in part for part in self.sent)
        return bool(garbled) or in_text or any("result" in m for m in self.messages)

    @property
    def result(self) -> Json | None:
        result = (self.response or {}).get("result")
        return result if isinstance(result, dict) else None

    @property
    def succeeded(self) -> bool:
        """Whether a final, successful result went out."""
        result = self.result
        if result is None or result.get("isError") or (self.status or 200) >= 300:
            return False
        return result.get("resultType") != "input_required"

    @property
    def continues_a_call(self) -> bool:
        return "requestState" in self.params or "inputResponses" in self.params

    @property
    def failure(self) -> ServerFailure | None:
        status = self.status if self.status and self.status >= 400 else None
        if self.result is not None and self.result.get("isError"):
            return ServerFailure(" ".join(texts_of(self.result)) or None)
        unnamed = [m for m in self.messages if m.get("error") and m.get("id") is None]
        body = self.response or next(iter(unnamed), None)
        body = body or (self.sent[-1] if self.sent and status else None)
        if isinstance(body, dict) and (status or body.get("error") is not None):
            error = body["error"] if isinstance(body.get("error"), dict) else body
            fields = {**error, **(error["data"] if isinstance(error.get("data"), dict) else {})}
            message = error.get("message") or error.get("error_description")
            code, correlation = fields.get("code"), fields.get("correlationId")
            return ServerFailure(_text(message), status, _text(code), _text(correlation))
        if status is None:
            return None
        is_a_sentence = isinstance(body, str) and "<" not in body and len(body) < 500
        return ServerFailure(str(body).strip() if is_a_sentence else None, status)

    def belongs_to(self, step: Step) -> bool:
        if step.kind == "connect":
            return self.method in ("initialize", "server/discover")
        if step.method is None or self.method != step.method:
            return False
        return step.call is None or self.params.get("name") == step.call


def exchanges_in(trace: Iterable[Json]) -> list[WireExchange]:
    found: list[WireExchange] = []
    by_number: dict[tuple[Any, Any], list[WireExchange]] = {}
    for position, entry in enumerate(trace):
        key = (entry.get("pid"), entry.get("exchange"))
        if entry.get("direction") == "in" or entry.get("event") == "http":
            messages = [m for m in as_tuple(entry.get("payload")) if isinstance(m, dict)] or [{}]
            http, pid = entry.get("http", {}), entry.get("pid", 0)
            by_number[key] = [WireExchange(position, entry["ts"], pid, m, http) for m in messages]
            found += by_number[key]
            continue
        for exchange in by_number.get(key, ()) if key[1] is not None else ():
            if "direction" in entry:
                exchange.sent.append(entry.get("payload"))
            else:
                exchange.events.setdefault(entry["event"], entry)
    return found


def revision_spoken(exchanges: Iterable[WireExchange]) -> str | None:
    """The revision of the last request that the server took up, or else of the first one."""
    asked, agreed = None, None
    for exchange in exchanges:
        meta = exchange.params.get("_meta")
        version = meta.get(META_VERSION) if isinstance(meta, dict) else None
        if exchange.method == "initialize":
            version = (exchange.result or exchange.params).get("protocolVersion")
        if isinstance(version, str):
            asked = asked or version
            if exchange.result is not None:
                agreed = version
    return agreed or asked


def texts_of(result: Json) -> list[str]:
    """The texts in a tool result, a resource or a prompt."""
    blocks = [
        *as_tuple(result.get("content")),
        *as_tuple(result.get("contents")),
        *(m.get("content") for m in as_tuple(result.get("messages")) if isinstance(m, dict)),
    ]
    texts = [block.get("text") for block in blocks if isinstance(block, dict)]
    return [text for text in texts if isinstance(text, str)]


def _objects_in(text: str) -> list[Json]:
    """The JSON objects in a body, in stdio lines or in one-line events."""
    found = []
    for piece in (text, *text.split("\n")) if "{" in text else ():
        with suppress(RpcError):
            found.append(decode(piece.removeprefix("data:").encode(errors="replace")))
    return [value for value in found if isinstance(value, dict)]


def _text(value: Any) -> str | None:
    return None if value is None or value == "" else str(value)
