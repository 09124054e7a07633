"""A request that was refused for its token is not sent again with the same token."""

from collections import Counter

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Finding


def judge(step: Evidence) -> Finding | None:
    tokens = Counter(
        request.header("authorization") for request in step.requests if request.status == 401
    )
    del tokens[None]
    if not tokens:
        return None
    most = max(tokens.values())
    if most > step.step.parallel:
        return Finding("warn", f"The request went out {most} times with a token that was refused.")
    return Finding("pass", "It did not send the refused token again.")


CHECK = Check(judge)
