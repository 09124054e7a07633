"""When `initialize` is answered with a revision that does not exist, the client disconnects."""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import LATEST_LEGACY, REVISIONS, spec_url
from mcp_spar.protocol.values import at


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED:
        return None
    answers = [e for e in step.wire if e.method == "initialize" and e.result]
    named = [str(at(answer.result, "protocolVersion")) for answer in answers]
    if not named or named[-1] in REVISIONS:
        return Finding("inconclusive", "The server named no unknown revision.")
    went_on = any(e.position > answers[-1].position and e.method in _ONWARD for e in step.wire)
    asked = REVISIONS.get(str(answers[-1].params.get("protocolVersion")), LATEST_LEGACY)
    basis = Basis("SHOULD", spec_url(_PAGE, LATEST_LEGACY if asked.modern else asked))
    if went_on or (step.outcome == "result" and not step.traits.has_model):
        reason = f"It accepted the revision {named[-1]}, which does not exist."
        return Finding("warn", reason, basis=basis)
    return Finding("pass", f"It did not accept the revision {named[-1]}.", basis=basis)


_ONWARD = ("notifications/initialized", "tools/list", "tools/call")
_PAGE = "basic/lifecycle#version-negotiation"
CHECK = Check(judge, Basis("SHOULD", spec_url(_PAGE, LATEST_LEGACY)))
