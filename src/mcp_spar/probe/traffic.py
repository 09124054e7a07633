"""Reads traces as traffic: each message with its answer, and who sent it under which terms.

A trace may be another program's, with only `ts`, `pid`, `direction` and `payload`, and a payload
may be any JSON at all. Ids repeat across processes and sessions, so an answer is paired by its
exchange number where there is one, and otherwise with the last open request of its process.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct

from mcp_spar.protocol.jsonrpc import Json, RpcError, decode
from mcp_spar.protocol.revisions import META_CAPABILITIES, META_CLIENT, META_VERSION

# `mcp-spar probe` writes these events around a guided test.
START, END = "probe-start", "probe-end"


def at(value: Any, *path: str) -> Any:
    """The value at a path of keys, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def object_at(value: Any, *path: str) -> Json:
    return found if isinstance(found := at(value, *path), dict) else {}


def list_at(value: Any, *path: str) -> list[Any]:
    return found if isinstance(found := at(value, *path), list) else []


def text_at(value: Any, *path: str) -> str:
    return found if isinstance(found := at(value, *path), str) else ""


class Terms(Struct, frozen=True):
    """What a client has said of itself: in this request, or in its session's `initialize`."""

    revision: str = ""
    modern: bool = False
    client: str = ""
    capabilities: Json | None = None


class Sent(Struct):
    """One message or bare HTTP request. `trace` and `entry` say where it stands.

    `disturbed` means that a fault or a demand to sign in met it, so its answer proves nothing.
    `body` is a reply that is not a JSON-RPC response.
    """

    trace: str
    entry: int
    pid: str
    message: Json
    http: Json = {}
    terms: Terms = Terms()
    response: Json | None = None
    head: Json = {}
    body: Json | None = None
    disturbed: bool = False

    @property
    def method(self) -> str:
        return text_at(self.message, "method")

    @property
    def params(self) -> Json:
        return object_at(self.message, "params")

    @property
    def is_request(self) -> bool:
        return bool(self.method) and self.message.get("id") is not None

    @property
    def tool(self) -> str:
        return text_at(self.params, "name") if self.method == "tools/call" else ""

    @property
    def result(self) -> Json:
        return object_at(self.response, "result")

    @property
    def status(self) -> int:
        return status if isinstance(status := self.head.get("status"), int) else 0

    @property
    def was_refused(self) -> bool:
        return at(self.response, "error") is not None or self.status >= 400

    @property
    def was_served(self) -> bool:
        """Whether a result came back, or for what gets none, whether it was taken."""
        has_result = self.response is not None and "result" in self.response
        return not self.was_refused and (has_result or not self.is_request)

    @property
    def needs_input(self) -> bool:
        return self.result.get("resultType") == "input_required"

    @property
    def succeeded(self) -> bool:
        return self.was_served and not self.result.get("isError") and not self.needs_input

    def header(self, name: str) -> str | None:
        value = at(self.http, "headers", name.lower())
        return value if isinstance(value, str) else None

    def follows(self, other: "Sent") -> bool:
        return self.trace == other.trace and self.entry > other.entry


class Traffic:
    """`calls` are the client's messages and `bare` its HTTP requests that carry none.

    `pushed` holds the server's own requests and notifications, and `events` the entries that are
    not messages. Of a trace with guided tests, only the last one counts.
    """

    def __init__(self, traces: Mapping[str, Sequence[Json]], only: str | None = None) -> None:
        self.calls: list[Sent] = []
        self.bare: list[Sent] = []
        self.pushed: list[Sent] = []
        self.events: list[Sent] = []
        for name, entries in traces.items():
            _Reader(self, name).read(entries)
        if only is not None:
            self._keep(only.casefold())

    def using(self, method: str) -> list[Sent]:
        return [call for call in self.calls if call.method == method and not call.disturbed]

    def calling(self, tool: str) -> list[Sent]:
        return [call for call in self.using("tools/call") if call.tool == tool]

    def happened(self, event: str) -> list[Sent]:
        return [found for found in self.events if found.message["event"] == event]

    def _keep(self, name: str) -> None:
        for sent in (self.calls, self.bare, self.pushed):
            # Bare HTTP outside a session, such as a sign-in, has no name to go by.
            nameless = sent is self.bare
            sent[:] = [
                s
                for s in sent
                if name in s.terms.client.casefold() or (nameless and not s.terms.client)
            ]


def last_start(entries: Sequence[Json]) -> int | None:
    """Where the last guided test begins."""
    places = range(len(entries) - 1, -1, -1)
    return next((place for place in places if entries[place].get("event") == START), None)


