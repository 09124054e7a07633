"""The steps of a `call`, and the script that lists them. All are checked before any is sent."""

import re
from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from mcp_spar.base.errors import InputError
from mcp_spar.protocol import jsonrpc
from mcp_spar.protocol.jsonrpc import Json, RequestId

LONGEST_WAIT_SECONDS = 3600

_INITIALIZED = "notifications/initialized"
_LEGACY_ONLY = ("ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe")
_MODERN_ONLY = ("server/discover", "subscriptions/listen")
METHOD = re.compile(r"ping|initialize|[\w$.-]+(/[\w$.-]+)+")
_FORMS = "list, call TOOL, read URI, prompt NAME, a method such as tools/list, raw TEXT or wait N"


class CallStep(msgspec.Struct, frozen=True):
    """`text` is the step as its script has it. A request has `id` only if its author chose one."""

    kind: Literal["handshake", "list", "request", "notification", "raw", "wait"]
    method: str = ""
    params: Json | None = None
    id: RequestId | None = None
    data: bytes = b""
    seconds: float = 0.0
    text: str = ""
    line: int = 0


def tool_step(name: str, arguments: Json | None) -> CallStep:
    return CallStep("request", "tools/call", {"name": name, "arguments": arguments or {}})


def resource_step(uri: str) -> CallStep:
    return CallStep("request", "resources/read", {"uri": uri})


def prompt_step(name: str, arguments: Json | None) -> CallStep:
    return CallStep("request", "prompts/get", {"name": name, "arguments": arguments or {}})


def json_object(text: str, what: str = "The arguments") -> Json:
    try:
        value = jsonrpc.decode(text.encode(errors="surrogateescape"))
    except jsonrpc.ParseError as error:
        raise InputError(
            f'{what} are not valid JSON: {error.problem}. Write them like {{"name": "value"}}.'
        ) from None
    if not isinstance(value, dict):
        raise InputError(f'{what} must be a JSON object, like {{"name": "value"}}.')
    return value


def parse_script(text: str, source: str) -> list[CallStep]:
    steps: list[CallStep] = []
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                step = _parse_line(line.lstrip())
                if step.kind == "handshake" and steps:
                    raise InputError(
                        "Only the first step can be initialize. To send a second one, "
                        "put `raw` before its JSON."
                    )
            except InputError as error:
                raise InputError(f"{source}, line {number}: {error}") from None
            steps.append(msgspec.structs.replace(step, text=line.strip(), line=number))
    if not steps:
        raise InputError(f"{source} has nothing to send. Each line is one of: {_FORMS}.")
    if steps[0].kind == "handshake" and steps[1:] and steps[1].method == _INITIALIZED:
        del steps[1]  # The handshake sends it.
    return steps


def legacy_method_in(steps: Sequence[CallStep]) -> str | None:
    """A method that only the legacy era has, unless the steps also need the modern one."""
    methods = [step.method for step in steps]
    if any(method in _MODERN_ONLY for method in methods):
        return None
    return next((method for method in methods if method in _LEGACY_ONLY), None)


def _parse_line(line: str) -> CallStep:
    if line.startswith(("{", "[")):
        return _json_line(line)
    word, rest = _split(line)
    if word == "raw":
        return CallStep("raw", data=line[4:].encode())
    if word == "list" and not rest:
        return CallStep("list")
    if word == "read" and rest:
        return resource_step(rest)
    if word in ("call", "prompt") and rest and not rest.startswith("{"):
        name, rest = _split(rest)
        return (tool_step if word == "call" else prompt_step)(name, json_object(rest or "{}"))
    if word == "wait":
        if not re.fullmatch(r"[0-9]*\.?[0-9]+", rest) or float(rest) > LONGEST_WAIT_SECONDS:
            raise InputError(f"Give wait a number of seconds, up to {LONGEST_WAIT_SECONDS}.")
        return CallStep("wait", seconds=float(rest))
    if METHOD.fullmatch(word):
        return _method_step(word, json_object(rest, "The params") if rest else None)
    raise InputError(
        f"Cannot read this line. To send it as it is, put `raw` before it. A step is {_FORMS}."
    )


def _json_line(line: str) -> CallStep:
    """A message, whose envelope is completed for the revision. Anything else goes as it is."""
    try:
        value: Any = jsonrpc.decode(line.encode())
        message = jsonrpc.parse({"jsonrpc": "2.0", **value} if isinstance(value, dict) else value)
    except jsonrpc.RpcError:
        message = None
    if message is None or message.method is None:
        return CallStep("raw", data=line.encode())
    if "jsonrpc" in value and message.id is None:
        return CallStep("notification", message.method, value.get("params"))
    return _method_step(message.method, value.get("params"), message.id)


def _method_step(method: str, params: Json | None, request_id: RequestId | None = None) -> CallStep:
    if method == "initialize":
        return CallStep("handshake", method, params, request_id)
    if method.startswith("notifications/") and request_id is None:
        return CallStep("notification", method, params)
    return CallStep("request", method, params, request_id)


def _split(text: str) -> tuple[str, str]:
    first, *rest = text.split(maxsplit=1)
    return first, "".join(rest).strip()
