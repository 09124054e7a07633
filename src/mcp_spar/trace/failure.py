"""What a server said when it refused a request, in any of the forms that servers really use."""

import html
import re
from typing import Any

import msgspec

from mcp_spar.protocol.values import object_at

# Best first. They cover JSON-RPC, OAuth, problem+json, FastAPI, JSON:API, GraphQL and AWS.
_MESSAGE_KEYS = (
    *("message", "error_description", "errormessage", "error_message", "detail", "msg"),
    *("description", "error", "errors", "reason", "details", "title", "data"),
)
_MARKUP_START = re.compile(r"\s*<(?:[?!]|[\w:]+[\s>].*</)", re.DOTALL)
_MARKUP = re.compile(r"<(script|style)\b.*?</\1>|<[^<>]*>", re.DOTALL | re.IGNORECASE)
_CHALLENGE_TEXT = re.compile(r'error_description="([^"]+)"')
_MOST_READ = 20_000
# Of a longer text, such as a stack trace, a client need pass on only the start.
_LONGEST_MESSAGE = 500


class ServerFailure(msgspec.Struct, frozen=True):
    message: str | None = None
    status: int | None = None
    code: str | None = None
    correlation_id: str | None = None


def failure_in(body: Any, status: int | None, challenge: str = "") -> ServerFailure | None:
    """`body` is a JSON value or text, and `status` is None unless it is that of an HTTP error.

    `challenge` is the WWW-Authenticate header, which may explain a refusal that has no body.
    """
    if status is None and (not isinstance(body, dict) or body.get("error") is None):
        return None
    error = object_at(body, "error") or object_at(body)
    fields = {**error, **object_at(error, "data")}
    message = _message_in_text(body) if isinstance(body, str) else _message_in(body)
    message = message or next(iter(_CHALLENGE_TEXT.findall(challenge)), None)
    code, correlation = fields.get("code"), fields.get("correlationId")
    return ServerFailure(message, status, _text(code), _text(correlation))


def _message_in(value: Any) -> str | None:
    if isinstance(value, dict):
        # Beside an error object, the other fields say less than it does.
        fields = {key.lower(): item for key, item in (object_at(value, "error") or value).items()}
        value = [fields.get(key) for key in _MESSAGE_KEYS]
    if isinstance(value, list):
        return next(filter(None, map(_message_in, value)), None)
    return value.strip() or None if isinstance(value, str) else None


def _message_in_text(text: str) -> str | None:
    text = text[:_MOST_READ].strip()
    if _MARKUP_START.match(text):
        # What a page or an XML error has to say is in its longest run of text.
        runs = _MARKUP.sub("\0", text).split("\0")
        text = html.unescape(max((run.strip() for run in runs), key=len))
    if len(text) > _LONGEST_MESSAGE:
        text = text.partition("\n")[0][: _LONGEST_MESSAGE // 4].strip()
    return text or None


def _text(value: Any) -> str | None:
    return None if value is None or value == "" else str(value)
