"""Reads the outcome of each of an agent's calls from what its model was told.

A host reports how each call went. An agent does not, and most model APIs have no mark for an error,
so a call is recorded as a `result` unless it had that mark. It is an error if the model could tell.
"""

import re

from msgspec.structs import replace

from mcp_spar.clients.answer import Answer
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.differences.texts import appears_in
from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.protocol.values import texts_of
from mcp_spar.records.record import Record, StepRecord
from mcp_spar.scenarios.matching import belongs_to
from mcp_spar.trace.entries import RuleFired
from mcp_spar.trace.exchange import TracedExchange
from mcp_spar.trace.traffic import Traffic

# A wrapper's `"isError": false`, `"error": ""` or "no errors" says that nothing went wrong.
_NO_ERROR = re.compile(
    r"""\w*(errors?|exceptions?|failed|failures?)\\*["']?\s*[:=]\s*"""
    r"""(false|null|none|\[\]|\{\}|0\b|\\*(["'])\\*\3)"""
    r"|\b(no|0|without( any)?) (errors?|exceptions?|failures?|failed)\b",
    re.IGNORECASE,
)
_FAILURE_WORDS = re.compile(
    r"error|exception|\bfail|timed? ?out|\bunable\b|\bcannot\b|\b(could|can|did)(n't| not)\b"
    r"|\b(unavailable|unreachable|unauthori[sz]ed|forbidden|denied|refused|rejected|invalid)\b"
    r"|\b(closed|disconnected|terminated|aborted|cancell?ed|expired|unexpected|went wrong)\b"
    r"|\bnot (found|connected|available|running|a valid|supported)\b|\b(HTTP|status)\W+[45]\d\d\b"
    r"|\bdoes(n't| not) (match|fit|conform|exist)\b|\b(mismatch|malformed|no such|unknown tool)\b"
    r"|\bnot (valid|allowed|permitted)\b|\bno (reply|response)\b|\bconnection (was )?(reset|lost)\b"
    r"|\b(bad (request|gateway)|too many requests|socket hang up|ECONN[A-Z]+|EPIPE)\b",
    re.IGNORECASE,
)
_WORST_FIRST = ("error", "tool-error", "result")


def with_agent_outcomes(record: Record, traffic: Traffic) -> Record:
    """A copy of the record with those outcomes, if it is of a client that gives none."""
    if not record.traits.outcomes_are_inferred:
        return record
    return replace(record, steps=[_settled(record, recorded, traffic) for recorded in record.steps])


def _settled(record: Record, recorded: StepRecord, traffic: Traffic) -> StepRecord:
    during = [
        e for e in traffic.exchanges if recorded.first_entry <= e.position < recorded.end_entry
    ]
    answer = recorded.answer
    if recorded.step.kind == "call":
        answer = _call_answer(answer, [e for e in during if belongs_to(e, recorded.step)])
    elif recorded.step.kind == "connect" and answer.run_ended:
        # An exception is how a program learns that it cannot connect or list. Here it could.
        if _was_listed_well(Evidence(record, recorded, traffic)):
            answer = replace(answer, outcome="crash")
    return replace(recorded, answer=answer)


def _was_listed_well(step: Evidence) -> bool:
    fired = step.traffic.of_kind(RuleFired, step.recorded.first_entry, step.recorded.end_entry)
    was_listed = any(e.method == "tools/list" and e.succeeded for e in step.during)
    is_alone = "neighbour" not in step.record.definition
    return was_listed and is_alone and not fired and not step.met_a_broken_list


def _call_answer(answer: Answer, requests: list[TracedExchange]) -> Answer:
    if answer.answers:
        parts = [_call_answer(part, requests) for part in answer.answers]
        outcome = next((o for o in _WORST_FIRST if o in {p.outcome for p in parts}), answer.outcome)
        is_settled = answer.outcome not in _WORST_FIRST
        return replace(answer, answers=parts, outcome=answer.outcome if is_settled else outcome)
    if answer.outcome not in ("result", "error") or not answer.seen.strip():
        return answer
    if answer.outcome == "result" and not (
        answer.error_flag or _tells_of_failure(answer.seen, requests)
    ):
        return answer
    was_tool_error = bool(requests) and bool((requests[-1].result or {}).get("isError"))
    return replace(answer, outcome="tool-error" if was_tool_error else "error")


def _tells_of_failure(seen: str, requests: list[TracedExchange]) -> bool:
    results = [request.result for request in requests if request.succeeded and request.result]
    for result in results:
        texts = [text.strip() for text in texts_of(result) if text.strip()]
        if texts and all(appears_in(text, seen) for text in texts):
            return False
    failures = [request.failure for request in requests if request.failure]
    if any(failure.message and appears_in(failure.message, seen) for failure in failures):
        return True
    # Words that a healthy result has itself say nothing of how the call went.
    sent = encode(results).decode().lower()
    words = _FAILURE_WORDS.finditer(_NO_ERROR.sub("", seen))
    own = _NO_ERROR.sub("", sent)
    return any(word[0].lower() not in own for word in words)
