"""When a cursor is refused, the client lists again from the start.

An SDK may give its application the error with its code instead. Offering the earlier pages as the
whole list warns, and so does keeping them beside the new ones.
"""

from mcp_spar.base.text import some_of
from mcp_spar.judge.checks.application import hands_over_code, hands_over_cursor
from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.jsonrpc import (
    INVALID_PARAMS,
)
from mcp_spar.protocol.revisions import spec_url
from mcp_spar.protocol.values import at


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED:
        return None
    lists = [sent for sent in step.so_far if sent.method == step.step.method]
    refused = [e for e in lists if "cursor" in e.params and at(e.error, "code") == INVALID_PARAMS]
    cursor = at(step.pages[-1].result, "nextCursor") if step.pages else None
    if not refused:
        if cursor is not None and hands_over_cursor(step, str(cursor)):
            return Finding("info", "It leaves paging to its application, so met no stale cursor.")
        return Finding("inconclusive", "The server refused no cursor.")
    if step.outcome == "result" and cursor is None:
        tools = step.answer.tools or []
        if twice := [name for name in dict.fromkeys(tools) if tools.count(name) > 1]:
            reason = f"It kept the pages of its first try, so it has {some_of(twice, 3)} twice."
            return Finding("warn", reason, impact="none", cause="stale-pages-kept")
        if step.pages[0].position > refused[0].position:
            return Finding("pass", "It listed again from the start.")
        return Finding("info", "It sent the refused cursor again, which happened to work.")
    if hands_over_code(step, INVALID_PARAMS):
        return Finding("pass", "It gave its application the error's code.", impact="call-failed")
    if step.outcome == "result":
        return Finding("warn", "It took the pages before the refused cursor for the whole list.")
    return Finding("warn", "It did not list again from the start.", impact="server-lost")


_PAGE = "server/utilities/caching#interaction-with-pagination"
CHECK = Check(judge, Basis("SHOULD", spec_url(_PAGE)), impact="tool-lost")
