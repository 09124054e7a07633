"""The one policy for a duty that an SDK may leave to its application.

The next page, a new session and a restart may each be left, if the application is told in a way
that code can act on: by a field or by the type of an error, and not by prose alone. A client with a
model is itself the application.
"""

import re

from mcp_spar.judge.checks.evidence import FAILED, Evidence
from mcp_spar.judge.differences.given_text import GivenText
from mcp_spar.protocol.values import nested_objects

SESSION_GONE = re.compile(r"^404$|session", re.IGNORECASE)
SERVER_GONE = re.compile(r"close|exit|disconnect|notconnected|terminated|eof", re.IGNORECASE)

_ERROR_TYPE = re.compile(r"[A-Z][\w.$]*(?=: |$)")
_IDENTIFIER = re.compile(r"[\w.-]+")


def hands_over_cursor(step: Evidence, cursor: str) -> bool:
    if step.traits.has_model or step.outcome != "result":
        return False
    return step.was_given(cursor) if cursor else "cursor" in step.seen.lower()


def sign_of(step: Evidence, trouble: re.Pattern[str]) -> str | None:
    """The error type or field value by which the application could know of the trouble."""
    if step.traits.has_model or step.outcome not in FAILED:
        return None
    errors = [
        recorded.answer.seen
        for recorded in (*step.earlier, step.recorded)
        if recorded.outcome in FAILED
    ]
    return next((sign for seen in errors for sign in _signs(seen) if trouble.search(sign)), None)


def _signs(seen: str) -> list[str]:
    objects = [found for _, value in GivenText(seen).values() for found in nested_objects(value)]
    values = [str(item) for found in objects for item in found.values()]
    named = _ERROR_TYPE.match(seen)
    return [*([named[0]] if named else []), *filter(_IDENTIFIER.fullmatch, values)]
