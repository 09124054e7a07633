"""A [bridge](bridges.md) passes whole messages on, both ways. Applies to each of its steps.

All that it drops or alters fails: capabilities, instructions, annotations, `_meta`, an error's code
and data, progress, notifications, and the server's requests. A lowered revision and a rewritten
schema warn. What it adds, and a name of its own, are recorded, but an added hint that makes a tool
look safer fails, as does an added limit on arguments. What it does with any server is listed in
every cell, and decides the verdict in `success` and where a step expects this check.
"""

from msgspec.structs import replace

from mcp_spar.base.text import some_of
from mcp_spar.judge.checks.base import Check, findings_from
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.differences.bridges.compare import PARTS
from mcp_spar.judge.differences.model import Difference
from mcp_spar.judge.finding import Finding
from mcp_spar.protocol.values import at

# These show in every conversation, whatever the scenario is about.
_HABITS = (
    *("bridge-capability", "bridge-greeting", "bridge-identity", "bridge-instructions"),
    *("bridge-lowers-revision", "bridge-translates", "bridge-noise", "bridge-list"),
    *("bridge-request", "bridge-progress-token", "bridge-adds", "bridge-renames"),
)
_SETTINGS = {"bridge-capability": "capabilities", "bridge-instructions": "instructions"}


def judge(step: Evidence) -> list[Finding] | Finding | None:
    if not step.traits.is_bridge:
        return None
    differences = [d for d in step.comparison.differences if d.part in PARTS]
    findings = []
    for finding in findings_from(step, *PARTS):
        own = [difference for difference in differences if difference.cause == finding.cause]
        is_habit = not any(_is_the_subject(step, difference) for difference in own)
        # `check` shows a finding to the server's author if it has a severity.
        facts = {"part": "result", "fault": own[0].path}
        finding = replace(finding, severity=finding.row.severity, facts=facts)
        # The other fields say more than a count of them.
        if others := [*dict.fromkeys(d.path for d in own if d.path not in ("", own[0].path))]:
            finding = replace(finding, reason=f"{own[0].reason} See also {some_of(others, 5)}.")
        findings.append(replace(finding, with_any_server=is_habit))
    if not findings and step.outcome in ANSWERED:
        findings.append(Finding("pass", "The messages of this step arrived whole."))
    return findings


def _is_the_subject(step: Evidence, difference: Difference) -> bool:
    scenario = step.record.definition
    is_plain = not any(scenario.get(key) for key in ("rules", "tools", "toolsets", "server"))
    is_plain &= not any(recorded.step.action for recorded in step.record.steps)
    if difference.verdict == "info":
        return False
    if is_plain or step.record.has_upstream or "keeps-messages" in step.step.expect:
        return True
    if difference.cause in _HABITS:
        return at(scenario, "server", _SETTINGS.get(difference.cause, "")) is not None
    return step.step.kind != "list" or step.is_inline_tool(difference.tool)


CHECK = Check(judge, scope="step", trigger="none")
