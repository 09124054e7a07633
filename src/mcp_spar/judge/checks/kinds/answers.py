"""The step ends in a result or an error within its window. Applies to every step.

No answer warns and does not fail: the client may have a longer timeout of its own. An answer that
came only because `--timeout` made the window longer warns too. Waiting on stdio after a reply to
another id is only recorded, for a client that was measured to have a timeout.
"""

from collections import Counter

from mcp_spar.faults.registry import fault_classes
from mcp_spar.host_configs.limits import limits_of
from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.finding import Finding
from mcp_spar.trace.entries import OAuthStep

_REQUESTS_IN_A_LOOP = 200


def judge(step: Evidence) -> Finding | None:
    if step.outcome in ANSWERED and step.recorded.overdue > 0:
        return Finding(
            "warn", f"The answer took {step.recorded.seconds:.0f} s.", cause="late-answer"
        )
    if step.outcome in ANSWERED:
        return Finding("pass", "It answered within the window.")
    if step.outcome != "no-answer":
        return None
    if step.step.kind == "connect" and not step.during and not step.met_trouble:
        reason = "The client neither contacted the server nor answered."
        if step.traits.is_users_own:
            reason += ' Each answer is one flushed JSON line with "outcome".'
        return Finding("inconclusive", reason)
    if any(event.has_bad_state for event in step.traffic.of_kind(OAuthStep)):
        if not any(sent.path.endswith("/token") for sent in step.wire):
            return Finding("info", "It went on waiting for a redirect with its own `state`.")
    for method, count in Counter(e.method or e.http_method for e in step.during).most_common(1):
        if count >= _REQUESTS_IN_A_LOOP + step.step.parallel:
            reason = f"It was in a loop, and had sent {count:,} {method} requests with no end."
            return Finding("warn", reason, cause="endless-loop")
    waited = f"It gave {step.audience} no answer in {step.recorded.window:.0f} s"
    seconds, timeout = _own_timeout(step)
    if seconds and _got_only_a_foreign_reply(step):
        return Finding("info", f"{waited}, since no reply had its id. {timeout}", impact="hang")
    return Finding("warn", f"{waited}{_though(step)}. {timeout}")


def _got_only_a_foreign_reply(step: Evidence) -> bool:
    """On stdio no stream ends with a request, so its own reply may still be on the way."""
    if not step.requests or (last := step.requests[-1]).over_http or last.response is not None:
        return False
    return any(message.get("id") not in (None, last.id) for message in last.messages)


def _though(step: Evidence) -> str:
    """What had shown the client that waiting was of no use."""
    last = step.requests[-1] if step.requests else None
    if last is None or last.met("parked"):
        return ""
    if last.met("exit"):
        return ", though the server had exited"
    faults = fault_classes(last.fault.faults) if last.fault else []
    is_held = last.met("disconnect") or any(fault.only_waits for fault in faults)
    if last.over_http and (last.status or last.met("reset")) and not is_held:
        return ", though the reply's stream had closed"
    return ""


def _own_timeout(step: Evidence) -> tuple[float | None, str]:
    """In seconds if it was measured and there is one, and as a sentence."""
    limits, measured = limits_of(step.record.client), {}
    if limits and limits.version == step.record.version:
        measured = limits.startup_seconds if step.step.kind == "connect" else limits.call_seconds
    if step.record.transport not in measured:
        return None, "It may have a longer timeout of its own."
    if (seconds := measured[step.record.transport]) is None:
        return None, "It was measured to have no timeout of its own."
    return seconds, f"Its own timeout was measured at {seconds:.0f} s."


CHECK = Check(judge, impact="hang", scope="step")
