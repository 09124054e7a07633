"""A failure is not passed off as a success.

An error passes, and so does a retry that really succeeds. Error text that reaches a model without
an error flag passes too; the missing flag is recorded.
"""

from mcp_spar.judge.checks.base import Check, Finding
from mcp_spar.judge.checks.evidence import FAILED, Evidence
from mcp_spar.judge.text import excerpt


def judge(step: Evidence) -> Finding | None:
    if step.outcome in ("crash", "no-answer", "not-reached"):
        return None
    if step.outcome == "not-offered":
        why = "The host had withdrawn"
        if step.pages and step.step.call not in step.tools_sent:
            why = "The server did not list"
        return Finding("info", f"{why} the tool, so the model could not call it.")
    # A notification or the GET stream may find a session dead, and so spare the call.
    was_warned = any(e.status == 404 and "mcp-session-id" in e.headers for e in step.so_far)
    felt_it = step.trouble_came_earlier and (step.outcome in FAILED or was_warned)
    if not step.met_trouble and not felt_it:
        return Finding("inconclusive", "The server did not fail during this step.")
    flag = step.answer.error_flag
    facts = {} if flag is None else {"error_flag": flag}
    unmarked = " It was not marked as an error." if flag is False else ""
    if step.outcome in FAILED:
        if step.traits.has_model and not step.seen.strip():
            return told_only_the_user(step)
        return Finding("pass", f"The failure reached {step.audience}.{unmarked}", facts)
    if _really_succeeded(step):
        return Finding("pass", "The client got past the failure, to a real result.")
    if step.step.kind == "connect" and step.traits.has_model:
        return None  # A host starts without its server, and the list that follows shows that.
    if step.traits.has_model and any(step.was_given(failure.message) for failure in step.failures):
        return Finding("pass", f"The error's text reached the model.{unmarked}", facts)
    return Finding("fail", f"The request failed, but {step.audience} was given a success.", facts)


def told_only_the_user(step: Evidence) -> Finding:
    if step.answer.told_user:
        said = excerpt(step.answer.told_user, 120)
        return Finding("pass", f'The host told the model nothing, and its user: "{said}"')
    return Finding("warn", "Run headless, the host told neither user nor model of the failure.")


def _really_succeeded(step: Evidence) -> bool:
    resumed = any("last-event-id" in exchange.headers for exchange in step.during)
    return any(r.succeeded and (resumed or not r.met("parked")) for r in step.requests)


CHECK = Check(judge, follows_the_fault=True)
