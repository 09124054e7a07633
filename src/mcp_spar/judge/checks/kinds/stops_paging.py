"""A list whose cursors never end is given up within the window, with each tool listed once.

Any page limit passes, and so does an error that gives its cause.
"""

from msgspec.structs import replace

from mcp_spar.base.text import count_of
from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import ANSWERED, FAILED, Evidence
from mcp_spar.judge.checks.kinds.succeeds_or_reports import judge_lost_server
from mcp_spar.judge.finding import Finding
from mcp_spar.protocol.values import at


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in (*ANSWERED, "no-answer"):
        return None
    if not step.pages or at(step.pages[-1].result, "nextCursor") is None:
        return Finding("inconclusive", "The list had an end.")
    pages, facts = count_of(len(step.pages), "page"), {"pages": len(step.pages)}
    if step.outcome == "no-answer":
        reason = f"It had read {pages} when time was up."
        return Finding("warn", reason, facts, impact="hang", cause="endless-loop")
    tools = step.answer.tools or []
    if len(set(tools)) < len(tools):
        most = max(set(tools), key=tools.count)
        reason = f"It stopped after {pages}, but lists {most} {tools.count(most)} times."
        return Finding("warn", reason, facts, cause="tool-listed-twice")
    if step.outcome in FAILED and step.traits.has_model:
        return replace(judge_lost_server(step), facts=facts)
    ending = ", with an error" if step.outcome in FAILED else ""
    return Finding("pass", f"It stopped after {pages}{ending}.", facts)


CHECK = Check(judge)
