"""A failure is not passed off as a success.

An error that names a cause passes, and so does a retry that really succeeds. Error text that
reaches a model without an error flag passes too; the missing flag is recorded. An error that gives
no cause warns.
"""

import re

import msgspec

from mcp_spar.base.text import excerpt
from mcp_spar.clients.hosts.naming import mentions_server
from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import FAILED, Evidence
from mcp_spar.judge.explanations import names_a_cause
from mcp_spar.judge.finding import Finding

_ABOUT_A_FAILURE = re.compile(r"fail|error|unavailable|could not|authenticat", re.IGNORECASE)


def judge(step: Evidence) -> Finding | None:
    if step.outcome in ("crash", "no-answer", "not-reached"):
        return None
    if step.outcome == "not-offered":
        why = "The host had withdrawn"
        if step.pages and step.step.call not in step.tools_sent:
            why = "The server did not list"
        return Finding(
            "info", f"{why} the tool, so the model could not call it.", impact="tool-lost"
        )
    # A notification or the GET stream may find a session dead, and so spare the call.
    was_warned = any(e.status == 404 and "mcp-session-id" in e.headers for e in step.so_far)
    was_affected = step.trouble_came_earlier and (step.outcome in FAILED or was_warned)
    if not step.met_trouble and not was_affected:
        if _had_a_session_of_its_own(step):
            return Finding("pass", "It opened a new session for the call, so it met no failure.")
        return Finding("inconclusive", "The server did not fail during this step.")
    flag = step.answer.error_flag
    facts = {} if flag is None else {"error_flag": flag}
    unmarked = " It was not marked as an error." if flag is False else ""
    if step.outcome in FAILED:
        told = judge_error(step)
        if told.verdict != "pass" and "message-kept" in step.step.expect and step.seen.strip():
            if any(failure.message for failure in step.failures):  # That check has the finding.
                return Finding("pass", f"It told {step.audience} that the request failed.", facts)
        return msgspec.structs.replace(told, reason=told.reason + unmarked, facts=facts)
    if _really_succeeded(step):
        return Finding("pass", "The client got past the failure, to a real result.")
    if step.step.kind == "connect" and step.traits.has_model:
        return None  # A host starts without its server, and the list that follows shows that.
    if step.traits.has_model and any(step.was_given(failure.message) for failure in step.failures):
        return Finding(
            "pass", f"The error's text reached the model.{unmarked}", facts, impact="call-failed"
        )
    reason = f"The request failed, but {step.audience} was given a success."
    return Finding("fail", reason, facts, impact="wrong-data", cause="failure-hidden")


def judge_error(step: Evidence) -> Finding:
    """Grades how a client told of a failure that was not its own doing."""
    is_opening = step.traits.has_model and step.step.kind in ("connect", "list")
    openings = [
        recorded for recorded in step.earlier[-1:] if is_opening and recorded.step.kind == "connect"
    ]
    told_user = "\n".join(
        recorded.answer.told_user or "" for recorded in (*openings, step.recorded)
    ).strip()
    seen = _said_of_the_failure(step.seen) if is_opening else step.seen
    if names_a_cause(seen, step):
        reason = f'The failure reached {step.audience}: "{excerpt(seen)}".'
        return Finding("pass", reason, impact="call-failed")
    if names_a_cause(told_user, step) and (is_opening or not seen.strip()):
        reason = f'It did not tell the model why, but told its user: "{excerpt(told_user, 120)}"'
        return Finding("pass", reason, impact="call-failed")
    if words := (seen.strip() or told_user):
        reason = f'It said only "{excerpt(words, 120)}", which gives no cause.'
    elif step.traits.has_user:
        reason = "Run headless, the host told neither user nor model of the failure."
    else:
        reason = f"It gave {step.audience} an error with no text."
    return Finding("warn", reason, impact="message-lost", cause="no-cause-given")


def _said_of_the_failure(prompt: str) -> str:
    """What a host tells its model as it starts is mostly its own prompt, and general advice."""
    paragraphs = filter(_ABOUT_A_FAILURE.search, prompt.split("\n\n"))
    lines = (line for paragraph in paragraphs for line in paragraph.splitlines())
    return "\n".join(filter(mentions_server, lines))


def _had_a_session_of_its_own(step: Evidence) -> bool:
    """A client that keeps no session between calls is not hurt by an action that ends them."""
    opened = any(exchange.method == "initialize" for exchange in step.during)
    return (
        opened
        and any(recorded.step.action for recorded in step.earlier)
        and _really_succeeded(step)
    )


def _really_succeeded(step: Evidence) -> bool:
    resumed = any("last-event-id" in exchange.headers for exchange in step.during)
    return any(r.succeeded and (resumed or not r.met("parked")) for r in step.requests)


CHECK = Check(judge, follows_the_fault=True)
