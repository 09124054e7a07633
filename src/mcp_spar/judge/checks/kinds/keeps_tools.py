"""Each listed tool arrives with its name, description and schema. Applies to every listing.

A lost tool warns, as do a description cut in silence and a schema whose structure is erased or
changed. A description that is altered or lost fails. A new name, an announced cut and a keyword
that is dropped or added are recorded. Those count only where the scenario is about that tool, and
what a host adds to every tool never counts; the cell's differences list them all the same.
"""

from mcp_spar.judge.checks.base import Check, findings_from
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Finding

_PLURALS = {"description": "descriptions", "schema": "schemas"}


def judge(step: Evidence) -> list[Finding] | Finding | None:
    if step.step.method != "tools/list":
        return None
    if found := findings_from(step, "tool", "name", "description", "schema"):
        return found
    observed = step.comparison.observed
    if not observed.get("tool") or any(
        d.part == "tool" and not d.path for d in step.comparison.differences
    ):
        return None
    reason = f"Every listed tool reached {step.audience}."
    if hidden := [word for part, word in _PLURALS.items() if observed.get(part) is False]:
        reason += f" Their {' and '.join(hidden)} were not observed."
    return Finding("pass", reason)


CHECK = Check(judge, scope="step")
