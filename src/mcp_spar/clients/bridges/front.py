"""One client in front of a bridge. It writes all that it sends and gets into a trace.

It does what any client owes the protocol: it follows pages and rounds of input, answers the
server's requests, and resumes a stream. It mends nothing.
"""

import asyncio
import time
from contextlib import suppress
from typing import Any

from mcp_spar.clients.answer import PIPE_ENDED, SESSION_ENDED, Answer
from mcp_spar.clients.bridges.process import BridgeProcess
from mcp_spar.mcp_client import failures
from mcp_spar.mcp_client.connection import LISTS, Connection
from mcp_spar.mcp_client.connector import offered_revisions
from mcp_spar.mcp_client.evidence import ConnectionLog, LoggedMessage
from mcp_spar.mcp_client.handshake import PROBE_SECONDS, Greeting, Handshake
from mcp_spar.mcp_client.link import Link
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.values import json_in, object_at, objects_at

FORM = "elicitation/create"
_ANSWERS: dict[str, Json] = {
    FORM: {"action": "decline"},
    "roots/list": {"roots": [{"uri": "file:///project", "name": "project"}]},
    "sampling/createMessage": {
        "role": "assistant",
        "content": {"type": "text", "text": "Yes."},
        "model": "scripted",
    },
}
# The runner ends a step, so the front needs no timer of its own.
_NO_TIMEOUT = 86_400.0
_MOST_PAGES = 100
_PROGRESS = "progress-"


class Front:
    """`number` tells its entries from those of another client. `connect` is that operation."""

    def __init__(self, bridge: BridgeProcess, connect: Json, trace: list[Json], number: int):
        self._bridge, self._trace, self._number = bridge, trace, number
        self._features = set(connect.get("features", ()))
        has_forms = "elicit" in connect.get("ops", ()) or "forms" in self._features
        self.answers = dict(_ANSWERS) if has_forms else {}
        self._link: Link | None = None
        self._listening: asyncio.Task[Json] | None = None
        self._connection: Connection

    async def connect(self) -> Answer:
        self._link = link = await self._bridge.new_link(ConnectionLog(self._note))
        link.answers = self.answers
        self._add({"event": "start", "transport": link.name})
        greeting = await self._greet(link)
        link.revision = greeting.revision
        self._connection = Connection(link, greeting, _NO_TIMEOUT, renews_session=False)
        self._connection.most_pages = _MOST_PAGES
        if "subscriptions" in self._features and greeting.revision.modern:
            wanted = {"notifications": {"toolsListChanged": True}}
            listening = self._connection.request("subscriptions/listen", wanted)
            self._listening = asyncio.create_task(listening)
        return Answer(outcome="result", seen=greeting.instructions or "")

    async def listed(self, kind: str) -> list[Any]:
        items = await self._connection.list_all(kind)
        if kind == "resources":
            with suppress(failures.McpFailure):  # The trace shows what became of them.
                await self._connection.request(LISTS["resourceTemplates"])
        return items

    async def ask(self, method: str, params: Json, cancel_after: float | None = None) -> Answer:
        """Each request has a `_meta` and asks for progress, so that a loss of either shows."""
        assert self._link is not None
        request_id, start = self._link.next_id(), len(self._trace)
        meta = {"progressToken": f"{_PROGRESS}{request_id}", "com.example/origin": "front"}
        try:
            async with asyncio.timeout(cancel_after):
                params = {**params, "_meta": meta}
                result = await self._connection.request(method, params, request_id)
        except TimeoutError:
            await self._connection.cancel(request_id, "The user cancelled it.")
            return Answer(outcome="error", seen="The application cancelled the call.")
        if (kind := result.get("resultType", "complete")) != "complete":
            raise failures.BadReply(f"it has the unknown resultType {kind!r}")
        return Answer(
            outcome="tool-error" if result.get("isError") else "result",
            seen=encode(result).decode(),
            details={"forms": forms} if (forms := self._forms_since(start)) else {},
        )

    def answer_to(self, failure: failures.McpFailure) -> Answer:
        """All that the front was given. A type leads only where it tells code what to do next."""
        seen = str(failure)
        if isinstance(failure, failures.ErrorReply):
            seen = encode(failure.error).decode()
        elif isinstance(failure, failures.HttpFailure):
            fields = {"status": failure.status, "body": json_in(failure.body.encode())}
            fields["body"] = failure.body if fields["body"] is None else fields["body"]
            shown = ("content-type", "location", "retry-after", "www-authenticate")
            fields |= {name: failure.headers[name] for name in shown if name in failure.headers}
            has_session = self._link is not None and self._link.session is not None
            kind = f"{SESSION_ENDED}: " if failure.status == 404 and has_session else ""
            seen = kind + encode(fields).decode()
        elif isinstance(failure, failures.Exited) and self._bridge.is_a_pipe:
            seen = f"{PIPE_ENDED}: {failure}"
        return Answer(outcome="error", seen=seen)

    async def close(self, gently: bool) -> None:
        if self._listening is not None:
            self._listening.cancel()
            await asyncio.gather(self._listening, return_exceptions=True)
        if self._link is not None:
            link, self._link = self._link, None
            await link.close(gently)

    async def _greet(self, link: Link) -> Greeting:
        """Like an SDK, it tries the modern era only in a scenario that is about it."""
        if self._features & {"modern", "negotiation"}:
            return await Handshake(link, offered_revisions(None), {}).run(PROBE_SECONDS)
        try:
            return await Handshake(link, offered_revisions("legacy"), {}).run(0)
        except failures.NoCommonRevision as refusal:
            if not (modern := [r for r in offered_revisions("modern") if r.name in refusal.theirs]):
                raise
        return await Handshake(link, modern, {}).run(0)

    def _forms_since(self, start: int) -> list[Json]:
        messages = [object_at(entry, "payload") for entry in self._trace[start:]]
        rounds = [object_at(message, "result", "inputRequests") for message in messages]
        asked = [*messages, *(request for each in rounds for request in each.values())]
        return [object_at(m, "params") for m in objects_at(asked) if m.get("method") == FORM]

    def _note(self, logged: LoggedMessage) -> None:
        """As in a server's trace, `in` is from the client."""
        if logged.kind == "raw" and self._bridge.port is None:
            self._add({"event": "bridge-noise", "text": logged.payload})
        elif logged.kind in ("message", "raw"):
            direction = "in" if logged.direction == "sent" else "out"
            self._add({"direction": direction, "payload": logged.payload})

    def _add(self, entry: Json) -> None:
        self._trace.append({"ts": time.time(), "pid": self._number, **entry})
