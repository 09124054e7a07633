"""The step succeeds, and the server's result is passed on unchanged."""

from mcp_spar.faults.registry import fault_classes
from mcp_spar.judge.checks.base import Check, findings_from
from mcp_spar.judge.checks.evidence import FAILED, Evidence
from mcp_spar.judge.explanations import what_it_said
from mcp_spar.judge.finding import Finding
from mcp_spar.trace.entries import RuleFired


def judge(step: Evidence) -> Finding | None:
    if step.outcome in ("crash", "no-answer") or step.client_was_lost:
        return None
    if step.outcome in ("not-reached", "not-offered") and step.connect_failed:
        return None  # That step has the finding.
    if step.outcome == "result":
        return judge_success(step)
    if step.result is not None and step.met_a_broken_list:
        reason = f"After the broken list of tools, a healthy call failed: {step.given}."
        return Finding("warn", reason, impact="server-lost", cause="server-lost")
    if step.result is not None:
        reason = f"The server sent a valid result, but {step.audience} got an error: {step.given}."
        return Finding("fail", reason, impact="call-failed", cause="valid-result-refused")
    if step.step.kind == "connect":
        reason = f"The client could not connect.{what_it_said(step)}"
        return Finding("fail", reason, impact="server-lost", cause="server-lost")
    if _gave_up(step):
        reason = (
            f"It gave up before a healthy server's result, and gave {step.audience} {step.given}."
        )
        return Finding("warn", reason, impact="call-failed", cause="gave-up-early")
    if step.requests or step.server_is_down:
        return Finding("inconclusive", "The server did not send a successful result.")
    if step.outcome == "not-offered":
        return _judge_missing_tool(step)
    if step.outcome == "not-reached" and step.answer.seen:
        return None  # Its arguments could not be filled in, which `carries-out` reports.
    was_provoked = step.trouble_came_earlier and not _was_only_slow(step)
    verdict = "warn" if was_provoked or step.met_a_broken_list else "fail"
    reason = f"The client did not send the request, and gave {step.audience} {step.given}."
    if step.outcome == "not-reached":
        reason = f"The client could not connect.{what_it_said(step)}"
        return Finding(verdict, reason, impact="server-lost", cause="server-lost")
    return Finding(verdict, reason, impact="tool-lost", cause="request-not-sent")


def _was_only_slow(step: Evidence) -> bool:
    """A slow start is traced before or after a hasty client has left, and must grade the same."""
    firings = step.traffic.of_kind(RuleFired)
    faults = [fault for firing in firings for fault in fault_classes(firing.faults)]
    is_at_start = bool(firings) and all(firing.exchange is None for firing in firings)
    return is_at_start and all(fault.only_waits for fault in faults)


def _gave_up(step: Evidence) -> bool:
    """Whether the server had refused nothing, and was still at work when the client left."""
    waiting = [r for r in step.requests if r.response is None and not r.was_refused]
    is_own_doing = step.outcome in FAILED and step.step.cancel_after is None
    return is_own_doing and bool(waiting) and step.server_is_within_its_rights


def _judge_missing_tool(step: Evidence) -> Finding:
    name, impact = step.step.call or "", "tool-lost"
    missing = f"It did not offer {name} to its model"
    connects = [recorded for recorded in step.earlier if recorded.step.kind == "connect"]
    if connects and connects[-1].outcome != "result":
        missing, impact = f"It offered none of the server's tools, so not {name}", "server-lost"
    if any(
        name in (recorded.answer.told_user or "")
        for recorded in step.earlier
        if not recorded.step.call
    ):
        reason = f"{missing}, though it named the tool to its user."
        return Finding("warn", reason, impact=impact, cause=impact)
    was_lost = name in step.tools_sent and not (step.trouble_came_earlier or step.met_a_broken_list)
    was_explained = any(_says_why_not(name, recorded.answer.seen) for recorded in step.earlier)
    verdict = "fail" if was_lost and not was_explained else "warn"
    said = what_it_said(step) if impact == "server-lost" else ""
    return Finding(verdict, f"{missing}.{said}", impact=impact, cause=impact)


def _says_why_not(name: str, seen: str) -> bool:
    """Whether a host that left the tool out still spoke of it to its model."""
    return f'"{name}"' in seen


def judge_success(step: Evidence) -> Finding:
    """Grades a step that the client reported as a success."""
    if step.step.kind == "connect":
        return Finding("pass", "The client connected.")
    if found := findings_from(step, *(("tool",) if step.step.kind == "list" else ("result",))):
        return found[0]
    if step.step.kind == "call" and step.result is None and step.failures:
        return Finding("inconclusive", "The server did not send a successful result.")
    if step.comparison.observed.get("result") is False:
        return not_observed(step)
    return Finding("pass", f"The result reached {step.audience}.")


def not_observed(step: Evidence) -> Finding:
    reason = f"It reported a success, but what {step.audience} got was not observed."
    hint = ' Put the result in the answer\'s "seen".' if not step.seen else ""
    return Finding("info", reason + hint, cause="result-not-observed")


CHECK = Check(judge)
