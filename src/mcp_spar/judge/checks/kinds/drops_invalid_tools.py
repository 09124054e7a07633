"""Over HTTP, a tool whose `x-mcp-header` is invalid is left out of the list."""

from mcp_spar.base.text import count_of, some_of
from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.headers import header_problem
from mcp_spar.protocol.revisions import spec_url
from mcp_spar.protocol.values import objects_at, text_at


def judge(step: Evidence) -> Finding | None:
    if step.outcome != "result":
        return None  # Losing the whole list is for `keeps-other-tools`.
    tools = [tool for page in step.pages for tool in objects_at(page.result, "tools")]
    invalid = [text_at(tool, "name") for tool in tools if header_problem(tool.get("inputSchema"))]
    if not invalid:
        return Finding("inconclusive", "The server listed no invalid x-mcp-header.")
    if step.answer.tools is None:
        return Finding("inconclusive", "The client did not say which tools it has.")
    if kept := [name for name in invalid if name in step.answer.tools]:
        return Finding("fail", f"It kept {some_of(kept, 5)}, whose x-mcp-header is invalid.")
    return Finding("pass", f"It left out all {count_of(len(invalid), 'invalid tool')}.")


_PAGE = "basic/transports/streamable-http#schema-extension"
CHECK = Check(judge, Basis("MUST", spec_url(_PAGE)))
