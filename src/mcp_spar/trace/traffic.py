"""The one reading of a trace: typed entries, and each request paired with its replies.

Ids repeat across processes and sessions, so a reply is paired by its exchange number where it has
one, and otherwise with the last open request of its process that has its id.
"""

from collections.abc import Iterable

from msgspec.structs import asdict, replace

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.revisions import (
    LATEST_LEGACY,
    META_CAPABILITIES,
    META_CLIENT,
    META_VERSION,
    REVISIONS,
)
from mcp_spar.protocol.values import object_at, objects_at, text_at
from mcp_spar.trace.entries import ActionTaken, Received, TraceEntry, UpstreamFailed, Written, typed
from mcp_spar.trace.exchange import ClientTerms, E, TracedExchange, is_response, objects_in
from mcp_spar.trace.tasks import link_tasks


class Traffic:
    """`exchanges` is all that the client sent. `pushed` is the server's own requests and
    notifications, each with the client's response.

    The entries are numbered from `start`, for a caller that has only the end of a trace.
    Unless it `is_exact`, redaction may have changed one copy of a value and not another.
    """

    def __init__(
        self, stored: Iterable[Json], source: str = "", start: int = 0, *, is_exact: bool = False
    ) -> None:
        self.is_exact = is_exact
        self.entries = [typed(entry, place, source) for place, entry in enumerate(stored, start)]
        self.exchanges: list[TracedExchange] = []
        self.pushed: list[TracedExchange] = []
        self._numbered: dict[tuple[int, int | None], list[TracedExchange]] = {}
        self._open: dict[tuple[bool, int, str], list[TracedExchange]] = {}
        for entry in self.entries:
            self._add(entry)
        self._note_terms()
        link_tasks(self.exchanges, self.pushed)

    def of_kind(self, kind: type[E], start: int = 0, end: int | None = None) -> list[E]:
        return [entry for entry in self.entries[start:end] if isinstance(entry, kind)]

    def upstream_failure(self) -> UpstreamFailed | None:
        """The first that is the real server's fault.

        Some legacy servers die of the modern probe, and clients then rightly start them again. And
        once a client has left, it may be our own clean-up that ends the server.
        """
        left = set()
        for entry in self.entries:
            if entry.event == "stdin-closed":
                left.add(entry.pid)
            elif isinstance(entry, UpstreamFailed) and entry.method != "server/discover":
                if entry.pid not in left:
                    return entry
        return None

    def server_is_down(self, position: int | None = None) -> bool:
        """Whether an action had taken the server down, before that entry or at the end."""
        actions = [taken.action for taken in self.of_kind(ActionTaken, end=position)]
        return [a for a in actions if a in ("server-down", "server-up")][-1:] == ["server-down"]

    @property
    def revision(self) -> str | None:
        """The revision of the last request that the server took up, or else of the first one."""
        naming = [
            e
            for e in self.exchanges
            if e.terms.revision and (e.is_modern or e.method == "initialize")
        ]
        agreed = [exchange for exchange in naming if exchange.result is not None]
        return (agreed[-1:] or naming)[0].terms.revision if naming else None

    def _add(self, entry: TraceEntry) -> None:
        key = (entry.pid, entry.exchange)
        if isinstance(entry, Received):
            found = [_exchange(entry, message) for message in _messages(entry) or [{}]]
            self.exchanges += found
            if entry.exchange is not None:
                self._numbered[key] = found
            self._pair(entry, found, from_client=True)
        elif isinstance(entry, Written):
            own = self._numbered.get(key, [])
            for exchange in own:
                exchange.replies.append(entry)
            found = [_exchange(entry, m) for m in _messages(entry) if "method" in m or not own]
            self.pushed += [message for message in found if message.method]
            self._pair(entry, found, from_client=False)
        else:
            for exchange in self._numbered.get(key, ()):
                exchange.events.append(entry)

    def _pair(self, entry: TraceEntry, found: list[TracedExchange], *, from_client: bool) -> None:
        for message in found:
            if message.is_request:
                self._open.setdefault((from_client, entry.pid, repr(message.id)), []).append(
                    message
                )
            elif is_response(message.request):
                if waiting := self._open.get((not from_client, entry.pid, repr(message.id))):
                    reply = Written(position=entry.position, ts=entry.ts, payload=message.request)
                    waiting.pop().replies.append(reply)

    def _note_terms(self) -> None:
        # By process and session. The session "" is the one that the process opened last.
        sessions: dict[tuple[int, str], ClientTerms] = {}
        last_modern: dict[int, ClientTerms] = {}
        both = [(e, True) for e in self.exchanges] + [(e, False) for e in self.pushed]
        for sent, from_client in sorted(both, key=lambda pair: pair[0].position):
            pid, meta = sent.pid, object_at(sent.params, "_meta")
            if not from_client:
                own = self._numbered.get((pid, sent.exchange))
                sent.terms = own[0].terms if own else sessions.get((pid, ""), sent.terms)
            elif sent.is_modern or META_CAPABILITIES in meta or sent.method == "server/discover":
                sent.terms = _terms(meta, True, META_VERSION, META_CLIENT, META_CAPABILITIES)
                last_modern[pid] = ClientTerms(modern=True, client=sent.terms.client)
            elif sent.method == "initialize":
                asked = _terms(sent.params, False, "protocolVersion", "clientInfo", "capabilities")
                agreed = text_at(sent.result, "protocolVersion") or _legacy(asked.revision)
                sent.terms = sessions[pid, ""] = replace(asked, revision=agreed)
                sessions[pid, sent.reply_headers.get("mcp-session-id", "")] = sent.terms
            elif session := sent.header("mcp-session-id"):
                sent.terms = sessions.get((pid, session), sent.terms)
            elif sent.request:
                sent.terms = sessions.get((pid, "")) or last_modern.get(pid, sent.terms)


def _legacy(asked: str) -> str:
    """A handshake may offer a modern revision, but can only ever agree on a legacy one."""
    return LATEST_LEGACY.name if asked in REVISIONS and REVISIONS[asked].modern else asked


def _messages(entry: Received | Written) -> list[Json]:
    payload = entry.payload
    # Another program's trace may hold messages as text. Ours does so only for what is not one.
    is_text = isinstance(payload, str) and (entry.size is None or isinstance(entry, Written))
    return objects_in(payload) if is_text else objects_at(payload)


def _exchange(entry: Received | Written, message: Json) -> TracedExchange:
    method, params = text_at(message, "method") or None, object_at(message, "params")
    return TracedExchange(request=message, method=method, params=params, **asdict(entry))


def _terms(source: Json, modern: bool, version: str, client: str, capabilities: str) -> ClientTerms:
    name = f"{text_at(source, client, 'name')} {text_at(source, client, 'version')}".strip()
    declared = source.get(capabilities)
    return ClientTerms(
        text_at(source, version), modern, name, declared if isinstance(declared, dict) else None
    )
