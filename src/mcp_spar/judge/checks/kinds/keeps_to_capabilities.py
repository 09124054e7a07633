"""The client asks for resources, prompts, completion or logging only if the server declared them.

In the legacy era asking anyway breaks a MUST from 2025-06-18 on, and a SHOULD before. The modern
era has no such rule, so there it is only recorded.
"""

from mcp_spar.judge.checks.base import Check, cited
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import LATEST_LEGACY, spec_url

_FEATURES = {
    "resources": "resources",
    "prompts": "prompts",
    "completion": "completions",
    "logging": "logging",
}


def judge(step: Evidence) -> Finding | None:
    if step.outcome == "not-reached":
        return None
    handshakes = [e for e in step.so_far if e.method in ("initialize", "server/discover")]
    declared = next((e.result.get("capabilities") for e in reversed(handshakes) if e.result), None)
    if not isinstance(declared, dict) or (revision := step.revision) is None:
        return Finding("n/a", "The client had not asked what the server offers.")
    told_to = {recorded.step.method for recorded in step.record.steps}
    methods = {e.method for e in step.wire if e.method and e.method not in told_to}
    unoffered = {area for area, feature in _FEATURES.items() if feature not in declared}
    if not revision.completions_capability:
        unoffered.discard("completion")
    asked = sorted(method for method in methods if method.partition("/")[0] in unoffered)
    # The wording became MUST in the revision that brought structured results.
    level = "MUST" if revision.structured_results else "SHOULD"
    basis = Basis() if revision.modern else cited(step, level, "basic/lifecycle#operation")
    if not asked:
        return Finding("pass", "It asked only for what the server had declared.", basis=basis)
    reason = f"It sent {', '.join(asked)}, which the server had not declared."
    verdict = {"MUST": "fail", "SHOULD": "warn"}.get(basis.level, "info")
    return Finding(verdict, reason, basis=basis)


CHECK = Check(judge, Basis("MUST", spec_url("basic/lifecycle#operation", LATEST_LEGACY)))
