"""A bridge that starts a stdio server for each client ends it when that client has left.

Put it on a step with `own_clients` and `parallel`. Leaving one warns only if it leaves them all,
since a bridge may keep one for its next client.
"""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Finding


def judge(step: Evidence) -> Finding | None:
    if step.outcome != "result":
        return None
    servers = {request.pid for request in step.requests}
    if len(servers) > 1 and servers <= set(step.answer.left_running):
        reason = (
            f"It started a server for each of {len(servers)} clients. They ended their sessions, "
            "and it left every server running."
        )
        return Finding("warn", reason, {"left": len(servers)})
    return Finding("pass", "It kept no server for each client that had left.")


CHECK = Check(judge, trigger="none")
