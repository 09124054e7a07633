"""A cell of the `probe` group fills the capability report, and is never a pass. Applies once to it.

A client need not have every feature, so a step that failed is only recorded. Whatever another
check holds against the client still counts.
"""

from mcp_spar.base.text import count_of, some_of
from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Finding


def judge(step: Evidence) -> Finding | None:
    if "probe" not in step.record.groups:
        return None
    taken = [recorded for recorded in step.record.steps if recorded.number and recorded.step.method]
    failed = [recorded.step.label for recorded in taken if recorded.outcome != "result"]
    reason = f"{len(taken) - len(failed)} of {count_of(len(taken), 'step')} gave a result"
    reason += f", but not {some_of(failed, 3)}" if failed else ""
    return Finding("info", f"{reason}. The feature table has what the client supports.")


CHECK = Check(judge, scope="cell")
