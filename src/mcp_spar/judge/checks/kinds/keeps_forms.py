"""A form is shown, and the user's answer reaches the server as given. Applies to every step.

A changed or lost field fails, and so does accepting for a user who declined. Refusing the form, or
declining one that the user filled in, warns. The form's own defaults may be filled in.
"""

from mcp_spar.judge.checks.base import Check, findings_from
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Finding


def judge(step: Evidence) -> list[Finding] | Finding | None:
    if found := findings_from(step, "form"):
        return found
    if step.comparison.observed.get("form"):
        return Finding("pass", "The server got the user's answer as it was given.")
    return None


CHECK = Check(judge, scope="step", trigger="none")
