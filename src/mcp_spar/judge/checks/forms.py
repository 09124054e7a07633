"""The forms that the server sent during a step, and what the step's user had to say to them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import msgspec

from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import object_at

_FORM = "elicitation/create"


class SentForm(msgspec.Struct, frozen=True):
    """The client responded with an `answer`, with an `error`, or not at all."""

    params: Json
    answer: Json | None
    error: Any = None


def forms_sent(step: Evidence) -> Iterator[SentForm]:
    """In a request, a round or a task. A round or a task that was given up has its own check."""
    for asked in step.traffic.pushed:
        in_step = step.recorded.first_entry <= asked.position < step.recorded.end_entry
        if in_step and asked.method == _FORM:
            yield SentForm(asked.params, asked.result, asked.error)
    for first, retry in pairwise(step.requests):
        yield from _paired(object_at(first.result, "inputRequests"), retry.params)
    for call in step.requests:
        questions: Json = {}
        for sent in call.task_requests:
            questions |= object_at(sent.result, "inputRequests")
            yield from _paired(questions, sent.params)


def _paired(questions: Json, params: Json) -> Iterator[SentForm]:
    for key in object_at(params, "inputResponses"):
        if object_at(questions, key).get("method") == _FORM:
            answer = object_at(params, "inputResponses", key)
            yield SentForm(object_at(questions, key, "params"), answer)


def users_answer(step: Evidence) -> Json:
    """A step gives either a whole answer or only the fields."""
    given = step.step.elicit or {}
    return given if "action" in given else {"action": "accept", "content": given}
