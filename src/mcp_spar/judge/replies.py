"""The result that the server meant a client to have, even where a fault bent it on the way out."""

from typing import Any

import msgspec

from mcp_spar.faults.registry import fault_classes
from mcp_spar.judge.differences.given_text import GivenText
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.output_schema import output_problem
from mcp_spar.protocol.tool_result import form_problem
from mcp_spar.protocol.values import objects_at
from mcp_spar.trace.exchange import TracedExchange


class SentResult(msgspec.Struct, frozen=True, eq=False):
    exchange: TracedExchange
    result: Json


def reply_to(request: TracedExchange) -> SentResult | None:
    """A result under the request's id in quotes counts. One under any other id is foreign."""
    if request.result is not None:
        return None if request.is_unfinished else SentResult(request, request.result)
    if (request.status or 200) >= 300 or request.error is not None:
        return None
    text = "".join(part for part in request.sent if isinstance(part, str))
    messages = [*request.messages, *(value for _, value in GivenText(text).values())]
    for message in objects_at(messages):
        if isinstance(message.get("result"), dict) and str(message.get("id")) == str(request.id):
            return SentResult(request, message["result"])
    return None


def is_unreadable(request: TracedExchange) -> bool:
    """Whether a whole result went out in bytes that the trace cannot turn back into a message."""
    faults = fault_classes(request.fault.faults) if request.fault else []
    if (
        any(fault.truncates for fault in faults)
        or request.failure
        or (request.status or 200) >= 300
    ):
        return False
    in_text = any(isinstance(part, str) and '"result"' in part for part in request.sent)
    has_message = any("result" in message for message in request.messages)
    return not has_message and (in_text or any(fault.garbles for fault in faults))


def is_valid_result(result: Any, tool: Json) -> bool:
    """Whether a call's result has the protocol's form, and fits the tool's `outputSchema`."""
    return form_problem(result) is None and output_problem(tool, result) is None
