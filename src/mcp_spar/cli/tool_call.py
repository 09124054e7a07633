"""The value of a `--call TOOL[=JSON]` option."""

from mcp_spar.base.errors import InputError
from mcp_spar.protocol.jsonrpc import Json, RpcError, decode


def tool_call(given: str) -> tuple[str, Json]:
    tool, has_arguments, text = given.partition("=")
    example = """such as --call 'search={"q": "x"}'"""
    if not tool:
        raise InputError(f"--call needs a tool's name, {example}.")
    try:
        arguments = decode(text.encode(errors="replace")) if has_arguments else {}
    except RpcError as error:
        raise InputError(f"--call {tool}: {error.message} Give an object, {example}.") from None
    if not isinstance(arguments, dict):
        raise InputError(f"--call {tool}: the arguments must be a JSON object, {example}.")
    return tool, arguments
