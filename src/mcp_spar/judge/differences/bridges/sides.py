"""The two sides of a step, and the comparison of one value across them."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import msgspec

from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.differences.model import Change, Grade
from mcp_spar.judge.differences.values import compare_values
from mcp_spar.judge.differences.wording import sentence
from mcp_spar.protocol import revisions
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import object_at
from mcp_spar.trace.exchange import TracedExchange
from mcp_spar.trace.traffic import Traffic

TO_FRONT, TO_SERVER = "the client in front", "the server"
_OWN_META = (
    *(revisions.META_VERSION, revisions.META_CAPABILITIES, revisions.META_CLIENT),
    *(revisions.META_SERVER, revisions.META_LOG_LEVEL, revisions.META_SUBSCRIPTION),
    "progressToken",
)
# White space around these means nothing.
_PROSE = ("/instructions", "/description")
HANDSHAKES = ("initialize", "server/discover")
_OF_THE_MODERN_ERA = ("resultType", "ttlMs", "cacheScope")


class Loss(msgspec.Struct, frozen=True):
    """`part` is the part of a step that the comparison for every client also looks at, if any."""

    change: Change
    grade: Grade
    tool: str | None = None
    part: str | None = None
    is_to_server: bool = False


class BothSides:
    def __init__(self, step: Evidence, front: Traffic) -> None:
        self.step, self.front = step, front
        later = [s.started for s in step.record.steps if s.started > step.recorded.started]
        self.began, self.ended = step.recorded.started, min(later, default=float("inf"))

    @cached_property
    def asked(self) -> list[TracedExchange]:
        """What the front sent during the step."""
        return [sent for sent in self.front.exchanges if self.began <= sent.ts < self.ended]

    @cached_property
    def opening(self) -> tuple[int, float]:
        """Where in the server's trace this conversation began, and when."""
        steps = (*self.step.earlier, self.step.recorded)
        connect = next((s for s in reversed(steps) if s.step.kind == "connect"), steps[0])
        return connect.first_entry, connect.started


def body_of(message: Any, *left_out: str, across_eras: bool = False) -> Json:
    """A result or `params`, without what belongs to one side."""
    skipped = ("_meta", *left_out, *(_OF_THE_MODERN_ERA if across_eras else ()))
    body = {key: value for key, value in object_at(message).items() if key not in skipped}
    meta = {k: v for k, v in object_at(message, "_meta").items() if k not in _OWN_META}
    return {**body, "_meta": meta} if meta else body


def losses(sent: Any, got: Any, cause: str, what: str, receiver: str = TO_FRONT) -> Iterator[Loss]:
    """`what` names the whole value, as in "the server's result"."""
    for change in compare_values(sent, got):
        if change.change == "added" and change.got in (None, False, [], {}):
            continue  # A typed bridge fills in its defaults.
        if change.change == "dropped" and change.path == "/isError" and not change.sent:
            continue
        if change.path in _PROSE and str(change.sent).strip() == str(change.got).strip():
            continue
        place = f"in {what}, the field {change.path}" if change.path else what
        reason = sentence(change, place, receiver)
        if change.is_rounding:
            grade = Grade.of("number-rounded", reason)
        elif _is_a_stricter_hint(change):
            grade = Grade.of("bridge-caches-less", reason)
        elif change.change == "added":
            grade = Grade.of("bridge-adds", reason)
        else:
            grade = Grade.of(
                cause, reason, impact="wrong-data" if change.change == "altered" else ""
            )
        yield Loss(change, grade, is_to_server=receiver == TO_SERVER)


def _is_a_stricter_hint(change: Change) -> bool:
    """A bridge that has clients caching less costs them nothing but requests."""
    if change.path == "/ttlMs" and isinstance(change.sent, int) and isinstance(change.got, int):
        return change.got < change.sent
    return (change.path, change.got) == ("/cacheScope", "private")


def missing(sent: Any, cause: str, reason: str, got: Any = None) -> Loss:
    return Loss(Change(change="dropped", sent=sent, got=got), Grade.of(cause, reason))
