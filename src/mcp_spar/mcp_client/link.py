"""What all transports share: pairing answers with requests, and answering the server's own.

A link knows nothing of timeouts; whoever waits on it sets one.
"""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Coroutine, Mapping
from contextlib import suppress
from typing import Any

from mcp_spar.base import limits
from mcp_spar.mcp_client.evidence import (
    KEPT_CHARACTERS,
    ConnectionLog,
    LoggedMessage,
    Observer,
    keep,
)
from mcp_spar.mcp_client.failures import BadReply, McpFailure
from mcp_spar.protocol import jsonrpc
from mcp_spar.protocol.jsonrpc import Json, Message, RequestId, RpcError
from mcp_spar.protocol.revisions import Revision

Answer = asyncio.Future[Json | McpFailure]
Headers = Mapping[str, str]

MOST_BACKGROUND_TASKS = 100


def too_large() -> BadReply:
    return BadReply(f"it is over the limit of {limits.MESSAGE_BYTES // 2**20} MiB")


class Link(ABC):
    name: str

    def __init__(self, evidence: ConnectionLog, observer: Observer | None) -> None:
        self.evidence = evidence
        # Set once the handshake has chosen it.
        self.revision: Revision | None = None
        self._observer = observer
        self._waiting: dict[RequestId | None, Answer] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._broken: McpFailure | None = None
        self._observer_error: Exception | None = None
        # Once a raw line has gone unanswered, an error without an id may be its late answer.
        self.owes_idless_error = False

    @abstractmethod
    async def open(self) -> None: ...

    @abstractmethod
    async def _transmit(self, data: bytes, headers: Headers, answer: Answer | None) -> None:
        """Sends one message. A transport whose reply carries the answer also reads that."""

    @abstractmethod
    async def _release(self, gently: bool) -> None: ...

    async def listen(self) -> None:  # noqa: B027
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
        """Sends a request, and returns the whole response."""
        answer: Answer = asyncio.get_running_loop().create_future()
        self._waiting[request_id] = answer
        try:
            await self.send(message, headers, answer)
            outcome = await answer
        finally:
            self._waiting.pop(request_id, None)
        if self._observer_error is not None:
            raise self._observer_error
        if isinstance(outcome, McpFailure):
            raise outcome
        return outcome

    def observe(self, traffic: LoggedMessage) -> None:
        if self._observer is not None:
            try:
                self._observer(traffic)
            except OSError as error:  # Such as a closed pipe. A reading task must not die of it.
                self._observer, self._observer_error = None, error

    def fall_back(self, reason: str) -> None:
        keep(self.evidence.fallbacks, reason)
        self.observe(LoggedMessage("sent", "note", reason))

    def _receive(self, data: bytes) -> None:
        """Takes one line, event or body from the server."""
        try:
            value = jsonrpc.decode(data)
        except RpcError:
            self._note_noise(data)
            return
        for item in value if isinstance(value, list) and value else [value]:
            try:
                message = self._parse(item)
            except RpcError as error:
                self._note_noise(data if item is value else jsonrpc.encode(item))
                request_id = jsonrpc.readable_id(item)
                if request_id is not None and {"jsonrpc", "result", "error"} & item.keys():
                    problem = error.message.removeprefix("Invalid request: ").rstrip(".")
                    if item.get("jsonrpc") == "2.0":
                        problem = 'it has neither "result" nor "error"'
                    if "method" not in item:
                        self._settle(request_id, BadReply(problem, item))
            else:
                self._dispatch(message)

    def _parse(self, value: Any) -> Message:
        return jsonrpc.parse(value)

    def _dispatch(self, message: Message) -> None:
        self.observe(LoggedMessage("received", "message", message.raw))
        if message.is_request:
            self._spawn(self._send_quietly(self._response_to(message)))
        elif message.method is None:
            key = message.id
            # An error without an id answers the request that the server could not read.
            if key is None and "error" in message.raw and None not in self._waiting:
                if not self.owes_idless_error:
                    key = next(iter(self._waiting), None)
            if not self._settle(key, message.raw):
                keep(self.evidence.strays, jsonrpc.encode(message.raw).decode())

    def _response_to(self, request: Message) -> Json:
        if request.method == "ping":
            return jsonrpc.result(request.id, {})
        keep(self.evidence.refused, str(request.method))
        refusal = f"This client does not support {request.method}."
        return RpcError(jsonrpc.METHOD_NOT_FOUND, refusal).response(request.id)

    async def _send_quietly(self, response: Json) -> None:
        with suppress(McpFailure):  # The request under way reports a link that is down.
            await self.send(response)

    def _note_noise(self, data: bytes) -> None:
        text = data[: 4 * KEPT_CHARACTERS].decode(errors="replace").rstrip("\r")
        self.evidence.noise_count += 1
        keep(self.evidence.noise, text)
        self.observe(LoggedMessage("received", "raw", text))

    def _settle(self, request_id: RequestId | None, outcome: Json | McpFailure) -> bool:
        answer = self._waiting.pop(request_id, None)
        if answer is None or answer.done():
            return False
        answer.set_result(outcome)
        return True

    def _fail_waiting(self, failure: McpFailure) -> None:
        for request_id in list(self._waiting):
            self._settle(request_id, failure)

    def _break(self, failure: McpFailure) -> None:
        """Nothing more can be sent or received."""
        self._broken = self._broken or failure
        self._fail_waiting(self._broken)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        if len(self._tasks) >= MOST_BACKGROUND_TASKS:
            work.close()
            return
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
