"""Structured content that breaks the tool's `outputSchema` is not passed on as if it fitted.

An error passes, and so does a result with a notice of the mismatch.
"""

import re

from mcp_spar.judge.checks.base import Check, cited
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.output_schema import output_problem
from mcp_spar.protocol.revisions import spec_url

_PAGE = "server/tools#output-schema"
_NOTICE = re.compile(r"schema|validat|mismatch", re.IGNORECASE)


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED or step.result is None:
        return None
    if step.revision is None or not step.revision.structured_results:
        return Finding("n/a", "The client spoke a revision that has no output schemas.")
    if output_problem(step.tool_definition(), step.result) is None:
        return Finding("inconclusive", "The result fitted the tool's output schema.")
    basis = cited(step, "SHOULD", _PAGE)
    if step.outcome != "result" or _NOTICE.search(step.seen):
        return Finding("pass", f"It told {step.audience} that the result is wrong.", basis=basis)
    reason = f"It gave {step.audience} a result that breaks the tool's output schema, unchecked."
    return Finding("warn", reason, basis=basis)


CHECK = Check(judge, Basis("SHOULD", spec_url(_PAGE)))
