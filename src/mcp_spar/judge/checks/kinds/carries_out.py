"""A step with no checks of its own still reaches the server. Applies to every step.

It warns when a healthy server never got the request, and when a step could not be taken because a
value from an earlier result did not arrive. If the server never sent that value, the cell is
inconclusive.
"""

from contextlib import suppress

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import FAILED, Evidence
from mcp_spar.judge.checks.kinds import recovers
from mcp_spar.judge.finding import Finding
from mcp_spar.protocol import pointer
from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.scenarios.validation import EARLIER_FIELD


def judge(step: Evidence) -> Finding | None:
    if step.outcome == "not-reached" and step.answer.seen:
        return _judge_missing_value(step)
    if step.step.expect or not step.recorded.number or step.step.method is None:
        return None
    if step.requests or step.met_trouble or step.connect_failed or step.is_odd_tool(step.step.call):
        return None
    if step.trouble_came_earlier and step.outcome in (*FAILED, "not-offered"):
        return recovers.judge(step)
    if step.outcome == "not-offered" and (step.step.call in step.tools_sent or not step.pages):
        reason = f"It did not offer {step.step.call} to its model."
        return Finding("warn", reason, impact="tool-lost", cause="tool-lost")
    if step.outcome in FAILED and step.step.cancel_after is None:
        reason = f"The client did not send the request, and gave {step.audience} {step.given}."
        return Finding("warn", reason, impact="tool-lost", cause="request-not-sent")
    return None


def _judge_missing_value(step: Evidence) -> Finding:
    reason = f"The step was not taken. {step.answer.seen}"
    by_number = {
        recorded.number: Evidence(step.record, recorded, step.traffic) for recorded in step.earlier
    }
    with suppress(LookupError):
        for number, place in EARLIER_FIELD.findall(encode(step.step.arguments).decode()):
            pointer.get(by_number[int(number)].result, place)
        return Finding("warn", reason, impact="data-lost", cause="earlier-value-lost")
    return Finding("inconclusive", reason)


CHECK = Check(judge, scope="step")
