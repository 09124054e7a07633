"""Turns a scenario's step into the operation that a client is given."""

import re
from collections.abc import Mapping
from typing import Any

from mcp_spar.judge.differences.given_text import as_value
from mcp_spar.judge.differences.texts import appears_in
from mcp_spar.protocol import pointer
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.values import with_leaves
from mcp_spar.scenarios.model import Step
from mcp_spar.scenarios.validation import EARLIER_FIELD


def op_name(step: Step) -> str:
    if step.cancel_after is not None:
        return "cancel"
    if step.elicit is not None:
        return "elicit"
    if step.as_skill:
        return "skill"
    return "parallel" if step.parallel > 1 else step.kind


def operation(step: Step, results: Mapping[int, Any]) -> Json:
    """`results` holds what earlier steps were given. Raises LookupError if a field is not there."""
    name, arguments = op_name(step), _filled(step.arguments, results)
    each = [_numbered(arguments, number) for number in range(1, step.parallel + 1)]
    differing = {"arguments": each[0], "each": each} if each[0] != arguments else {}
    call = {"tool": step.call, "arguments": arguments}
    answer = step.elicit or {}
    fields: dict[str, Json] = {
        "call": call,
        "parallel": {**call, "count": step.parallel, **differing},
        "cancel": {**call, "after": step.cancel_after},
        "elicit": {
            **call,
            "answer": answer if "action" in answer else {"action": "accept", "content": answer},
        },
        "list": {} if step.listed == "tools" else {"kind": step.listed},
        "read": {"uri": _filled(step.read, results)},
        "skill": {"uri": _filled(step.read, results)},
        "prompt": {"name": step.prompt, "arguments": arguments},
        "turn": {"text": step.turn if isinstance(step.turn, str) else "Please go on."},
    }
    return {"op": name, **fields[name], **({"own_clients": True} if step.own_clients else {})}


def _numbered(arguments: Json, number: int) -> Any:
    """In the arguments of parallel calls, `{call}` stands for the number of each."""
    return with_leaves(
        arguments, lambda v: v.replace("{call}", str(number)) if isinstance(v, str) else v
    )


def as_given(value: Any, seen: str) -> Any:
    """A traced result as the client has it, since it can only pass on what it was given."""
    if isinstance(value, dict):
        kept = {key: as_given(item, seen) for key, item in value.items()}
        return {key: item for key, item in kept.items() if item is not None}
    if isinstance(value, list):
        return [as_given(item, seen) for item in value]
    if not isinstance(value, str):
        return value
    if not seen or appears_in(value, seen):
        return value
    # A client may have shown the same JSON in another layout, or as structured content.
    return None if (inner := as_value(value)) is None else encode(as_given(inner, seen)).decode()


def _value_at(result: Any, path: str) -> Any:
    """As a JSON Pointer, which also goes on into a text that holds JSON."""
    keys = pointer.split(path)
    if keys[:1] == ["structuredContent"] and "structuredContent" not in result:
        keys = ["content", "0", "text", *keys[1:]]  # Where an older revision has the same JSON.
    for key in keys:
        result = pointer.get(
            as_value(result) if isinstance(result, str) else result, pointer.join("", key)
        )
    return result


def _filled(value: Any, results: Mapping[int, Any]) -> Any:
    def field(match: re.Match[str]) -> Any:
        try:
            return _value_at(results[int(match[1])], match[2])
        except LookupError:
            raise LookupError(f"Step {match[1]} did not give the client {match[2]}.") from None

    def as_text(match: re.Match[str]) -> str:
        found = field(match)
        return found if isinstance(found, str) else encode(found).decode()

    if isinstance(value, str):
        whole = EARLIER_FIELD.fullmatch(value)
        return field(whole) if whole else EARLIER_FIELD.sub(as_text, value)
    if isinstance(value, dict):
        return {key: _filled(item, results) for key, item in value.items()}
    return [_filled(item, results) for item in value] if isinstance(value, list) else value
