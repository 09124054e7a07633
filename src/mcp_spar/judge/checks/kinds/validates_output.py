"""Structured content that breaks the tool's `outputSchema` is not passed on as if it fitted.

An error passes, and so does a result with a remark that the client does not make on other results.
"""

from mcp_spar.judge.checks.base import Check, cited
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.differences.wrapping import Wrapping
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.protocol.output_schema import output_problem
from mcp_spar.protocol.revisions import spec_url

_PAGE = "server/tools#output-schema"
# A label, such as "Structured result:", is shorter than any notice.
_LEAST_WORDS = 3


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED or step.result is None:
        return None
    if step.revision is None or not step.revision.structured_results:
        return Finding("n/a", "The client spoke a revision that has no output schemas.")
    if output_problem(step.tool_definition(), step.result) is None:
        return Finding("inconclusive", "The result fitted the tool's output schema.")
    basis = cited(step, "SHOULD", _PAGE)
    if step.outcome != "result" or _has_a_notice(step):
        return Finding("pass", f"It told {step.audience} that the result is wrong.", basis=basis)
    reason = f"It gave {step.audience} a result that breaks the tool's output schema, unchecked."
    return Finding("warn", reason, basis=basis)


def _has_a_notice(step: Evidence) -> bool:
    if step.traits.is_library:
        return False
    sent = encode(step.result).decode()
    wrapping = Wrapping(step.wrapping.words or frozenset()).with_words_of(sent)
    return step.wrapping.is_known and len(wrapping.own_words(step.seen)) >= _LEAST_WORDS


CHECK = Check(judge, Basis("SHOULD", spec_url(_PAGE)))
