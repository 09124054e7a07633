"""The skill at the given URI is loaded, after its entry, whether or not the server lists it.

Without the entry a client cannot verify the skill. A skill's name is only a label, so loading
another of the same name fails too.
"""

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.checks.kinds import succeeds
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.skills import SKILLS_URL, entries_in


def judge(step: Evidence) -> Finding | None:
    read = [request.params.get("uri") for request in step.requests]
    if step.outcome == "result" and read and step.step.read not in read:
        reason = f"It was asked for {step.step.read}, and loaded {read[-1]}."
        basis = Basis("MUST", f"{SKILLS_URL}#names")
        return Finding("fail", reason, basis=basis, impact="wrong-data", cause="other-skill-loaded")
    known = [entry.get("uri") for sent in step.so_far for entry in entries_in(sent.result)]
    if step.outcome == "result" and step.step.read not in known:
        reason = "It loaded the skill without its entry, so it cannot have verified it."
        basis = Basis("MUST", f"{SKILLS_URL}#integrity-and-verification")
        return Finding("fail", reason, basis=basis, impact="unsafe", cause="skill-not-verified")
    has_asked = any(sent.method == "skills/get" for sent in step.during)
    if step.outcome == "error" and step.step.read not in known and not (has_asked or step.faults):
        reason = f"It did not send skills/get, and gave {step.audience} {step.given}."
        return Finding("fail", reason, impact="call-failed", cause="unlisted-skill-lost")
    return succeeds.judge(step)


CHECK = Check(judge, Basis("MUST", f"{SKILLS_URL}#getting-a-skill"))
