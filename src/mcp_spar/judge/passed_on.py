"""The duties that a bridge may leave to the client in front of it.

That client has no recovery and no timer. So where a bridge gave it exactly what the server sent,
what it then failed to do says nothing against the bridge.
"""

from msgspec.structs import replace

from mcp_spar.clients.answer import PIPE_ENDED
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.differences.bridges.sides import BothSides
from mcp_spar.judge.explanations import has_status
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.trace.entries import BridgeNoise, ServerStarted, Written
from mcp_spar.trace.exchange import TracedExchange
from mcp_spar.trace.traffic import Traffic

# The checks of what a client does about a reply that it has got.
_REACTIONS = ("answers", "falls-back", "picks-listed-version", "recovers")
# These ask a client to read schemas, which a bridge need not do.
_READING = (("validates-output", "warn"), ("names-dialect", "info"), ("fills-defaults", "info"))
# A bridge that connects only when it must has not yet met the server at that step.
_OF_A_CONNECT = ("failure-hidden", "rejects-unknown-revision")
_REASON = "The bridge passed the server's reply on as it was, and left the rest to its client."


def unless_passed_on(finding: Finding, step: Evidence) -> Finding:
    if not step.traits.is_bridge:
        return finding
    is_for_a_reader = (finding.id, finding.verdict) in _READING and step.outcome == "result"
    is_a_reaction = finding.id in _REACTIONS and finding.verdict == "warn"
    if is_for_a_reader or (is_a_reaction and _was_a_mirror(step)):
        return replace(finding, verdict="pass", reason=_REASON, impact="none", basis=Basis())
    is_blame = finding.verdict in ("fail", "warn")
    if is_blame and finding.cause in _OF_A_CONNECT and _fails_at_first_request(step):
        reason = "The bridge answered the handshake itself, and failed the first request."
        return replace(finding, verdict="pass", reason=reason, impact="call-failed", basis=Basis())
    return finding


def _fails_at_first_request(step: Evidence) -> bool:
    following = step.record.steps[len(step.earlier) + 1 :][:1]
    return step.step.kind == "connect" and any(later.outcome == "error" for later in following)


def _was_a_mirror(step: Evidence) -> bool:
    """Across transports a bridge has a connection of its own, and so its duties."""
    sides = BothSides(step, Traffic(step.record.front_trace))
    fronts = {start.transport for start in sides.front.of_kind(ServerStarted)}
    back, front = ([e for e in side if e.is_request] for side in (step.during, sides.asked))
    if fronts != {step.record.transport} or not back:
        return False
    # A request after the server's end gets nowhere.
    front = front[: len(back)] if back[-1].met("exit") else front
    pairs = zip(back, front, strict=False)
    return len(back) == len(front) and all(_got_the_same(sides, *pair) for pair in pairs)


def _got_the_same(sides: BothSides, back: TracedExchange, front: TracedExchange) -> bool:
    step = sides.step
    if (back.method, back.params) != (front.method, front.params):
        return False
    if back.met("exit", "close", "reset"):
        return step.seen.startswith(PIPE_ENDED)
    if (back.status or 200) >= 300:
        return has_status(step.seen, back.status) or back.error == front.error is not None
    if back.response is not None and front.response is not None:
        return (back.result, back.error) == (front.result, front.error)
    later = [e for e in sides.front.entries if front.ts <= e.ts < sides.ended]
    unread = [e for e in later if isinstance(e, BridgeNoise)]
    strays = [e for e in later if isinstance(e, Written) and e.payload in back.sent]
    return any(back.sent) and bool(unread or strays)
