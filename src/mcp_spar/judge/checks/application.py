"""The one policy for a duty that an SDK may leave to its application.

The next page, a new session and a restart may each be left, if the application is told in a way
that code can act on: by a field or by the type of an error, and not by prose alone. Such a **sign**
counts if it is the server's own status or code, or if the controls show that unlike faults lack it.
Its name is never read. A client with a model is itself the application.
"""

import re
from collections.abc import Iterable

from mcp_spar.clients.answer import PIPE_ENDED, SESSION_ENDED
from mcp_spar.judge.checks.evidence import FAILED, Evidence
from mcp_spar.judge.controls import gist_of
from mcp_spar.judge.differences.given_text import GivenText
from mcp_spar.judge.explanations import comparable
from mcp_spar.judge.finding import Finding
from mcp_spar.protocol.values import nested_objects

_ERROR_TYPE = re.compile(r"[A-Z][\w.$]*(?=: | \{|$)")
_IDENTIFIER = re.compile(r"[\w.-]+")


def hands_over_cursor(step: Evidence, cursor: str) -> bool:
    if step.traits.has_model or step.outcome != "result":
        return False
    return step.was_given(cursor) if cursor else "cursor" in step.seen.lower()


def hands_over_code(step: Evidence, code: int) -> bool:
    return str(code) in _signs(step)


def left_new_session(step: Evidence) -> Finding | None:
    """None if the application's code cannot tell a lost session from another failure."""
    if step.traits.is_bridge:
        return _left_to_the_front(step, "the new session")
    if hands_over_code(step, 404):
        return _left("the new session", "404")
    # The specification gives a lost session no JSON-RPC code, so other servers send other codes.
    unlike = [str(sent.failure.code) for sent in step.so_far if sent.failure]
    unlike += [text for _, text in step.controls.failures]
    if not (signs := _lacking_in(unlike, _signs(step))):
        return None
    is_proven = "status" in dict(step.controls.failures)
    return (_left if is_proven else _unproven)("the new session", signs[0])


def left_restart(step: Evidence) -> Finding | None:
    """None if the application's code cannot tell the server's exit from another failure."""
    if step.traits.is_bridge:
        return _left_to_the_front(step, "the restart")
    said = dict(step.controls.calls.failures)
    at_exit = _signs_in(said.pop("connection", ""))
    if not (signs := _lacking_in(said.values(), _signs(step))):
        return None
    proven = _lacking_in(said.values(), at_exit)
    if said and (sign := next((sign for sign in signs if sign in proven), None)):
        return _left("the restart", sign)
    # A client may have one error for an exit during a call, and another for the calls after it.
    return _unproven("the restart", signs[0]) if proven or not said else None


def _left(duty: str, sign: str) -> Finding:
    return Finding("pass", f"It left {duty} to its application, whose code can see {sign}.")


def _left_to_the_front(step: Evidence, duty: str) -> Finding | None:
    """No error tells a bridge's client to connect again. Only the end of its connection does."""
    if {SESSION_ENDED, PIPE_ENDED}.isdisjoint(_signs(step)):
        return None
    return Finding("pass", f"It ended its own client's connection, and so left {duty} to it.")


def _unproven(duty: str, sign: str) -> Finding:
    reason = f"It left {duty} to its application, whose code can see {sign}."
    return Finding("info", f"{reason} No control shows whether other failures have that too.")


def _signs(step: Evidence) -> list[str]:
    if step.traits.has_model or step.outcome not in FAILED:
        return []
    failed = [recorded for recorded in (*step.earlier, step.recorded) if recorded.outcome in FAILED]
    errors = (comparable(Evidence(step.record, r, step.traffic), r.answer.seen) for r in failed)
    return [sign for error in errors for sign in _signs_in(error)]


def _signs_in(error: str) -> list[str]:
    """The error's type and its fields' values, apart from those that are an id or a count."""
    objects = [found for _, value in GivenText(error).values() for found in nested_objects(value)]
    values = [str(item) for found in objects for item in found.values() if item is not None]
    named = _ERROR_TYPE.match(error)
    values = [value for value in values if _IDENTIFIER.fullmatch(value) and gist_of(value) == value]
    return [*([named[0]] if named else []), *values]


def _lacking_in(errors: Iterable[str], signs: list[str]) -> list[str]:
    errors = list(errors)
    usual = {word for error in errors for word in (*_signs_in(error), *_IDENTIFIER.findall(error))}
    return [sign for sign in signs if sign not in usual]
