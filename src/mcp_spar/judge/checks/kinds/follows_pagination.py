"""A list step follows `nextCursor` to the end, and keeps every page.

An SDK may leave that to its application, by handing over the cursor. Otherwise stopping early
warns. In 2026-07-28, taking an empty cursor for the end fails.
"""

from mcp_spar.base.text import count_of
from mcp_spar.judge.checks.application import hands_over_cursor
from mcp_spar.judge.checks.base import Check, cited
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import spec_url
from mcp_spar.protocol.values import at

_PAGE = "server/utilities/pagination#implementation-guidelines"


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED:
        return None
    cursors = [at(page.result, "nextCursor") for page in step.pages]
    if all(cursor is None for cursor in cursors):
        return Finding("inconclusive", "The server sent no cursor.")
    facts, basis = {"pages": len(cursors)}, cited(step, "SHOULD", _PAGE)
    if cursors[-1] is None:
        if step.outcome != "result":
            return Finding("fail", "It read every page, and then reported an error.", facts, basis)
        if step.step.listed == "tools" and step.answer.tools is None:
            return Finding(
                "inconclusive", "The client did not say which tools it has.", facts, basis
            )
        if lost := [name for name in step.tools_sent if name not in (step.answer.tools or ())]:
            return Finding("fail", f"It read every page, but lost {', '.join(lost)}.", facts, basis)
        return Finding("pass", f"It read all {count_of(len(cursors), 'page')}.", facts, basis)
    if hands_over_cursor(step, str(cursors[-1])):
        return Finding("pass", "It handed the cursor to its application.", facts, basis)
    if cursors[-1] == "" and step.pages[-1].is_modern:
        reason = "It took an empty cursor for the end of the list."
        return Finding(
            "fail", reason, facts, cited(step, "MUST", _PAGE), cause="empty-cursor-ends-list"
        )
    reason = f"It stopped after {count_of(len(cursors), 'page')}, though the server had more."
    return Finding("warn", reason, facts, basis)


CHECK = Check(judge, Basis("SHOULD", spec_url(_PAGE)), impact="tool-lost")
