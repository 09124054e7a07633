"""One request of a trace, with all that the other side did about it."""

from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar

import msgspec

from mcp_spar.base.secret_patterns import FINGERPRINT
from mcp_spar.protocol.framing import EventParser
from mcp_spar.protocol.headers import mirrors
from mcp_spar.protocol.jsonrpc import Json, RpcError, decode
from mcp_spar.protocol.values import RequestFacts, object_at, objects_at, texts_of
from mcp_spar.trace.entries import HeadWritten, Received, RuleFired, TraceEntry, Written
from mcp_spar.trace.failure import ServerFailure, failure_in

E = TypeVar("E", bound=TraceEntry)


class ClientTerms(msgspec.Struct, frozen=True):
    """What a client has said of itself: in this request, or in its session's `initialize`."""

    revision: str = ""
    modern: bool = False
    client: str = ""
    capabilities: Json | None = None


class TracedExchange(Received, RequestFacts, kw_only=True, dict=True):
    """`request` is one message, even of a batch, and is empty for bare HTTP or unreadable bytes.

    `replies` and `events` are the later entries that belong to it, in order.
    """

    request: Json = {}
    method: str | None = None
    params: Json = {}
    terms: ClientTerms = ClientTerms()
    replies: list[Written] = []
    events: list[TraceEntry] = []
    # If the reply was a task: the requests about it, and how the client was told that it ended.
    task_requests: list["TracedExchange"] = []
    task_ending: Json | None = None

    def first(self, kind: type[E]) -> E | None:
        return next((event for event in self.events if isinstance(event, kind)), None)

    def mirrors(self, name: str, value: object, is_exact: bool = False) -> bool:
        """Unless the trace `is_exact`, redaction may have changed the header or the body alone."""
        header = self.header(name)
        is_redacted = not is_exact and header and FINGERPRINT.search(f"{header}{value}")
        return mirrors(header, value) or bool(is_redacted)

    def met(self, *events: str) -> bool:
        """Whether an event of one of these names, such as `disconnect`, belongs to it."""
        return any(entry.event in events for entry in self.events)

    def header(self, name: str) -> str | None:
        return self.headers.get(name.lower())

    @property
    def id(self) -> Any:
        return self.request.get("id")

    @property
    def is_request(self) -> bool:
        return self.method is not None and self.id is not None

    @property
    def is_modern(self) -> bool:
        return self.era == "modern"

    @property
    def fault(self) -> RuleFired | None:
        return self.first(RuleFired)

    @property
    def status(self) -> int | None:
        return head.status if (head := self.first(HeadWritten)) else None

    @property
    def reply_headers(self) -> dict[str, str]:
        return head.headers if (head := self.first(HeadWritten)) else {}

    @property
    def sent(self) -> list[Any]:
        """What went back: messages, and as text the bytes that were no whole message."""
        return [reply.payload for reply in self.replies]

    @cached_property
    def messages(self) -> list[Json]:
        """What went back as JSON objects, those that a fault wrote as plain bytes included."""
        found = [message for payload in self.sent for message in objects_at(payload)]
        if all("method" in message for message in found):
            text = "".join(payload for payload in self.sent if isinstance(payload, str))
            found += [message for message in objects_in(text) if message not in found]
        return found

    @property
    def response(self) -> Json | None:
        """The response to this request. For a task that has ended, that is its result or error."""
        if self.task_ending is None:
            return self.own_response
        return {"jsonrpc": "2.0", "id": self.id, **self.task_ending}

    @property
    def task(self) -> Json | None:
        """The task that the server answered with, in place of a result."""
        result = object_at(self.own_response, "result")
        return result if result.get("resultType") == "task" else None

    @cached_property
    def own_response(self) -> Json | None:
        """The JSON-RPC response that went back whole under this request's id."""
        answers = (m for m in self.messages if is_response(m) and m.get("id") == self.id)
        return next(answers, None) if self.method and "id" in self.request else None

    @property
    def was_abandoned(self) -> bool:
        """Whether the client cancelled, or closed the connection, before a response went back."""
        ends = [e.position for e in self.events if e.event in ("cancelled", "disconnect")]
        return bool(ends) and (self.response is None or ends[0] < self.replies[-1].position)

    @property
    def has_result(self) -> bool:
        """No client reads a result from the body of a redirect or of an HTTP error."""
        return "result" in (self.response or ()) and (self.status or 200) < 300

    @property
    def result(self) -> Json | None:
        result = (self.response or {}).get("result")
        return result if self.has_result and isinstance(result, dict) else None

    @property
    def error(self) -> Any:
        return (self.response or {}).get("error")

    @property
    def needs_input(self) -> bool:
        return (self.result or {}).get("resultType") == "input_required"

    @property
    def is_unfinished(self) -> bool:
        """Whether its result is only a question, or a task that was not seen to end."""
        return self.needs_input or (self.task is not None and self.task_ending is None)

    @property
    def succeeded(self) -> bool:
        """Whether a final, successful result went back."""
        return self.result is not None and not self.result.get("isError") and not self.is_unfinished

    @property
    def was_refused(self) -> bool:
        return self.error is not None or (self.status or 200) >= 400

    @property
    def was_served(self) -> bool:
        """Whether a result went back or, for what gets none, whether it was taken."""
        return not self.was_refused and (self.has_result or not self.is_request)

    @cached_property
    def failure(self) -> ServerFailure | None:
        status = self.status if (self.status or 200) >= 400 else None
        if (result := object_at(self.response, "result")).get("isError"):
            # Clients join several texts in many ways. The later ones are compared as content.
            return ServerFailure(next(filter(str.strip, texts_of(result)), None))
        unnamed = (m for m in self.messages if m.get("error") and m.get("id") is None)
        body: Any = self.response or next(unnamed, None)
        if body is None and status:
            text = "".join(part for part in self.sent if isinstance(part, str))
            values = (part for part in self.sent if not isinstance(part, str))
            body = next(values, None) or _json_or_text(text)
        return failure_in(body, status, self.reply_headers.get("www-authenticate", ""))


def _json_or_text(text: str) -> Any:
    with suppress(RpcError):
        return decode(text.encode(errors="replace"))
    return text


def is_response(message: Json) -> bool:
    return "method" not in message and ("result" in message or "error" in message)


def objects_in(text: str) -> list[Json]:
    """The JSON objects in text that is a body, stdio lines or an event stream."""
    if "{" not in text:
        return []
    data, found = text.encode(errors="replace"), []
    with suppress(RpcError):
        return objects_at(decode(data))
    events = EventParser(limit=2 * len(data)).feed(data + b"\n\n")
    for piece in (*data.split(b"\n"), *(event.data for event in events)):
        with suppress(RpcError):
            found += objects_at(decode(piece))
    return found
