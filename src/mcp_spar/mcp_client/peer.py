"""One side of a JSON-RPC conversation: it pairs responses with requests, and answers requests.

It does no I/O. The MCP client's links build on it, and so do the hosts that speak JSON-RPC.
"""

import asyncio
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from mcp_spar.mcp_client import messages
from mcp_spar.mcp_client.failures import McpFailure
from mcp_spar.protocol import jsonrpc
from mcp_spar.protocol.jsonrpc import Json, Message, RequestId, RpcError

# The whole response to a request, or the reason why none will come.
Answer = asyncio.Future[Json | McpFailure]


class RpcPeer(ABC):
    # Codex's app-server leaves the `jsonrpc` member out of its messages.
    omits_version = False

    def __init__(self) -> None:
        self._waiting: dict[RequestId | None, Answer] = {}
        self.next_id = itertools.count(1).__next__
        # Once a raw line has gone unanswered, an error without an id may be its late answer.
        self.expects_error_without_id = False

    @abstractmethod
    def write(self, message: Json) -> None:
        """Sends a message, without waiting for it to leave."""

    def on_request(self, method: str, params: Json) -> Json | None:
        """The result for a request from the other side, or None to refuse it."""
        return None

    def on_notification(self, method: str, params: Json) -> None:  # noqa: B027
        """Takes a notification from the other side."""

    def on_stray(self, response: Json) -> None:  # noqa: B027
        """Takes a response that no request was waiting for."""

    def start_request(self, method: str, params: Json) -> Answer:
        answer = self.expect(request_id := self.next_id())
        self._write_in_dialect(jsonrpc.request(request_id, method, params))
        return answer

    def notify(self, method: str, params: Json | None = None) -> None:
        self._write_in_dialect(jsonrpc.notification(method, params))

    def expect(self, request_id: RequestId | None) -> Answer:
        self._waiting[request_id] = asyncio.get_running_loop().create_future()
        return self._waiting[request_id]

    def parse(self, value: Any) -> Message:
        """Raises RpcError for a value that is not a message."""
        if self.omits_version and isinstance(value, dict):
            return replace(jsonrpc.parse({"jsonrpc": "2.0", **value}), raw=value)
        return jsonrpc.parse(value)

    def dispatch(self, message: Message) -> None:
        if message.method is None:
            self._take_response(message)
        elif message.id is None:
            self.on_notification(message.method, message.params)
        elif (result := self.on_request(message.method, message.params)) is not None:
            self._write_in_dialect(jsonrpc.result(message.id, result))
        else:
            refusal = f"This client does not support {message.method}."
            self._write_in_dialect(RpcError(jsonrpc.METHOD_NOT_FOUND, refusal).response(message.id))

    def settle(self, request_id: RequestId | None, outcome: Json | McpFailure) -> bool:
        """Gives a waiting request its outcome. False if none was waiting under that id."""
        answer = self._waiting.pop(request_id, None)
        if answer is None or answer.done():
            return False
        answer.set_result(outcome)
        return True

    def fail_waiting(self, failure: McpFailure) -> None:
        for request_id in list(self._waiting):
            self.settle(request_id, failure)

    def _take_response(self, response: Message) -> None:
        key = response.id
        # An error without an id answers the request that the other side could not read.
        if key is None and "error" in response.raw and None not in self._waiting:
            if not self.expects_error_without_id:
                key = next(iter(self._waiting), None)
        if not self.settle(key, response.raw):
            self.on_stray(response.raw)

    def _write_in_dialect(self, message: Json) -> None:
        if self.omits_version:
            del message["jsonrpc"]
        self.write(message)


class PipePeer(RpcPeer):
    """A peer whose other side is a process, which may end while we wait for it."""

    @abstractmethod
    async def until(self, condition: Callable[[], object]) -> None:
        """Waits for messages to make `condition` true. Raises if the process ends first."""

    async def request(self, method: str, params: Json) -> Json:
        """The result of one request. Raises McpFailure if there is none."""
        answer = self.start_request(method, params)
        await self.until(answer.done)
        if isinstance(outcome := answer.result(), McpFailure):
            raise outcome
        return messages.result_of(outcome)
