"""One odd entry in a list of tools does not cost the others.

The odd ones are those that the scenario writes out itself; leaving one out is only recorded. Losing
the others fails if the list was legal. If it was not, a clear error passes and silence warns.
"""

from mcp_spar.judge.checks.base import Check, Finding
from mcp_spar.judge.checks.evidence import ANSWERED, FAILED, Evidence


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED:
        return None
    odd = {tool["name"] for tool in step.record.definition.get("tools", ())}
    others = [name for name in step.tools_sent if name not in odd]
    if not others:
        return Finding("inconclusive", "The server listed no other tools.")
    if step.outcome == "result" and step.answer.tools is None:
        return Finding("inconclusive", "The client did not say which tools it has.")
    dropped = [name for name in step.tools_sent if name not in (step.answer.tools or ())]
    facts = {"dropped": dropped}
    if not dropped:
        return Finding("pass", "It kept every tool.", facts)
    if not (lost := [name for name in others if name in dropped]):
        return Finding("pass", f"It left out {', '.join(dropped)}, and kept the others.", facts)
    if step.server_is_within_its_rights:
        return Finding("fail", f"The list was legal, but it lost {', '.join(lost)}.", facts)
    if step.outcome in FAILED and (step.seen.strip() or step.answer.told_user):
        return Finding("pass", "It refused the whole list, and reported that.", facts)
    return Finding("warn", f"It lost {', '.join(lost)}, and reported nothing.", facts)


CHECK = Check(judge)
