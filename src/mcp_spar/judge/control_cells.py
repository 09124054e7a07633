"""Which controls a record needs, and what the record of a control shows."""

from collections.abc import Iterator

from mcp_spar.judge import controls
from mcp_spar.judge.checks.evidence import FAILED, Evidence
from mcp_spar.judge.checks.wire_rules import broken_rules
from mcp_spar.judge.controls import Control
from mcp_spar.judge.explanations import comparable, explanations_in, failure_told
from mcp_spar.protocol.values import objects_at, text_at, texts_of
from mcp_spar.records.record import Record
from mcp_spar.trace.entries import OAuthStep, RuleFired
from mcp_spar.trace.exchange import TracedExchange
from mcp_spar.trace.traffic import Traffic

_BY_CHECK = {
    "refuses-sign-in": controls.SIGN_IN,
    "checks-certificate": controls.CERTIFICATE,
    "names-dialect": controls.BAD_OUTPUT,
}
# No client is known to cut a description or the instructions below this size.
_LONG_PROSE = 500


def controls_needed(record: Record) -> list[str]:
    if record.skipped or record.problem:
        return []
    traffic = Traffic(record.trace, is_exact=record.is_exact)
    steps = [Evidence(record, recorded, traffic) for recorded in record.steps]
    names = [name for step in steps for name in _needed_by(step)]
    if any(broken_rules(traffic)) and traffic.of_kind(RuleFired):
        names.append(controls.CALLS)
    return [name for name in dict.fromkeys(names) if name != record.scenario]


def _needed_by(step: Evidence) -> Iterator[str]:
    yield from (_BY_CHECK[name] for name in step.step.expect if name in _BY_CHECK)
    if step.outcome in FAILED and not step.traits.has_model:
        if "new-session" in step.step.expect:
            yield from (controls.CALLS, controls.HTTP_ERROR)
        if "recovers" in step.step.expect and not step.during:
            yield controls.CALLS
    # The kinds of client that users write may put an id of any form into a stock phrase.
    may_have_failed = step.traits.is_users_own and step.outcome in FAILED
    may_have_failed |= step.traits.outcomes_are_inferred and step.result is None
    if may_have_failed and step.step.call and step.met_trouble and not explanations_in(step):
        yield controls.SAME_ERROR
    if step.outcome in FAILED and step.step.cancel_after is None and not explanations_in(step):
        yield controls.CALLS
        if step.is_opening and any(sent.method == "tools/list" for sent in step.during):
            yield controls.REFUSED_LIST
        elif step.is_opening:
            yield from (controls.LOST_OPENING, controls.BAD_OPENING)
    elif step.step.kind == "call" and not step.traits.is_library and step.seen:
        is_object = not step.traits.has_model and step.answer.value is not None
        is_bare = step.seen.split() == " ".join(texts_of(step.result or {})).split()
        is_read_for_its_outcome = step.outcome == "result" or step.traits.outcomes_are_inferred
        if is_read_for_its_outcome and not is_object and not is_bare:
            yield controls.CALLS
    elif step.traits.has_model and step.step.kind == "connect":
        results = [exchange.result for exchange in step.during]
        prose = [text_at(result, "instructions") for result in results]
        prose += [text_at(t, "description") for r in results for t in objects_at(r, "tools")]
        if any(len(text) > _LONG_PROSE for text in prose):
            yield controls.CALLS


def control_from(record: Record) -> Control | None:
    """None if the control could not be run, which says nothing about the client."""
    has_called = any(recorded.step.call for recorded in record.steps)
    if record.skipped or not record.steps or (record.problem and not has_called):
        return None
    traffic = Traffic(record.trace, is_exact=True)
    steps = [Evidence(record, recorded, traffic) for recorded in record.steps]
    if record.scenario == controls.SAME_ERROR:
        return Control(repeats=[comparable(s, s.seen) for s in steps if s.step.call and s.faults])
    failures: dict[str, str] = {}
    for step in steps:
        if (kind := _fault_in(step)) and (text := comparable(step, failure_told(step).text)):
            failures.setdefault(kind, text)
    call = next((step for step in steps if step.step.call), None)
    if call is None or call.result is None or record.definition.get("rules") is None:
        has_token = any(event.access for event in traffic.of_kind(OAuthStep))
        worked = has_token or any(exchange.succeeded for exchange in traffic.exchanges)
        return Control(worked, failures=failures)
    return Control(
        worked=True,
        wrapping=_wrapping(call),
        results=[comparable(s, s.seen) for s in steps if s.step.call and s.result and not s.faults],
        opening=_opening(steps[0]),
        failures=failures,
        broken=[rule.cause for rule, broken, _ in broken_rules(traffic) if _is_early(broken, call)],
    )


def _is_early(broken: list[TracedExchange], call: Evidence) -> bool:
    return broken[0].position < call.recorded.end_entry


def _fault_in(step: Evidence) -> str | None:
    """The kind of fault that the step met, unless the client took it for a success."""
    is_inferred = step.traits.outcomes_are_inferred and step.step.kind == "call"
    if step.outcome not in FAILED and not (is_inferred and step.outcome == "result"):
        return None
    if step.record.scenario == controls.BAD_OUTPUT:
        return "output" if step.step.call else None
    firing = next((exchange.fault for exchange in step.faults), None)
    return str(step.record.definition["rules"][firing.rule - 1]["name"]) if firing else None


def _wrapping(call: Evidence) -> str | None:
    text = "".join(texts_of(call.result or {}))
    return comparable(call, call.seen.replace(text, " ")) if call.outcome == "result" else None


def _opening(connect: Evidence) -> list[str]:
    answer = connect.answer
    if not connect.traits.has_model:
        return []
    texts = [answer.seen, answer.told_user or "", *(answer.instructions or ())]
    return [*dict.fromkeys(filter(None, map(str.strip, "\n".join(texts).splitlines())))]
