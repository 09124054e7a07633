"""When the client leaves, no server process that it started is still running.

It is about the end of the conversation, whichever step names it. A client that does not finish
closing within 8 s warns too. The specification speaks only of the client's own child, so ending a
server behind a launcher is advice.
"""

from mcp_spar.judge.checks.base import Check, cited
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import spec_url
from mcp_spar.scenarios.model import as_tuple

_SHUTDOWN = "basic/transports/stdio#shutdown"


def judge(step: Evidence) -> Finding | None:
    record = step.record
    if record.transport != "stdio":
        return Finding("n/a", "Over HTTP the client starts no process.")
    if any(recorded.outcome in ("crash", "no-answer") for recorded in record.steps):
        return None  # The runner ended it, so it had no chance to close.
    basis = cited(step, "SHOULD", "basic/lifecycle#stdio", _SHUTDOWN)
    servers = {entry.pid for entry in step.traffic.entries}
    if not servers:
        return Finding("inconclusive", "The client started no server.")
    if any(ending.stopped for ending in record.endings):
        reason = "It was asked to close, and was still running when time was up."
        return Finding("warn", reason, basis=Basis(), impact="hang", cause="slow-to-close")
    orphans = servers.intersection(pid for ending in record.endings for pid in ending.orphans)
    if count := max(len(orphans), record.leftovers):
        left = "a server process" if count == 1 else f"{count} server processes"
        if _has_a_launcher(step):
            reason = f"It left {left} running behind the launcher."
            return Finding("warn", reason, {"left": count}, Basis(), cause="launcher-child-left")
        return Finding("warn", f"It left {left} running.", {"left": count}, basis)
    return Finding("pass", "No server process outlived it.", basis=basis)


def _has_a_launcher(step: Evidence) -> bool:
    rules = step.record.definition.get("rules", ())
    return any(fault.get("grandchild") for rule in rules for fault in as_tuple(rule["fault"]))


CHECK = Check(judge, Basis("SHOULD", spec_url(_SHUTDOWN)))
