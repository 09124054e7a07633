"""The forms that a client answered during a step, and what its user had said."""

from collections.abc import Iterator
from itertools import pairwise

from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import object_at


def answered_forms(step: Evidence) -> Iterator[tuple[Json, Json]]:
    """The params of each form and the client's answer: in a request, a round or a task."""
    for asked in step.traffic.pushed:
        in_step = step.recorded.first_entry <= asked.position < step.recorded.end_entry
        if in_step and asked.method == "elicitation/create" and asked.result is not None:
            yield asked.params, asked.result
    for first, retry in pairwise(step.requests):
        yield from _paired(object_at(first.result, "inputRequests"), retry.params)
    for call in step.requests:
        questions: Json = {}
        for sent in call.task_requests:
            questions |= object_at(sent.result, "inputRequests")
            yield from _paired(questions, sent.params)


def _paired(questions: Json, params: Json) -> Iterator[tuple[Json, Json]]:
    for key in object_at(params, "inputResponses"):
        if object_at(questions, key).get("method") == "elicitation/create":
            yield object_at(questions, key, "params"), object_at(params, "inputResponses", key)


def filled_in(step: Evidence) -> Json:
    """The fields that the step's user gave."""
    given = step.step.elicit or {}
    return object_at(given, "content") if "action" in given else given


def changed_answer(step: Evidence) -> Finding | None:
    """A finding if the server was sent something other than what the user gave."""
    for form, answer in answered_forms(step):
        fields = object_at(form, "requestedSchema", "properties")
        given = {name: value for name, value in filled_in(step).items() if name in fields}
        if given and answer.get("action") != "accept":
            reason = f"The user filled in the form, but it answered {answer.get('action')!r}."
            return Finding("warn", reason, basis=Basis(), impact="data-lost", cause="form-declined")
        for name, value in given.items():
            if (sent := object_at(answer, "content").get(name)) != value:
                reason = f"It sent {name} as {sent!r}, but the user gave {value!r}."
                return Finding("fail", reason, impact="wrong-data", cause="form-answer-changed")
    return None
