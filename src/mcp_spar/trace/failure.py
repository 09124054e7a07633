"""What a server said when it refused a request."""

from typing import Any

import msgspec

from mcp_spar.protocol.values import object_at


class ServerFailure(msgspec.Struct, frozen=True):
    message: str | None = None
    status: int | None = None
    code: str | None = None
    correlation_id: str | None = None


def failure_in(body: Any, status: int | None) -> ServerFailure | None:
    """`body` is a JSON value or text, and `status` is None unless it is that of an HTTP error."""
    if isinstance(body, dict) and (status or body.get("error") is not None):
        error = object_at(body, "error") or body
        fields = {**error, **object_at(error, "data")}
        message = error.get("message") or error.get("error_description")
        code, correlation = fields.get("code"), fields.get("correlationId")
        return ServerFailure(_text(message), status, _text(code), _text(correlation))
    if status is None:
        return None
    is_a_sentence = isinstance(body, str) and "<" not in body and len(body) < 500
    return ServerFailure(str(body).strip() if is_a_sentence else None, status)


def _text(value: Any) -> str | None:
    return None if value is None or value == "" else str(value)
