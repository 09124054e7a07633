"""A failure is not passed off as a success, and its cause is told.

The server's explanation, status or code passes, and so does a retry that really succeeds. Where
the server gave none, so does a text that differs from the client's text for an unlike fault. Any
other text warns. Nothing, or what the client gives for a call that works, fails.
"""

import msgspec

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import FAILED, Evidence
from mcp_spar.judge.controls import FAULTS
from mcp_spar.judge.differences.wording import quote
from mcp_spar.judge.explanations import (
    can_be_compared,
    explanations_in,
    failure_told,
    has_servers_words,
    said_of_unlike_fault,
)
from mcp_spar.judge.finding import Finding
from mcp_spar.judge.triggers import fault_kind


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
        reason = told.reason + (unmarked if told.verdict == "pass" else "")
        return msgspec.structs.replace(told, reason=reason, facts=facts)
    if _really_succeeded(step):
        return Finding("pass", "The client got past the failure, to a real result.")
    if step.step.kind == "connect" and step.traits.has_model:
        return None  # A host starts without its server, and the list that follows shows that.
    if step.traits.has_model and any(step.was_given(failure.message) for failure in step.failures):
        return Finding(
            "pass", f"The error's text reached the model.{unmarked}", facts, impact="call-failed"
        )
    reason = f"The request failed, but {step.audience} was given a success: {step.given}."
    return Finding("fail", reason, facts, impact="wrong-data", cause="failure-hidden")


def judge_error(step: Evidence, kind: str | None = None) -> Finding:
    """Grades how a client told of a failure that was not its own doing.

    `kind` is that of the fault, where it is unlike all those of the controls.
    """
    told, kind = failure_told(step), kind or fault_kind(step)
    if not told.text:
        reason = f"It gave {step.audience} an error with no text."
        if step.traits.has_user:
            reason = "Run headless, the host told neither its user nor its model of the failure."
        return _without_a_cause(reason)
    texts = {step.audience: told.given}
    if step.is_opening or not told.given:
        texts["its user"] = told.showed
    said = {f"It told {whom} {quote(text)}": text for whom, text in texts.items() if text}
    for sentence, text in said.items():
        if has_servers_words(step, text):
            return Finding("pass", f"{sentence}.", impact="call-failed")
    if explanations_in(step):
        lacks = "the server's explanation nor its status or code"
        return _without_a_cause(f"{next(iter(said))}, which has neither {lacks}.")
    if not can_be_compared(step, kind):
        reason = f"{next(iter(said))}. No control shows whether that gives a cause."
        return Finding("info", reason, impact="call-failed", cause="cause-not-compared")
    if unlike := said_of_unlike_fault(step, told.text, kind):
        reason = f"{next(iter(said))}. It says the same for {FAULTS[unlike]}"
        return _without_a_cause(f"{reason}, so that gives no cause.")
    return Finding("pass", f"{next(iter(said))}.", impact="call-failed")


def _without_a_cause(reason: str) -> Finding:
    return Finding("warn", reason, impact="message-lost", cause="no-cause-given")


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
