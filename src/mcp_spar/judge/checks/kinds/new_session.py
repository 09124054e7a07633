"""After a 404 to its session id, the client sends a new `initialize` without it.

Put it on the step after the one that meets the 404. Going on with the dead id fails. A client that
gives up its connection with an error, and so leaves the rest to its application, warns.
"""

from mcp_spar.judge.checks.base import Basis, Check, Finding
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.protocol.revisions import LATEST_LEGACY, spec_url

_SESSION = "mcp-session-id"


def judge(step: Evidence) -> Finding | None:
    if step.outcome == "crash" or step.client_was_lost:
        return None
    gone = [e for e in step.so_far if e.status == 404 and _SESSION in e.headers and e.method]
    if not gone:
        if sum(exchange.method == "initialize" for exchange in step.so_far) > 1:
            return Finding("pass", "It had started a new session before any call met the 404.")
        return Finding("inconclusive", "No message with a session id was answered 404.")
    later = [exchange for exchange in step.so_far if exchange.position > gone[0].position]
    openings = [exchange for exchange in later if exchange.method == "initialize"]
    if any(_SESSION not in opening.headers for opening in openings):
        if step.outcome != "result":
            return Finding("warn", "It started a new session, but this step failed all the same.")
        return Finding("pass", "It started a new session, and went on.")
    if openings:
        return Finding("fail", "It sent initialize again, but with the dead session id.")
    if any(exchange.position >= step.done.first_entry for exchange in gone[1:]):
        return Finding("fail", "It sent the dead session id again, and no new initialize.")
    return Finding("warn", "It started no new session; its application must connect again.")


CHECK = Check(judge, Basis("MUST", spec_url("basic/transports#session-management", LATEST_LEGACY)))
