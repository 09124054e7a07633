"""A form's answer holds what the user gave, and the default of each other field.

Only a client that supports defaults should fill them in, so leaving them out is recorded. Changing
the user's answer, or a default's value or type, fails.
"""

from mcp_spar.base.text import some_of
from mcp_spar.judge.checks.base import Check, cited
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.checks.forms import forms_sent, users_answer
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import spec_url
from mcp_spar.protocol.values import at, object_at


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED:
        return None
    form, answer = next(((f.params, f.answer) for f in forms_sent(step) if f.answer), ({}, {}))
    fields = object_at(form, "requestedSchema", "properties")
    defaults = {name: at(field, "default") for name, field in fields.items()}
    defaults = {name: value for name, value in defaults.items() if value is not None}
    if not defaults or answer.get("action") != "accept":
        return Finding("inconclusive", "No form with defaults was accepted.")
    given = object_at(users_answer(step), "content")
    content, basis = object_at(answer, "content"), cited(step, "SHOULD", _PAGE)
    for name, wanted in (defaults | given).items():
        got = content.get(name)
        is_altered = got != wanted or isinstance(got, bool) != isinstance(wanted, bool)
        if is_altered and (name in content or name in given):
            source = "the user gave" if name in given else "its default is"
            reason = f"It sent {name} as {got!r}, but {source} {wanted!r}."
            return Finding("fail", reason, basis=basis, cause="form-answer-changed")
    if missing := [name for name in defaults if name not in content]:
        return Finding("info", f"It left out the defaults of {some_of(missing, 5)}.", basis=basis)
    return Finding("pass", "It kept the user's answer, and filled in every default.", basis=basis)


_PAGE = "client/elicitation#requested-schema"
CHECK = Check(judge, Basis("SHOULD", spec_url(_PAGE)), impact="wrong-data")
