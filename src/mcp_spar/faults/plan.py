"""A reply plan: what a transport is to do, as values.

Over HTTP a plan that runs out ends its response cleanly, and an empty plan is 202 Accepted.
"""

from typing import Any

import msgspec

from mcp_spar.protocol.jsonrpc import Json


class Send(msgspec.Struct, frozen=True):
    """A JSON-RPC message, still to be framed."""

    message: Any


class Head(msgspec.Struct, frozen=True):
    """An HTTP status line and headers. `without` names those that must not be added by default."""

    status: int
    headers: dict[str, str]
    without: tuple[str, ...] = ()


class Write(msgspec.Struct, frozen=True):
    """Bytes. Over HTTP they are body after a Head, and go straight to the socket without one.

    `message` is the JSON-RPC message that these bytes complete, if any. The trace records it.
    """

    data: bytes
    message: Any = None


class Wait(msgspec.Struct, frozen=True):
    seconds: float


class Hang(msgspec.Struct, frozen=True):
    """Sends nothing more, and keeps the connection open."""


class Close(msgspec.Struct, frozen=True):
    """Closes the connection, or stdout, without ending the reply."""


class Reset(msgspec.Struct, frozen=True):
    """Drops the connection with a TCP reset."""


class Exit(msgspec.Struct, frozen=True):
    code: int


class Stderr(msgspec.Struct, frozen=True):
    data: bytes


class Act(msgspec.Struct, frozen=True):
    """An action on the server, as a scenario's step would take it."""

    action: str
    settings: Json = {}


class ChangeTools(msgspec.Struct, frozen=True):
    """Changes what the server offers. The pipeline carries it out, so no transport meets it."""

    add: list[Json]
    remove: tuple[str, ...]


class Push(msgspec.Struct, frozen=True):
    """Messages for the session's GET stream, `seconds` apart. The pipeline carries it out too."""

    messages: list[Json]
    seconds: float


class Linger(msgspec.Struct, frozen=True):
    """Makes the process outlive its stdin. A `grandchild` is started again behind a launcher."""

    seconds: float
    ignore_sigterm: bool
    grandchild: bool


class Park(msgspec.Struct, frozen=True):
    """Opens a resumable stream and keeps `message` for the client that resumes it."""

    message: Any
    retry_ms: int


Output = Send | Head | Write | Stderr | Park
# These steps are taken even if a fault drops the reply.
Effect = Act | ChangeTools | Push
PlanStep = Output | Effect | Wait | Hang | Close | Reset | Exit | Linger
Plan = list[PlanStep]


def is_plain(plan: Plan) -> bool:
    """Whether the plan is one message, or none, with nothing odd about its delivery."""
    return not plan or (len(plan) == 1 and type(plan[0]) is Send)


def is_response(message: Any) -> bool:
    return isinstance(message, dict) and "method" not in message
