"""Compares each form that the server sent with what the user was shown, and the user's answer with
what the server got.

The wire has the form and the answer. A client that shows its copy of each form puts it under
`forms` in its answer's details.
"""

from collections.abc import Iterator

from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.checks.forms import SentForm, forms_sent, users_answer
from mcp_spar.judge.differences.model import Change, Comparison, Grade, Place
from mcp_spar.judge.differences.prose import prose_change
from mcp_spar.judge.differences.schemas import compare_schemas
from mcp_spar.judge.differences.values import are_equal, compare_values
from mcp_spar.judge.differences.wording import quoted, sentence
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.pointer import split
from mcp_spar.protocol.values import at, object_at, objects_at, text_at

_Graded = Iterator[tuple[Change, Grade]]
_USER_DID = {"accept": "filled it in", "decline": "declined it", "cancel": "dismissed it"}


def compare_forms(step: Evidence, place: Place) -> Comparison:
    comparison = Comparison()
    if step.step.elicit is None or not step.requests:
        return comparison
    forms = list(forms_sent(step))
    if at(step.requests[0].terms.capabilities, "elicitation") is None:
        found = [*_without_forms(step)]
    else:
        found = [item for form in forms for item in (*_shown(step, form), *_answer(step, form))]
    if forms:
        comparison.saw("form")
    comparison.differences += [place.difference(change, grade) for change, grade in found]
    return comparison


def _without_forms(step: Evidence) -> _Graded:
    reason = "It does not declare elicitation, so the server could not show its user a form."
    yield Change(change="dropped", sent=users_answer(step)), Grade.of("no-forms", reason)


def _shown(step: Evidence, form: SentForm) -> _Graded:
    message, schema = text_at(form.params, "message"), object_at(form.params, "requestedSchema")
    copies = objects_at(step.answer.details, "forms")
    copies = [c for c in copies if prose_change(message, text_at(c, "message")) is None]
    options = (compare_schemas(schema, object_at(copy, "requestedSchema")) for copy in copies)
    for item in min(options, key=len, default=[]):
        if (change := item.change).change != "added" and (change.path or item.structure):
            what = f"in the server's form, the field {change.path[1:] or 'list'}"
            cause = "form-field-lost" if item.structure else "form-keyword-dropped"
            yield change, Grade.of(cause, sentence(change, what, "the user"))


def _answer(step: Evidence, form: SentForm) -> _Graded:
    asked = f"The server sent the form {quoted(text_at(form.params, 'message'))}"
    given = users_answer(step)
    if form.answer is None:
        if form.error is not None:
            reason = f"{asked}. It did not show it, and answered with {quoted(form.error)}."
        elif step.outcome != "crash" and step.step.cancel_after is None:
            reason = f"{asked}, and got no answer, though the user had one."
        else:
            return
        change = Change(change="dropped", sent=form.params, got=form.error)
        yield change, Grade.of("form-refused", reason)
    elif (action := form.answer.get("action")) != given["action"]:
        did = _USER_DID.get(given["action"], "answered")
        reason = f"{asked}, and the user {did}. The server got {quoted(action)}."
        change = Change(change="altered", path="/action", sent=given["action"], got=action)
        if action == "accept":
            yield change, Grade.of("form-answer-changed", reason)
        elif given["action"] == "accept":
            yield change, Grade.of("form-declined", reason)
    elif action == "accept":
        yield from _content(form, object_at(given, "content"), asked)


def _content(form: SentForm, given: Json, asked: str) -> _Graded:
    """A step has one answer for all its forms, so each form is owed only its own fields."""
    fields = object_at(form.params, "requestedSchema", "properties")
    got = object_at(form.answer, "content")
    own = {name: value for name, value in given.items() if name in fields or name in got}
    for change in compare_values(own, got, "/content"):
        name = split(change.path)[1]
        reason = f"{asked}. {sentence(change, f'the answer for {name}', 'the server')}"
        default = at(fields, name, "default")
        if change.is_rounding:
            yield change, Grade.of("form-answer-changed", reason, "warn")
        elif name not in own and default is not None and are_equal(default, change.got):
            yield change, Grade.of("form-default-filled-in", f"{reason} It is the default.")
        elif change.change in ("dropped", "cut"):
            yield change, Grade.of("form-answer-lost", reason)
        else:
            yield change, Grade.of("form-answer-changed", reason)
