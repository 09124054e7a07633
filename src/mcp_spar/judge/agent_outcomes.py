"""Reads the outcome of each of an agent's calls from what its model was told.

A host reports how each call went. An agent does not, and most model APIs have no mark for an error,
so a call is recorded as a `result` unless it had that mark. After a failure it is an error, unless
the model got nothing, another call's result, or what it gets from a healthy server.
"""

from msgspec.structs import replace

from mcp_spar.clients.answer import Answer
from mcp_spar.faults.kinds.patch import Patch
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.controls import gist_of
from mcp_spar.judge.differences.content import compare_content, is_empty
from mcp_spar.judge.differences.given_text import GivenText
from mcp_spar.judge.differences.texts import TextSearch
from mcp_spar.judge.differences.values import leaves
from mcp_spar.judge.differences.wrapping import words_in
from mcp_spar.judge.explanations import comparable, has_servers_words
from mcp_spar.judge.replies import SentResult, is_unreadable
from mcp_spar.protocol import pointer
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.values import texts_of
from mcp_spar.records.record import Record, StepRecord
from mcp_spar.scenarios.model import as_tuple
from mcp_spar.trace.entries import RuleFired
from mcp_spar.trace.traffic import Traffic

_WORST_FIRST = ("error", "tool-error", "result")


def with_agent_outcomes(record: Record, traffic: Traffic) -> Record:
    """A copy of the record with those outcomes, if it is of a client that gives none."""
    if not record.traits.outcomes_are_inferred:
        return record
    return replace(record, steps=[_settled(Evidence(record, s, traffic)) for s in record.steps])


def _settled(step: Evidence) -> StepRecord:
    answer = step.answer
    if step.step.kind == "call":
        answer = _call_answer(step, answer)
    elif step.step.kind == "connect" and answer.run_ended and _was_listed_well(step):
        # An exception is how a program learns that it cannot connect or list. Here it could.
        answer = replace(answer, outcome="crash")
    return replace(step.recorded, answer=answer)


def _was_listed_well(step: Evidence) -> bool:
    fired = step.traffic.of_kind(RuleFired, step.recorded.first_entry, step.recorded.end_entry)
    was_listed = any(e.method == "tools/list" and e.succeeded for e in step.during)
    is_alone = "neighbour" not in step.record.definition
    return was_listed and is_alone and not fired and not step.met_a_broken_list


def _call_answer(step: Evidence, answer: Answer) -> Answer:
    if answer.answers:
        parts = [_call_answer(step, part) for part in answer.answers]
        outcome = next((o for o in _WORST_FIRST if o in {p.outcome for p in parts}), answer.outcome)
        is_settled = answer.outcome not in _WORST_FIRST
        return replace(answer, answers=parts, outcome=answer.outcome if is_settled else outcome)
    if answer.outcome not in ("result", "error") or not answer.seen.strip():
        return answer
    if answer.outcome == "result" and not (answer.error_flag or _tells_of_failure(step, answer)):
        return answer
    was_tool_error = bool(step.requests) and bool((step.requests[-1].result or {}).get("isError"))
    return replace(answer, outcome="tool-error" if was_tool_error else "error")


def _tells_of_failure(step: Evidence, answer: Answer) -> bool:
    if _names_a_missing_field(step, answer.seen):
        return True
    successes = [reply for reply in step.replies if not reply.result.get("isError")]
    if any(_has_texts(reply.result, answer.seen) for reply in successes):
        return False
    if has_servers_words(step, answer.seen):
        return True
    if successes and len(successes) >= step.step.parallel:
        return _refuses_a_success(step, answer, successes[-1])
    if any(map(is_unreadable, step.requests)) or step.went_to_neighbour:
        return _is_framed_as_its_errors(step, answer.seen, {})
    return not _passes_for_a_success(step, answer.seen)


def _names_a_missing_field(step: Evidence, seen: str) -> bool:
    """A validator's error names what a broken result lacks, and may quote all the rest of it."""
    missing = {
        pointer.split(path)[-1].casefold()
        for request in step.requests
        if request.fault and not step.was_legal(request)
        for fault in as_tuple(step.record.definition["rules"][request.fault.rule - 1]["fault"])
        for path in fault.get("remove", ())
        if fault["type"] == Patch.kind() and path
    }
    usual = step.wrapping.words
    return usual is not None and not (missing - usual).isdisjoint(words_in(seen))


def _refuses_a_success(step: Evidence, answer: Answer, reply: SentResult) -> bool:
    if _is_framed_as_its_errors(step, answer.seen, reply.result):
        return True
    if step.was_legal(reply.exchange) or is_empty(reply.result):
        return False
    changes = compare_content(reply.result, answer, step.traits, step.wrapping)
    is_lost = bool(changes) and all(item.change.change == "dropped" for item in changes)
    return is_lost and not _passes_for_a_success(step, answer.seen)


def _is_framed_as_its_errors(step: Evidence, seen: str, result: Json) -> bool:
    """Whether the text has the words that all its errors share, and its successes lack."""
    errors = [set(words_in(text)) for text in step.controls.calls.failures.values()]
    frame = set.intersection(*errors) if errors else set()
    frame -= {*(step.wrapping.words or ()), *words_in(encode(result).decode())}
    return bool(frame) and frame <= set(words_in(seen))


def _passes_for_a_success(step: Evidence, seen: str) -> bool:
    """Whether the model got nothing, or what it gets for a call that works."""
    healthy = step.controls.calls
    usual = filter(None, [healthy.wrapping, *healthy.results])
    if _unspaced(step, comparable(step, seen)) in (_unspaced(step, text) for text in usual):
        return True
    values = [value for _, value in GivenText(seen).values()][:1]
    is_one_value = bool(values) and seen.strip()[0] in "[{" and seen.strip()[-1] in "]}"
    said = [leaf for leaf in leaves(values) if isinstance(leaf, str)] if is_one_value else [seen]
    is_flagged = is_one_value and any(leaf is True for leaf in leaves(values))
    if not is_flagged and all(text.strip() in ("", "text", "null", "None") for text in said):
        return True
    others = [e.result for e in step.wire if e.tool and e.succeeded and e.result]
    return any(_has_texts(result, seen) for result in others)


def _unspaced(step: Evidence, text: str) -> str:
    """A control's wrapping has a space where the result stood, which an empty answer lacks."""
    return "".join(gist_of(step.controls.without_ids(text)).split())


def _has_texts(result: Json, seen: str) -> bool:
    texts = [text for text in texts_of(result) if text.strip()]
    return bool(texts) and all(TextSearch(GivenText(seen)).take(text) for text in texts)
