"""One request on its way through the server, and the session that it may belong to."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeAlias, TypeVar

import msgspec

from mcp_spar.faults.plan import ChangeTools, Plan, Push
from mcp_spar.protocol.jsonrpc import Json, Message, RequestId, RpcError
from mcp_spar.protocol.revisions import Revision
from mcp_spar.scenarios.matching import Seen
from mcp_spar.toolsets.context import Identity

T = TypeVar("T")
# A value, or an awaitable if there is something to wait for. This serves the one hot path: a call
# of a plain tool function is answered without a task. Any other code is a plain coroutine.
Soon: TypeAlias = Awaitable[T] | T
Sender = Callable[[Json], None]
# A JSON-RPC response, a plan that no fault may change, or None if no reply is due.
Outcome: TypeAlias = Json | Plan | None


class Session:
    """A stdio connection or an HTTP session. `revision` is None until `initialize`."""

    def __init__(self, push: Sender) -> None:
        self.push = push  # For messages that belong to no request.
        self.revision: Revision | None = None
        self.client_info: Json = {}
        self.capabilities: Json = {}
        self.log_level = "debug"
        self.subscribed: set[str] = set()
        self.in_flight: dict[RequestId, Exchange] = {}
        self.awaited: dict[RequestId, asyncio.Future[Json]] = {}
        self.questions_asked = 0
        self.closers: list[Callable[[], None]] = []
        self._pushing: set[asyncio.Task[None]] = set()

    def end(self) -> None:
        """Cancels its requests, and lets a backend free what it keeps for the session."""
        for exchange in list(self.in_flight.values()):
            exchange.cancel()
        for task in self._pushing:
            task.cancel()
        while self.closers:
            self.closers.pop()()

    def push_slowly(self, messages: list[Json], seconds: float) -> None:
        """Pushes the messages `seconds` apart, until the session ends."""

        async def push_all() -> None:
            for message in messages:
                self.push(message)
                await asyncio.sleep(seconds)

        self._pushing.add(task := asyncio.create_task(push_all()))
        task.add_done_callback(self._pushing.discard)

    def opened_by(self, exchange: "Exchange") -> None:
        """Called when `initialize` succeeds."""


class HttpRequest(msgspec.Struct, frozen=True, gc=False):
    """`headers` ignores case. `own_stream` is false for the old HTTP+SSE transport."""

    method: str
    path: str
    headers: Mapping[str, str]
    own_stream: bool = True


class Exchange(msgspec.Struct):
    """`message` is None for an HTTP request that carries none, such as a GET.

    `send` puts a message ahead of the reply. The backend fills in `revision` and, for HTTP,
    `status` and `headers`. `refusal` is what the transport will answer unless a rule or sign-in
    refuses first, as for a session that has ended. Sign-in sets `write_refusal` if the caller may
    not write, because only the backend knows which of an upstream's tools write.

    `waits` says that the plan depends on a handler or a delay. `task` makes the plan, and `writer`
    sends it if that is another task.
    """

    number: int
    message: Message | None
    send: Sender
    session: Session | None = None
    http: HttpRequest | None = None
    refusal: RpcError | None = None
    identity: Identity | None = None
    write_refusal: Callable[[], Plan] | None = None
    revision: Revision | None = None
    status: int = 200
    headers: dict[str, str] = {}
    streaming: bool = False
    cancellable: bool = True
    waits: bool = False
    task: "asyncio.Future[Any] | None" = None
    writer: "asyncio.Future[Any] | None" = None

    @property
    def transport(self) -> str:
        return "stdio" if self.http is None else "http"

    @property
    def seen(self) -> Seen:
        verb, path = (self.http.method, self.http.path) if self.http else (None, None)
        if self.message is None:
            return Seen(http_method=verb, path=path)
        return Seen(self.message.method, self.message.params, self.message.is_request, verb, path)

    def run(self, work: Awaitable[T]) -> "asyncio.Future[T]":
        """Runs work that waits as a task that the client can cancel."""
        self.task = task = asyncio.ensure_future(work)
        session, request_id = self.session, self.message.id if self.message else None
        if session is not None and request_id is not None:
            session.in_flight[request_id] = self
            task.add_done_callback(lambda _: session.in_flight.pop(request_id, None))
        return task

    def cancel(self) -> None:
        if self.task is not None and self.cancellable:
            # A task that is cancelled before it starts never runs its clean-up, so let it start.
            self.task.get_loop().call_soon(self.task.cancel)


class Backend(ABC):
    """What answers a message when no fault does: our toolsets, or an upstream server."""

    # The request can go to the upstream as the bytes that it came in.
    passes_bytes = False

    @abstractmethod
    def handle(self, exchange: Exchange, message: Message) -> Soon[Outcome]: ...

    def must_read(self, exchange: Exchange) -> bool:
        """Whether this request has to go through `handle`, although bytes could pass."""
        return True

    @abstractmethod
    def carry_out(self, step: ChangeTools | Push, session: Session | None) -> None:
        """Takes a step of a plan that only the backend can take, or raises CannotAct."""

    @abstractmethod
    async def close(self) -> None: ...


async def settled(value: Soon[T]) -> T:
    return await value if isinstance(value, Awaitable) else value
