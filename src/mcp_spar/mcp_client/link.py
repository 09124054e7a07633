"""What all transports share: reading messages, and keeping a log of what was not one.

A link has no timeouts of its own. Whoever waits on it sets one.
"""

import asyncio
from abc import abstractmethod
from collections.abc import Coroutine, Mapping
from contextlib import suppress
from typing import Any

from mcp_spar.base import limits
from mcp_spar.mcp_client import messages
from mcp_spar.mcp_client.evidence import KEPT_CHARACTERS, ConnectionLog, LoggedMessage, keep
from mcp_spar.mcp_client.failures import BadReply, McpFailure, PastALimit
from mcp_spar.mcp_client.peer import Answer, RpcPeer
from mcp_spar.protocol import jsonrpc
from mcp_spar.protocol.jsonrpc import Json, Message, RequestId, RpcError
from mcp_spar.protocol.lenient import NOT_JSON, TOO_DEEP, LenientLines
from mcp_spar.protocol.revisions import Revision

Headers = Mapping[str, str]

MOST_BACKGROUND_TASKS = 100


def too_large() -> BadReply:
    return PastALimit(f"it is over the limit of {limits.MESSAGE_BYTES // 2**20} MiB")


def too_deep() -> BadReply:
    return PastALimit(f"its JSON is nested deeper than the limit of {limits.JSON_DEPTH} levels")


class Link(RpcPeer):
    name: str
    # The id of the legacy HTTP session, where there is one.
    session: str | None = None

    def __init__(self, evidence: ConnectionLog) -> None:
        super().__init__()
        self.evidence = evidence
        # The result that we give to each kind of request from the server. Others are refused.
        self.answers: Mapping[str, Json] = {}
        # Set once the handshake has chosen it.
        self.revision: Revision | None = None
        # The request last sent, to name when time runs out.
        self.method = "the opening GET"
        # Set to accept what is clear, though it is not UTF-8 JSON on one line.
        self.lenient: LenientLines | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._broken: McpFailure | None = None
        self._observer_error: Exception | None = None

    @abstractmethod
    async def open(self) -> None: ...

    @abstractmethod
    async def _transmit(self, data: bytes, headers: Headers, answer: Answer | None) -> None:
        """Sends one message. A transport whose reply carries the answer also reads that."""

    @abstractmethod
    async def _release(self, gently: bool) -> None: ...

    async def listen(self) -> None:
        """Opens a channel for the server's own messages, where the transport needs one."""

    @property
    def is_broken(self) -> bool:
        return self._broken is not None

    async def close(self, gently: bool = True) -> None:
        for task in self._tasks:
            task.cancel()
        try:
            await asyncio.gather(*self._tasks, return_exceptions=True)
        finally:
            await self._release(gently)

    async def send(
        self, message: Json | bytes, headers: Headers | None = None, answer: Answer | None = None
    ) -> None:
        if self._broken is not None:
            raise self._broken
        if isinstance(message, bytes):
            self.observe(LoggedMessage("sent", "raw", message.decode(errors="replace")))
        else:
            self.observe(LoggedMessage("sent", "message", message))
            message = jsonrpc.encode(message)
        await self._transmit(message, headers or {}, answer)

    async def ask(
        self, message: Json | bytes, request_id: RequestId | None, headers: Headers | None = None
    ) -> Json:
        """Sends a request as it is, and returns its result."""
        answer = self.expect(request_id)
        try:
            await self.send(message, headers, answer)
            outcome = await answer
        finally:
            self._waiting.pop(request_id, None)
        if self._observer_error is not None:
            raise self._observer_error
        if isinstance(outcome, McpFailure):
            raise outcome
        return messages.result_of(outcome)

    async def ask_in(
        self, revision: Revision, method: str, params: Json | None, id: Any, schema: Any = None
    ) -> Json:
        """Sends a request in the form that `revision` has, and returns its result."""
        self.method = method
        request = messages.build(id, method, params, revision, self.answers)
        return await self.ask(request, id, messages.mirrored_headers(request, revision, schema))

    def observe(self, traffic: LoggedMessage) -> None:
        if self.evidence.observer is not None:
            try:
                self.evidence.observer(traffic)
            except OSError as error:  # Such as a closed pipe. It is raised later, in `ask`.
                self.evidence.observer, self._observer_error = None, error

    def fall_back(self, reason: str) -> None:
        self.observe(LoggedMessage("sent", "note", reason))

    def _receive(self, data: bytes) -> None:
        """Takes one line, event or body from the server."""
        if self.lenient is None:
            return self._receive_whole(data)
        for raw, value in self.lenient.feed(data):
            self._receive_whole(raw if value in (NOT_JSON, TOO_DEEP) else jsonrpc.encode(value))

    def _receive_whole(self, data: bytes) -> None:
        try:
            value = jsonrpc.decode(data)
        except jsonrpc.TooDeep:
            return self.fail_waiting(too_deep())
        except RpcError:
            return self._note_noise(data)
        for item in value if isinstance(value, list) and value else [value]:
            try:
                message = self.parse(item)
            except RpcError as error:
                self._note_noise(data if item is value else jsonrpc.encode(item))
                request_id = jsonrpc.readable_id(item)
                if request_id is not None and {"jsonrpc", "result", "error"} & item.keys():
                    problem = error.message.removeprefix("Invalid request: ").rstrip(".")
                    if item.get("jsonrpc") == "2.0":
                        problem = 'it has neither "result" nor "error"'
                    if "method" not in item:
                        self.settle(request_id, BadReply(problem, item))
            else:
                self.dispatch(message)

    def dispatch(self, message: Message) -> None:
        self.observe(LoggedMessage("received", "message", message.raw))
        super().dispatch(message)

    def on_request(self, method: str, params: Json) -> Json | None:
        result = {} if method == "ping" else self.answers.get(method)
        if result is None:
            keep(self.evidence.refused, method)
        return result

    def on_stray(self, response: Json) -> None:
        keep(self.evidence.strays, jsonrpc.encode(response).decode())

    def write(self, message: Json) -> None:
        async def send() -> None:
            with suppress(McpFailure):  # The request that is waiting reports a link that is down.
                await self.send(message)

        self._spawn(send())

    def _note_noise(self, data: bytes) -> None:
        text = data[: 4 * KEPT_CHARACTERS].decode(errors="replace").rstrip("\r")
        self.evidence.noise_count += 1
        keep(self.evidence.noise, text)
        self.observe(LoggedMessage("received", "raw", text))

    def _break(self, failure: McpFailure) -> None:
        """Nothing more can be sent or received."""
        self._broken = self._broken or failure
        self.fail_waiting(self._broken)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        if len(self._tasks) >= MOST_BACKGROUND_TASKS:
            work.close()
            return
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
