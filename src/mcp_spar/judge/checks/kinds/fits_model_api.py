"""What a client sends its model fits the rules of the API that it spoke. Applies to every step.

The scripted model accepts anything, but a real API refuses the whole request for one bad tool or
image. This warns where [a known rule](model-apis.md) is broken by a name, a schema, the number
of tools or an image. Where no rule is established it says nothing, and so it does of SDKs. An
image that only another API is known to refuse is recorded, since it stays in every later request.
"""

from mcp_spar.base.text import some_of
from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.model_apis.refusals import ApiRefusal, attachment_refusals, refusals_in
from mcp_spar.model_apis.rules import RULES
from mcp_spar.records.record import StepRecord


def judge(step: Evidence) -> list[Finding]:
    api = step.answer.api
    refusals, earlier = _refusals([step.recorded]), _refusals(step.earlier)
    by_rule: dict[str, list[ApiRefusal]] = {}
    for refusal in refusals:
        if refusal not in earlier:  # Every listing repeats the same tools.
            by_rule.setdefault(refusal.rule.id, []).append(refusal)
    doubts = [r for other in RULES for r in attachment_refusals(other, step.answer.attachments)]
    if doubts and not refusals:
        reason = f"It attached the image. {doubts[0].message}. For {api} no rule is known."
        return [Finding("info", reason, cause="risky-attachment")]
    is_asked_for = "fits-model-api" in step.step.expect and step.outcome == "result"
    if is_asked_for and api in RULES and not refusals:
        return [Finding("pass", f"What it sent breaks no known rule of the {api} API.")]
    return [_warning(same) for same in by_rule.values()]


def _refusals(steps: list[StepRecord]) -> list[ApiRefusal]:
    answers = [
        answer for recorded in steps for answer in (recorded.answer, *recorded.answer.answers)
    ]
    return [refusal for answer in answers for refusal in refusals_in(answer)]


def _warning(same: list[ApiRefusal]) -> Finding:
    first, tools = same[0], [refusal.tool for refusal in same if refusal.tool]
    served = "The server sent an image" if first.rule.id.startswith("image") else ""
    named = f"the tool{'s' if tools[1:] else ''} {some_of(tools, 3)}" if tools else "many tools"
    served = served or f"The server listed {named}"
    return Finding(
        "warn",
        f"{served}, which the client passed on to its model. {first.message}, so every such "
        f"request would fail. This is predicted, and was not seen. {first.rule.doubt}".rstrip(),
        {"api": first.api, "rule": first.rule.id, "tools": tools},
        Basis("advice", first.rule.source.link),
        cause=f"api-refuses-{first.rule.id}",
    )


CHECK = Check(judge, impact="api-refuses", scope="step", trigger="none")
