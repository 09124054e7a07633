"""What the server sent unasked: its notifications, and its requests with their answers."""

from collections import Counter
from collections.abc import Iterator
from json import dumps

from msgspec.structs import replace

from mcp_spar.judge.checks.evidence import ANSWERED
from mcp_spar.judge.differences.bridges.sides import (
    HANDSHAKES,
    TO_SERVER,
    BothSides,
    Loss,
    body_of,
    losses,
    missing,
)
from mcp_spar.judge.differences.wording import quoted
from mcp_spar.protocol.values import at
from mcp_spar.trace.entries import BridgeNoise
from mcp_spar.trace.exchange import TracedExchange

_LOG = "notifications/message"
# Progress is compared with its request. The others are about ids, which belong to one side.
_OF_ONE_SIDE = ("notifications/progress", "notifications/cancelled", "notifications/subscriptions/")
_QUESTIONS = {"elicitation/create": "form", "sampling/createMessage": None, "roots/list": None}
# A notification that left the server later than this before the end may still have been on its way.
_SECONDS_ON_THE_WAY = 1.0


def pushed_losses(sides: BothSides) -> Iterator[Loss]:
    step, recorded = sides.step, sides.step.recorded
    yield from _noise(sides)
    is_healthy = step.server_is_within_its_rights or not step.record.definition.get("rules")
    if step.step.method is None or step.outcome not in ANSWERED or not is_healthy:
        return
    # What comes during a wait is judged with the next step.
    before = [s for s in step.earlier if s.step.kind not in ("wait", "action")]
    start = before[-1].end_entry if before else recorded.first_entry
    sent = [e for e in step.traffic.pushed if start <= e.position < recorded.end_entry]
    heard = [e for e in sides.front.pushed if sent and e.ts >= sent[0].ts - _SECONDS_ON_THE_WAY]
    for method in dict.fromkeys(str(message.method) for message in sent):
        own, copies = ([e for e in side if e.method == method] for side in (sent, heard))
        if method in _QUESTIONS:
            yield from _questions(sides, method, own, [e for e in copies if e.ts >= sides.began])
        elif step.outcome == "result" and not (
            own[0].is_request or method.startswith(_OF_ONE_SIDE)
        ):
            yield from _notifications(method, [e for e in own if _is_owed(sides, e)], copies)


def _noise(sides: BothSides) -> Iterator[Loss]:
    """A bridge may pass on the noise of its server."""
    lines = [e for e in sides.front.of_kind(BridgeNoise) if sides.began <= e.ts < sides.ended]
    if lines and not sides.step.record.definition.get("rules"):
        reason = f"The bridge wrote {quoted(lines[0].text)} to stdout, which is only for messages."
        yield missing(None, "bridge-noise", reason, lines[0].text)


def _is_owed(sides: BothSides, notice: TracedExchange) -> bool:
    if notice.method == _LOG:
        greetings = (at(e.result, "capabilities", "logging") for e in sides.step.so_far)
        if all(declared is None for declared in greetings):
            return False
    last = sides.step.record.steps[-1]
    has_had_time = notice.ts < last.started + last.seconds - _SECONDS_ON_THE_WAY
    own = (notice.pid, notice.exchange)
    carriers = [e for e in sides.step.so_far if (e.pid, e.exchange) == own and own[1] is not None]
    if any(carrier.method in HANDSHAKES for carrier in carriers):
        return False  # That handshake may have been the bridge's own.
    return has_had_time or any(e.response and e.replies[-1].follows(notice) for e in carriers)


def _notifications(
    method: str, sent: list[TracedExchange], heard: list[TracedExchange]
) -> Iterator[Loss]:
    def written(notice: TracedExchange) -> str:
        return dumps(body_of(notice.params), sort_keys=True)

    cause = "bridge-list-change" if method.endswith("/list_changed") else "bridge-notification"
    lost = Counter(map(written, sent)) - Counter(map(written, heard))
    if not lost or (heard and cause == "bridge-list-change"):  # One notice can stand for several.
        return
    first = next(notice for notice in sent if written(notice) in lost)
    known = set(map(written, sent))
    if copy := next((notice for notice in heard if written(notice) not in known), None):
        what = f"the server's {method}"
        yield from losses(body_of(first.params), body_of(copy.params), cause, what)
    else:
        share = f"{lost.total():,} of {len(sent):,}" if len(sent) > 1 else "It"
        reason = f"The server sent {method}. {share} did not reach the client in front."
        yield missing(first.request, cause, reason)


def _questions(
    sides: BothSides, method: str, sent: list[TracedExchange], heard: list[TracedExchange]
) -> Iterator[Loss]:
    """Where the front speaks the modern era, a question reaches it as a round of input."""
    takes_it = at(sent[0].terms.capabilities, method.partition("/")[0]) is not None
    if takes_it and len(heard) < len(sent) and not any(e.needs_input for e in sides.asked):
        lost = sent[len(heard)]
        said = f" The bridge answered {quoted(lost.response)}." if lost.response else ""
        reason = f"The server sent {method}, which did not reach the client in front.{said}"
        yield replace(missing(lost.params, "bridge-question", reason), part=_QUESTIONS[method])
    for asked, copy in zip(sent, heard, strict=False):
        own, kept = (body_of(side.params) for side in (asked, copy))
        found = [*losses(own, kept, "bridge-question", f"the server's {method}")]
        if asked.result is not None and copy.result is not None:
            answer, got = (body_of(side.result) for side in (copy, asked))
            what = f"the client's answer to {method}"
            found += losses(answer, got, "bridge-question", what, TO_SERVER)
        yield from (replace(loss, part=_QUESTIONS[method]) for loss in found)
