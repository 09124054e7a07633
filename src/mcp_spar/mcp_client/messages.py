"""Builds the requests of either era, and reads their responses. No I/O."""

from collections.abc import Iterable
from typing import Any

from mcp_spar.base.version import VERSION
from mcp_spar.mcp_client.failures import BadReply, ErrorReply
from mcp_spar.protocol import headers as names
from mcp_spar.protocol import revisions
from mcp_spar.protocol.jsonrpc import Json, RequestId
from mcp_spar.protocol.revisions import Revision
from mcp_spar.protocol.values import at

CLIENT = {"name": "mcp-spar", "version": VERSION}


def capabilities_for(answers: Iterable[str]) -> Json:
    """What a client declares that answers these methods: `roots/list` needs `roots`."""
    return {method.partition("/")[0]: {} for method in answers}


def build(
    request_id: RequestId | None,
    method: str,
    params: Json | None,
    revision: Revision | None,
    answers: Iterable[str] = (),
) -> Json:
    """A request, or without an id a notification. The caller's own `_meta` keys win."""
    message: Json = {"jsonrpc": "2.0", "id": request_id, "method": method}
    if request_id is None:
        del message["id"]
    elif revision is not None and revision.modern:
        params = dict(params or {})
        if isinstance(own := params.get("_meta", {}), dict):
            params["_meta"] = {
                revisions.META_VERSION: revision.name,
                revisions.META_CLIENT: CLIENT,
                revisions.META_CAPABILITIES: capabilities_for(answers),
                **own,
            }
    return message if params is None else {**message, "params": params}


def mirrored_headers(message: Any, revision: Revision, schema: Any = None) -> dict[str, str]:
    """The headers that repeat a modern request. `schema` is the called tool's input schema."""
    if not revision.modern:
        return {}
    headers = {names.VERSION: revision.name}
    method = at(message, "method")
    if isinstance(method, str):
        headers[names.METHOD] = names.encode_value(method)
        name = at(message, "params", names.NAME_SOURCES.get(method, ""))
        if isinstance(name, str):
            headers[names.NAME] = names.encode_value(name)
    for header, path in names.parameter_headers(schema):
        value = at(message, "params", "arguments", *path)
        if isinstance(value, float):
            value = int(value) if value.is_integer() else str(value)
        if isinstance(value, str | int) and names.HEADER_NAME.fullmatch(header):
            headers[header] = names.encode_value(value)
    return headers


def result_of(response: Json) -> Json:
    error, result = response.get("error"), response.get("result")
    if error is not None and result is not None:
        raise BadReply('it has both "result" and "error"', response)
    if isinstance(error, dict):
        raise ErrorReply(error)
    if not isinstance(result, dict):
        member = "result" if error is None and "result" in response else "error"
        raise BadReply(f'its "{member}" is not an object', response)
    return result
