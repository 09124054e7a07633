"""The server gets the call that was asked for, with its arguments unchanged. Applies to every step.

A rounded integer above 2^53 warns. What the tool's schema asks for is recorded: a default that was
filled in, a value turned into the declared type, or an argument left out that the schema forbids.
Any other change fails.
"""

from mcp_spar.judge.checks.base import Check, findings_from
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Finding


def judge(step: Evidence) -> list[Finding] | Finding | None:
    if step.step.kind not in ("call", "prompt"):
        return None
    if found := findings_from(step, "arguments", "name"):
        return found
    if step.requests and any(step.asked):
        return Finding("pass", "The server got the arguments as they were given.")
    return None


CHECK = Check(judge, scope="step", trigger="none")
