"""The step ends in a result or an error within its window. Applies to every step.

No answer warns and does not fail: the client may have a longer timeout of its own. An answer that
came only because `--timeout` made the window longer warns too.
"""

from collections import Counter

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
    waited = f"No answer reached {step.audience} in {step.recorded.window:.0f} s"
    return Finding("warn", f"{waited}. The client may have a longer timeout of its own.")


CHECK = Check(judge, impact="hang", scope="step")
