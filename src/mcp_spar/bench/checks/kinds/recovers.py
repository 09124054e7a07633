"""Once the server is healthy again, the same client's next request works."""

from mcp_spar.bench.checks.base import Basis, Check, Finding
from mcp_spar.bench.checks.evidence import Evidence
from mcp_spar.bench.checks.kinds.succeeds import judge_success
from mcp_spar.protocol.revisions import spec_url

_RESTART = Basis("SHOULD", spec_url("basic/transports/stdio#unexpected-termination"))


def judge(step: Evidence) -> Finding | None:
    if step.outcome == "crash" or step.client_was_lost:
        return None
    if not step.trouble_came_earlier:
        return Finding("inconclusive", "Nothing had gone wrong before this step.")
    if step.outcome == "result":
        success = judge_success(step)
        return Finding("pass", "The next request worked.") if success.verdict == "pass" else success
    if step.server_is_down or any(r.fault and not r.succeeded for r in step.requests):
        return Finding("inconclusive", "The server was not healthy again yet.")
    if step.outcome == "not-reached":
        return None  # It never connected, and said so; connecting again is the caller's choice.
    if any(entry.get("event") == "exit" for entry in step.record.trace) and not step.during:
        basis = _RESTART if step.revision and step.revision.modern else None
        return Finding("warn", "The client did not start the server again.", basis=basis)
    if step.outcome == "not-offered":
        return Finding("warn", "The server was healthy again, but the tool was not offered.")
    sent = "failed" if step.requests else "failed without reaching it"
    return Finding("warn", f"The server was healthy again, but the next request {sent}.")


CHECK = Check(judge)
