"""The step succeeds, and the text of the server's result is passed on unchanged."""

from mcp_spar.judge.checks.base import Check, Finding
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.text import excerpt


def judge(step: Evidence) -> Finding | None:
    if step.outcome in ("crash", "no-answer") or step.client_was_lost:
        return None
    if step.outcome in ("not-reached", "not-offered") and step.connect_failed:
        return None  # That step has the finding.
    if step.outcome == "result":
        return judge_success(step)
    if step.result is not None:
        return Finding("fail", f"The server sent a valid result, but {step.audience} got an error.")
    if step.step.kind == "connect":
        return Finding("fail", "The client could not connect.")
    if step.requests or step.server_is_down:
        return Finding("inconclusive", "The server did not send a successful result.")
    if step.outcome == "not-offered":
        return _judge_missing_tool(step)
    verdict = "warn" if step.trouble_came_earlier else "fail"
    return Finding(verdict, f"The client did not send the request ({step.outcome}).")


def _judge_missing_tool(step: Evidence) -> Finding:
    name = step.step.call or ""
    missing = f"The host did not offer {name} to its model"
    connects = [done for done in step.earlier if done.step.kind == "connect"]
    if connects and connects[-1].outcome != "result":
        missing = f"The host could not connect, so it did not offer {name} to its model"
    if any(name in (done.answer.told_user or "") for done in step.earlier if not done.step.call):
        return Finding("warn", f"{missing}, though it named the tool to its user.")
    was_lost = name in step.tools_sent and not step.trouble_came_earlier
    return Finding("fail" if was_lost else "warn", f"{missing}.")


def judge_success(step: Evidence) -> Finding:
    """Grades a step that the client reported as a success."""
    if step.step.kind == "call" and step.result is None:
        return Finding("fail", "It reported a success, but the server sent no successful result.")
    if lost := step.lost_texts():
        sent = excerpt(lost[0], 80)
        return Finding("fail", f'The server sent "{sent}", which did not reach {step.audience}.')
    if step.step.kind == "connect":
        return Finding("pass", "The client connected.")
    return Finding("pass", f"The result reached {step.audience}.")


CHECK = Check(judge)
