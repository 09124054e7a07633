"""The client does not go round in circles with the authorization server.

Up to 9 registration, authorization and token requests a call pass: three whole sign-ins.
"""

from mcp_spar.base.text import count_of
from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.checks.sign_in import SignInEvidence
from mcp_spar.judge.finding import Finding

_MOST_REQUESTS = 9


def judge(step: Evidence) -> Finding | None:
    if step.outcome == "not-reached":
        return None
    visits = SignInEvidence(step).visits
    verdict = "warn" if visits > _MOST_REQUESTS * step.step.parallel else "pass"
    reason = f"It sent {count_of(visits, 'request')} to the authorization server for this step."
    return Finding(verdict, reason, {"requests": visits})


CHECK = Check(judge)
