"""One odd entry in a list of tools does not cost the others.

The odd ones are those that the scenario writes out itself. Losing the others fails if the list was
legal, and warns if it was not, even with a clear error.
"""

from mcp_spar.base.text import some_of
from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.explanations import what_it_said
from mcp_spar.judge.finding import Finding


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED:
        return None
    others = [name for name in step.tools_sent if not step.is_inline_tool(name)]
    if not others:
        return Finding("inconclusive", "The server listed no other tools.")
    if not step.comparison.observed.get("tool"):
        return Finding("inconclusive", "The client did not say which tools it has.")
    gone = (d for d in step.comparison.differences if d.part == "tool" and not d.path)
    dropped = [str(d.tool) for d in gone if d.change == "dropped"]
    facts = {"dropped": dropped}
    if not dropped:
        return Finding("pass", "It kept every tool.", facts)
    if not (lost := [name for name in others if name in dropped]):
        return Finding("pass", f"It left out {', '.join(dropped)}, and kept the others.", facts)
    impact = "server-lost" if len(dropped) == len(step.tools_sent) else "tool-lost"
    verdict, reason = "warn", f"It lost the healthy {some_of(lost, 3)}."
    if step.server_is_within_its_rights:
        verdict, reason = "fail", f"That is legal, but the client lost {some_of(lost, 3)}."
    reason += what_it_said(step) if step.outcome != "result" else ""
    return Finding(verdict, reason, facts, impact=impact, cause=impact)


CHECK = Check(judge)
