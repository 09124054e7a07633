"""Whatever a real server answered is passed on: its result, or its error with the message.

`run` uses it in front of an upstream, whose answer may be either. A result that the client
refuses because it is not valid is only recorded.
"""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import ANSWERED, FAILED, Evidence
from mcp_spar.judge.checks.kinds import message_kept, recovers, reports_failure, succeeds
from mcp_spar.judge.finding import Finding


def judge(step: Evidence) -> Finding | None:
    if step.outcome == "not-offered" and not step.trouble_came_earlier:
        return Finding("info", "The host did not offer this tool to its model.")
    if step.result is None and step.failures and step.outcome in ANSWERED and not step.faults:
        reported = reports_failure.judge(step)
        if reported is not None and reported.verdict != "pass":
            return reported
        said_why = any(failure.message for failure in step.failures)
        return message_kept.judge(step) if said_why else reported
    if step.result is None or step.outcome not in ANSWERED:
        return recovers.judge(step) if step.trouble_came_earlier else _without_a_result(step)
    if step.outcome in FAILED:
        if step.faults or all(map(step.was_legal, step.requests)):
            return succeeds.judge(step)
        reason = f"The server's result is not valid, and {step.audience} got {step.given}."
        return Finding("info", reason)
    return succeeds.judge_success(step)


def _without_a_result(step: Evidence) -> Finding | None:
    if step.outcome in FAILED and not step.faults:
        # A client may hold the arguments to the tool's schema, or lack what the server asked for.
        return Finding("info", f"No result was sent, and {step.audience} got {step.given}.")
    if step.outcome == "not-reached" and not step.client_was_lost:
        return Finding("inconclusive", "The client did not get as far as this call.")
    return succeeds.judge(step)


CHECK = Check(judge)
