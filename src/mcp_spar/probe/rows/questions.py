"""The server's questions in both eras, and what a client declared against what it answered.

https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/mrtr
"""

from functools import partial

from mcp_spar.probe.evidence import MOST_NAMES, Feature, Rows, refusal, row, safe_name
from mcp_spar.probe.model import FeatureRow
from mcp_spar.probe.traffic import ProbeTraffic, is_disturbed
from mcp_spar.protocol.values import at, object_at, text_at
from mcp_spar.toolsets.context import InputRequest
from mcp_spar.trace.exchange import TracedExchange

SECTION = "Input from the client"

# For each capability: its method, the field that an answer must have, and the tool that asks.
_QUESTIONS = {
    "elicitation": ("elicitation/create", "action", "needs_form_input"),
    "sampling": ("sampling/createMessage", "content", "needs_sampling"),
    "roots": ("roots/list", "roots", "needs_roots"),
}
_BEST_FIRST = ("yes", "partial", "no", "unknown")
_FATES = {"yes": "used", "partial": "asked", "no": "failed", "unknown": "not asked"}


def _best(rows: Rows, otherwise: str) -> FeatureRow:
    """One good attempt shows that the client can; the others may be a user who walked away."""
    default = row("unknown", otherwise)
    return min(rows, key=lambda found: _BEST_FIRST.index(found.result), default=default)


def _rounds(traffic: ProbeTraffic) -> list[tuple[TracedExchange, TracedExchange | None]]:
    """Each request that got `input_required`, with its retry."""
    rounds: list[tuple[TracedExchange, TracedExchange | None]] = []
    waiting: dict[tuple[str, str | None, str], list[int]] = {}
    for call in traffic.calls:
        if is_disturbed(call):
            continue
        name = text_at(call.params, "name") or text_at(call.params, "uri")
        places = waiting.setdefault((call.source, call.method, name), [])
        if places and call.continues_a_call:
            state = call.params.get("requestState")
            own = (p for p in reversed(places) if at(rounds[p][0].result, "requestState") == state)
            places.remove(place := next(own, places[-1]))
            rounds[place] = (rounds[place][0], call)
        if call.needs_input:
            places.append(len(rounds))
            rounds.append((call, None))
    return rounds


def _unanswered(traffic: ProbeTraffic, asked: TracedExchange, what: str) -> FeatureRow:
    went_on = traffic.went_on_after(asked)
    closings = [event for event in traffic.events if event.event == "stdin-closed"]
    left = any(event.follows(asked) and event.pid == asked.pid for event in closings)
    if went_on or left:
        return row("no", f"The client {'went on' if went_on else 'left'} without {what}", asked)
    return row("partial", f"The server asked, and the trace ends without {what}", asked)


def _retry(traffic: ProbeTraffic) -> Rows:
    def judge(asked: TracedExchange, retry: TracedExchange | None) -> FeatureRow:
        if retry is None:
            return _unanswered(traffic, asked, "a retry")
        flaws = {
            "without inputResponses": "inputRequests" in (asked.result or ())
            and not object_at(retry.params, "inputResponses"),
            "without the exact requestState": retry.params.get("requestState")
            != at(asked.result, "requestState"),
            "under the same id": retry.id == asked.id,
            f"and got {refusal(retry)}": retry.was_refused,
            "and was asked again": retry.needs_input,
        }
        if found := [flaw for flaw, is_there in flaws.items() if is_there]:
            return row("partial", f"The client retried {', '.join(found)}", retry)
        return row(
            "yes", f"The request of entry {asked.position + 1} was retried with its answers", retry
        )

    yield _best((judge(*pair) for pair in _rounds(traffic)), "No input_required result was sent")


def _attempts(capability: str, traffic: ProbeTraffic) -> Rows:
    method, field, _ = _QUESTIONS[capability]

    def answered(answer: object, sent: TracedExchange) -> FeatureRow:
        if at(answer, field) is None:
            return row("no", f'The answer had no "{field}"', sent)
        if (action := at(answer, "action")) in ("decline", "cancel"):
            words = f"The client answered {action}, which it may do without showing the form"
            return row("partial", words, sent)
        return row("yes", f"The client answered {method}", sent)

    for asked in traffic.pushed:
        if asked.method == method and asked.is_request:
            if asked.response is None:
                yield _unanswered(traffic, asked, "an answer")
            elif asked.was_refused:
                yield row("no", f"The client answered with {refusal(asked)}", asked)
            else:
                yield answered(asked.result, asked)
    for asked, retry in _rounds(traffic):
        for key, question in object_at(asked.result, "inputRequests").items():
            if at(question, "method") == method:
                if retry is None:
                    yield _unanswered(traffic, asked, "an answer")
                else:
                    yield answered(at(retry.params, "inputResponses", key), retry)


def _question(capability: str, traffic: ProbeTraffic) -> Rows:
    method, _, tool = _QUESTIONS[capability]
    found = _best(_attempts(capability, traffic), "The server did not ask")
    for call in traffic.calling(tool) if found.result == "unknown" else ():
        declared = call.terms.capabilities
        failed = call.response is not None and not call.succeeded
        if failed and declared is not None and InputRequest(method).missing_from(declared):
            yield row("no", f"{tool} failed, as the client does not declare {capability}", call)
    yield found


def declared_in(traffic: ProbeTraffic) -> dict[str, str]:
    """Each capability that the client declared, and what came of it."""
    names: dict[str, None] = {}
    for call in traffic.calls:
        for name, value in (call.terms.capabilities or {}).items():
            if name in ("extensions", "experimental") and isinstance(value, dict):
                names.update(dict.fromkeys(f"{name}: {key}" for key in value))
            elif value is not None:
                names[name] = None
    return {
        safe_name(name): _FATES[_best(_attempts(name, traffic), "").result]
        if name in _QUESTIONS
        else "not tested"
        for name in sorted(names, key=lambda name: (name not in _QUESTIONS, name))[:MOST_NAMES]
    }


def _declared_and_used(traffic: ProbeTraffic) -> Rows:
    declared = declared_in(traffic)
    if not declared:
        spoke = any(call.terms.capabilities is not None for call in traffic.calls)
        yield row("unknown", "It declared no capability" if spoke else "No declaration was seen")
    words = "Declared " + ", ".join(f"{name} ({fate})" for name, fate in declared.items())
    tried = set(declared.values()) - {"not asked", "not tested"}
    if not tried:
        yield row("unknown", words)
    yield row("yes" if tried == {"used"} else "no" if tried == {"failed"} else "partial", words)


FEATURES = [
    Feature("input-required-retry", "Retries after input_required (modern)", _retry),
    Feature("elicitation/create", "Fills in a form", partial(_question, "elicitation")),
    Feature("sampling/createMessage", "Samples its model", partial(_question, "sampling")),
    Feature("roots/list", "Lists its roots", partial(_question, "roots")),
    Feature("declared-vs-used", "Does what it declared", _declared_and_used),
]
