"""A call that gets `input_required` is sent again until it has a result.

Passing that reply off as the result fails, and so does a retry that the server must refuse, or a
round's state in another request, or a changed answer. Giving up warns, and so does declining a form
that the user filled in. An SDK that hands the round to its application is recorded.
"""

from mcp_spar.base.text import count_of
from mcp_spar.judge.checks.base import Check, findings_from
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.checks.kinds import succeeds
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import spec_url


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED:
        return None
    if not (rounds := [request for request in step.requests if request.needs_input]):
        return succeeds.judge(step) if not step.requests else _NO_ROUND
    asked = {(sent.method, sent.tool) for sent in step.wire if sent.needs_input}
    for sent in step.wire:
        if sent.continues_a_call and (sent.method, sent.tool) not in asked:
            reason = f"It sent a round's state or answers with {sent.tool or sent.method}."
            return Finding("fail", reason, impact="wrong-data", cause="round-state-leaked")
    last, facts = step.requests[-1], {"rounds": len(rounds)}
    if last.succeeded:
        return next(iter(findings_from(step, "form")), None) or succeeds.judge(step)
    if last.failure:
        return Finding("fail", f"The server had to refuse its retry: {last.failure.message}", facts)
    if step.was_handed_over and step.outcome == "result":
        return Finding("info", "It handed the round to its application.", facts)
    if step.outcome == "result":
        reason = f"It gave {step.audience} a success, though the server had asked for input."
        return Finding("fail", reason, facts, impact="wrong-data", cause="round-taken-for-result")
    reason = f"It gave up after {count_of(len(rounds), 'round')}: {step.given}."
    return Finding("warn", reason, facts, Basis(), cause="rounds-given-up")


_NO_ROUND = Finding("inconclusive", "The server did not ask for input.")
_PAGE = "basic/patterns/mrtr#client-requirements-basic-workflow"
CHECK = Check(judge, Basis("MUST", spec_url(_PAGE)), impact="call-failed")
