"""JSON-RPC 2.0 messages as MCP uses them.

Messages stay plain dictionaries, because faults must be free to make them invalid.
"""

from functools import cached_property
from typing import Any

import msgspec

from mcp_spar.base import limits

Json = dict[str, Any]
RequestId = str | int

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
HEADER_MISMATCH = -32020
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022

_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder().encode


class RpcError(Exception):
    """A JSON-RPC error. `status` is the HTTP status that carries it."""

    def __init__(self, code: int, message: str, data: Any = None, status: int = 200) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.data = data
        self.status = status

    def response(self, request_id: RequestId | None) -> Json:
        error: Json = {"code": self.code, "message": self.message}
        if self.data is not None:
            error["data"] = self.data
        return {"jsonrpc": "2.0", "id": request_id, "error": error}


class ParseError(RpcError):
    """Bytes that are not JSON. Finding the place costs a second pass, so it is done on demand."""

    def __init__(self, source: bytes, problem: str | None = None) -> None:
        self.code, self.data, self.status = PARSE_ERROR, None, 400
        self._source, self._problem = source, problem

    @cached_property
    def problem(self) -> str:
        """The line, the column and the cause."""
        from mcp_spar.protocol.json_syntax import syntax_problem

        return self._problem or syntax_problem(self._source) or "not valid UTF-8 JSON"

    @cached_property
    def message(self) -> str:  # type: ignore[override]
        return f"Parse error: {self.problem}."

    def __str__(self) -> str:
        return self.message


class TooDeep(ParseError):
    """JSON that is well formed, as far as it was read, but nested past our limit."""


class Message(msgspec.Struct, frozen=True, gc=False):
    """A well-formed message. A notification has no `id`; a response has no `method`."""

    method: str | None
    id: RequestId | None
    params: Json
    raw: Json

    @property
    def is_request(self) -> bool:
        return self.method is not None and self.id is not None


def encode(value: Any) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError:
        import json  # msgspec refuses lone surrogates, which JSON can carry as escapes.

        return json.dumps(msgspec.to_builtins(value), separators=(",", ":")).encode()


def decode(data: bytes, depth: int = limits.JSON_DEPTH) -> Any:
    """Parses JSON, or raises a ParseError."""
    try:
        try:
            value = _decode(data)
        except msgspec.DecodeError:
            if b"\\ud" not in data.lower():
                raise
            import json

            value = json.loads(data.decode(), parse_constant=_refuse_constant)
    except RecursionError:
        raise _too_deep(depth) from None
    except (msgspec.DecodeError, ValueError):
        raise ParseError(data) from None
    if len(data) > 2 * depth and _deeper_than(value, depth):
        raise _too_deep(depth)
    return value


def parse(value: Any) -> Message:
    """Checks the envelope of one decoded message, or raises the RpcError that answers it."""
    if type(value) is not dict:
        raise _invalid("a message must be a JSON object")
    if value.get("jsonrpc") != "2.0":
        raise _invalid('"jsonrpc" must be "2.0"')
    request_id = value.get("id")
    if "method" not in value and ("result" in value or "error" in value):
        return Message(None, readable_id(value), {}, value)
    method = value.get("method")
    if type(method) is not str:
        raise _invalid('"method" must be a string')
    if type(request_id) is not int and type(request_id) is not str and "id" in value:
        raise _invalid('"id" must be a string or an integer')
    params = value.get("params")
    if params is None:
        params = {}
    elif type(params) is not dict:
        raise _invalid('"params" must be an object')
    if method == "notifications/initialized":
        request_id = None  # Some clients give it an id, and are confused by any answer.
    return Message(method, request_id, params, value)


def readable_id(value: Any) -> RequestId | None:
    """The id of a message that may be malformed."""
    request_id = value.get("id") if isinstance(value, dict) else None
    return request_id if type(request_id) in (int, str) else None


def result(request_id: RequestId | None, value: Any) -> Json:
    return {"jsonrpc": "2.0", "id": request_id, "result": value}


def notification(method: str, params: Json | None = None) -> Json:
    message: Json = {"jsonrpc": "2.0", "method": method}
    if params is not None:
        message["params"] = params
    return message


def request(request_id: RequestId, method: str, params: Json | None = None) -> Json:
    return {**notification(method, params), "id": request_id}


def too_large() -> RpcError:
    size = limits.MESSAGE_BYTES // 2**20
    return RpcError(INVALID_REQUEST, f"The message is over the limit of {size} MiB.", status=413)


def _invalid(reason: str) -> RpcError:
    return RpcError(INVALID_REQUEST, f"Invalid request: {reason}.", status=400)


def _too_deep(depth: int) -> ParseError:
    return TooDeep(b"", f"nested deeper than {depth} levels")


def _refuse_constant(name: str) -> None:
    raise ValueError(name)


def _deeper_than(value: Any, depth: int) -> bool:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(depth):
        if not level:
            return False
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in (dict, list)
        ]
    return bool(level)
