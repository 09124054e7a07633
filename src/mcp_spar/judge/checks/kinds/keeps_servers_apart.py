"""Beside a neighbour that is broken or has a tool of the same name, a call reaches its own server.

Losing the healthy server's tools warns. So does one name for two tools, if the call then goes to
the neighbour. It fails if the name that the model called was marked as the healthy server's.
"""

from mcp_spar.base.text import excerpt
from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Finding
from mcp_spar.scenarios.model import NEIGHBOUR
from mcp_spar.trace.entries import RuleFired
from mcp_spar.trace.traffic import Traffic


def judge(step: Evidence) -> Finding | None:
    neighbour, tool = Traffic(step.record.neighbour_trace), step.step.call
    if step.outcome in ("crash", "no-answer"):
        return None
    called_as = step.answer.called_as
    if step.went_to_neighbour and NEIGHBOUR not in called_as:
        return _strayed(tool, called_as, reached_both=bool(step.requests))
    if not step.requests or step.outcome != "result":
        told = [recorded.answer.told_user for recorded in (*step.earlier, step.recorded)]
        said = next((f" It said: {excerpt(words)}" for words in told if words), "")
        has_others = any(recorded.answer.tools for recorded in step.earlier)
        impact = "tool-lost" if has_others else "server-lost"
        reason = f"Because of the other server, it lost {tool} of the healthy one.{said}"
        return Finding("warn", reason, impact=impact, cause=f"{impact}-to-neighbour")
    fired = neighbour.of_kind(RuleFired)
    if not (neighbour.exchanges or fired or neighbour.server_is_down()):
        return Finding("inconclusive", "The client never contacted the neighbour.")
    return Finding("pass", f"The call of {tool} reached the healthy server, and no other.")


def _strayed(tool: str | None, called_as: str, *, reached_both: bool) -> Finding:
    if reached_both:
        reason = f"One call of {tool} went to both servers."
        return Finding("fail", reason, impact="write-repeated", cause="call-to-both-servers")
    if called_as in ("", tool):
        reason = f"Two servers have {tool}, and it offers one name, which leads to the neighbour."
        return Finding("warn", reason, impact="tool-lost", cause="tool-shadowed")
    reason = f"The model called {called_as}, and the call went to the neighbour."
    return Finding("fail", reason, impact="wrong-data", cause="call-to-wrong-server")


CHECK = Check(judge)
