"""After a 404 to its session id, the client sends a new `initialize` without it.

Put it on the step after the one that meets the 404. An SDK may leave that to its application, if
its error has the status as a field, or a type or field that unlike faults lack. Otherwise going on
with the dead id fails, and giving up warns.
"""

from mcp_spar.judge.checks.application import left_new_session
from mcp_spar.judge.checks.base import Check, cited
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import LATEST_LEGACY, spec_url
from mcp_spar.trace.exchange import TracedExchange

_PAGE = "basic/transports#session-management"
_SESSION = "mcp-session-id"


def judge(step: Evidence) -> Finding | None:
    if step.outcome == "crash" or step.client_was_lost:
        return None
    gone = [e for e in step.so_far if e.status == 404 and _SESSION in e.headers and e.method]
    if not gone:
        if sum(exchange.method == "initialize" for exchange in step.so_far) > 1:
            return Finding("pass", "It had started a new session before any call met the 404.")
        return Finding("inconclusive", "No message with a session id was answered 404.")
    verdict, reason = _grade(step, gone)
    return Finding(verdict, reason, basis=cited(step, "MUST", _PAGE))


def _grade(step: Evidence, gone: list[TracedExchange]) -> tuple[str, str]:
    later = [exchange for exchange in step.so_far if exchange.position > gone[0].position]
    openings = [exchange for exchange in later if exchange.method == "initialize"]
    if any(_SESSION not in opening.headers for opening in openings):
        if step.outcome != "result":
            return "warn", "It started a new session, but this step failed all the same."
        return "pass", "It started a new session, and went on."
    if openings:
        return "fail", "It sent initialize again, but with the dead session id."
    if left := left_new_session(step):
        return left.verdict, left.reason
    if any(exchange.position >= step.recorded.first_entry for exchange in gone[1:]):
        return "fail", "It sent the dead session id again, and no new initialize."
    return "warn", "It gave up the connection, and started no new session."


CHECK = Check(judge, Basis("MUST", spec_url(_PAGE, LATEST_LEGACY)), impact="server-lost")
