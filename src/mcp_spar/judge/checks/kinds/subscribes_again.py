"""A client that starts a stdio server again also sends `subscriptions/listen` again.

The new process knows nothing of the old one's subscriptions. It counts until the end of the last
step, so put a wait after this one.
"""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import spec_url


def judge(step: Evidence) -> Finding | None:
    if not step.requests:
        return None  # It did not start the server again, which `recovers` grades.
    process = step.requests[-1].pid
    subscribed = {sent.pid for sent in step.wire if sent.method == "subscriptions/listen"}
    if not subscribed - {process}:
        return Finding("inconclusive", "No earlier process had a subscription.")
    if process in subscribed:
        return Finding("pass", "It subscribed again in the new process.")
    return Finding("fail", "It started the server again, but did not subscribe again.")


_PAGE = "basic/patterns/subscriptions#graceful-closure"
CHECK = Check(judge, Basis("MUST", spec_url(_PAGE)), impact="data-lost")
