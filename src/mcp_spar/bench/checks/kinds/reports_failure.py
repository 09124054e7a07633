"""A failure is not passed off as a success.

An error passes, and so does a retry that really succeeds. Error text that reaches a model without
an error flag passes too; the missing flag is recorded.
"""

from mcp_spar.bench.checks.base import Check, Finding
from mcp_spar.bench.checks.evidence import FAILED, Evidence


def judge(step: Evidence) -> Finding | None:
    if step.outcome in ("crash", "no-answer", "not-reached"):
        return None
    if step.outcome == "not-offered":
        return Finding("info", "The host had withdrawn the tool, so the model could not call it.")
    if not step.met_trouble and not (step.outcome in FAILED and step.trouble_came_earlier):
        return Finding("inconclusive", "The server did not fail during this step.")
    flag = step.answer.error_flag
    facts = {} if flag is None else {"error_flag": flag}
    unmarked = " It was not marked as an error." if flag is False else ""
    if step.outcome in FAILED:
        if step.is_host and not step.seen.strip():
            return _told_only_the_user(step)
        return Finding("pass", f"The failure reached {step.audience}.{unmarked}", facts)
    if _really_succeeded(step):
        return Finding("pass", "The client tried again, and that attempt succeeded.")
    if step.is_host and any(step.was_given(failure.message) for failure in step.failures):
        return Finding("pass", f"The error's text reached the model.{unmarked}", facts)
    return Finding("fail", f"The request failed, but {step.audience} was given a success.", facts)


def _told_only_the_user(step: Evidence) -> Finding:
    if step.answer.told_user:
        return Finding("pass", "The host told its user, and told the model nothing.")
    return Finding("warn", "The host told neither its user nor the model that the server failed.")


def _really_succeeded(step: Evidence) -> bool:
    return any(
        request.succeeded and (not request.fault or "parked" in request.events)
        for request in step.requests
    )


CHECK = Check(judge, follows_the_fault=True)
