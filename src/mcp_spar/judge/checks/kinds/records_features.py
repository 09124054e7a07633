"""A cell of the `probe` group fills the capability report, and is never a pass. Applies once to it.

A client need not have every feature, so a step that failed is only recorded. Whatever another
check holds against the client still counts.
"""

from mcp_spar.base.text import count_of, some_of
from mcp_spar.judge.checks.base import Check, Finding
from mcp_spar.judge.checks.evidence import Evidence


def judge(step: Evidence) -> Finding | None:
    if "probe" not in step.record.groups:
        return None
    taken = [done for done in step.record.steps if done.number and done.step.method]
    failed = [done.step.label for done in taken if done.outcome != "result"]
    reason = f"{len(taken) - len(failed)} of {count_of(len(taken), 'step')} gave a result"
    reason += f", but not {some_of(failed, 3)}" * bool(failed)
    return Finding("info", f"{reason}. The feature table has what the client supports.")


CHECK = Check(judge)