class _Reader:
    def __init__(self, traffic: Traffic, trace: str) -> None:
        self._traffic = traffic
        self._trace = trace
        self._exchanges: dict[tuple[str, str], list[Sent]] = {}
        self._open: dict[tuple[str, str, str], list[Sent]] = {}
        # By process and session. The session "" is the one that the process opened last.
        self._terms: dict[tuple[str, str], Terms] = {}

    def read(self, entries: Sequence[Json]) -> None:
        start = last_start(entries) or 0
        for number, entry in enumerate(entries[start:], start + 1):
            pid, direction = str(entry.get("pid")), entry.get("direction")
            key = None if entry.get("exchange") is None else (pid, str(entry["exchange"]))
            if direction == "in" or entry.get("event") == "http":
                found = [self._sent(number, pid, m, entry) for m in _messages_in(entry)]
                if key is not None:
                    self._exchanges[key] = found
                for sent in found:
                    self._take(sent, is_bare=direction != "in")
                continue
            exchange = self._exchanges.get(key, []) if key else []
            if direction == "out":
                for message in _messages_in(entry):
                    self._give(Sent(self._trace, number, pid, message), exchange)
            elif isinstance(entry.get("event"), str):
                self._note(Sent(self._trace, number, pid, entry), exchange)

    def _sent(self, number: int, pid: str, message: Json, entry: Json) -> Sent:
        http = object_at(entry, "http")
        headers = {name.lower(): value for name, value in object_at(http, "headers").items()}
        sent = Sent(self._trace, number, pid, message, http and {**http, "headers": headers})
        meta = object_at(sent.params, "_meta")
        if META_VERSION in meta or META_CAPABILITIES in meta or sent.method == "server/discover":
            sent.terms = _terms(meta, True, META_VERSION, META_CLIENT, META_CAPABILITIES)
            self._terms[pid, "modern"] = sent.terms
        elif sent.method == "initialize":
            sent.terms = _terms(sent.params, False, "protocolVersion", "clientInfo", "capabilities")
            self._terms[pid, ""] = sent.terms
        elif session := sent.header("mcp-session-id"):
            sent.terms = self._terms.get((pid, session), Terms())
        elif message:
            sent.terms = self._terms.get((pid, "")) or self._bare_terms(pid)
        return sent

    def _bare_terms(self, pid: str) -> Terms:
        """A modern client's message that says nothing of itself."""
        last = self._terms.get((pid, "modern"))
        return Terms() if last is None else Terms(modern=True, client=last.client)

    def _take(self, sent: Sent, is_bare: bool) -> None:
        if is_bare:
            self._traffic.bare.append(sent)
        elif sent.method:
            self._traffic.calls.append(sent)
            self._await_answer("in", sent)
        else:
            self._answer("out", sent, [])

    def _give(self, sent: Sent, exchange: list[Sent]) -> None:
        sent.terms = exchange[0].terms if exchange else self._terms.get((sent.pid, ""), Terms())
        if sent.method:
            self._traffic.pushed.append(sent)
            self._await_answer("out", sent)
            return
        if (call := self._answer("in", sent, exchange)) is None:
            for unanswered in exchange:
                unanswered.body = sent.message
            return
        agreed = text_at(call.result, "protocolVersion")
        if call.method == "initialize" and agreed:
            call.terms = Terms(agreed, False, call.terms.client, call.terms.capabilities)
            session = text_at(call.head, "headers", "mcp-session-id")
            self._terms[call.pid, ""] = self._terms[call.pid, session] = call.terms

    def _await_answer(self, direction: str, sent: Sent) -> None:
        if sent.is_request:
            self._open.setdefault((direction, sent.pid, repr(sent.message["id"])), []).append(sent)

    def _answer(self, direction: str, reply: Sent, exchange: list[Sent]) -> Sent | None:
        if "result" not in reply.message and "error" not in reply.message:
            return None
        waiting = self._open.get((direction, reply.pid, repr(reply.message.get("id"))), [])
        for place in reversed(range(len(waiting))):
            if not exchange or any(waiting[place] is sent for sent in exchange):
                waiting[place].response = reply.message
                return waiting.pop(place)
        return None

    def _note(self, event: Sent, exchange: list[Sent]) -> None:
        self._traffic.events.append(event)
        kind = event.message["event"]
        for sent in exchange:
            if kind == "head":
                sent.head = event.message
                session = text_at(sent.head, "headers", "mcp-session-id")
                if session and sent.method == "initialize":
                    self._terms[sent.pid, session] = sent.terms
            sent.disturbed |= kind == "fault" or (kind == "head" and sent.status in (401, 403))


def _messages_in(entry: Json) -> Iterator[Json]:
    """What is not a JSON object counts as an empty message."""
    payload = entry.get("payload")
    if isinstance(payload, str):
        try:
            payload = decode(payload.encode(errors="replace"))
        except RpcError:
            payload = None
    for message in payload if isinstance(payload, list) and payload else [payload]:
        yield message if isinstance(message, dict) else {}


def _terms(source: Json, modern: bool, version: str, client: str, capabilities: str) -> Terms:
    name = f"{text_at(source, client, 'name')} {text_at(source, client, 'version')}".strip()
    declared = source.get(capabilities)
    return Terms(
        text_at(source, version), modern, name, declared if isinstance(declared, dict) else None
    )
