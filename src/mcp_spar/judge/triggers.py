"""What the server did that a finding is about. Each finding begins with it.

The wire tells the common faults exactly. For the rest, the scenario's description does.
"""

import re

import msgspec

from mcp_spar.faults.registry import fault_classes
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.trace.exchange import TracedExchange

_REQUESTS = {"tools/call": "a tool call", "initialize": "the handshake"}
_SETTINGS = ("tools", "toolsets", "server", "oauth", "neighbour")
# A description may also tell the reader of `mcp-spar scenarios` about an option, or `serve`.
_ABOUT_AN_OPTION = re.compile(r"(?<=\. )(?:[^.]* --\w|Under serve)[^.]*\.\s*")


class Trigger(msgspec.Struct, frozen=True):
    """`kind` is equal for triggers that a client cannot tell apart, or differ only in a figure."""

    kind: str
    sentence: str


def trigger_of(step: Evidence) -> Trigger:
    scenario = step.record.definition
    has_acted = any(recorded.step.action for recorded in step.earlier)
    faults = step.faults[:1] or [sent for sent in step.so_far if sent.fault][-1:]
    if faults and (found := _on_the_wire(faults[0])) and not has_acted:
        return Trigger(found[0], f"{'The' if step.faults else 'Earlier, the'} server {found[1]}.")
    is_odd = any(scenario.get(key) for key in _SETTINGS)
    if not (is_odd or step.met_trouble or step.trouble_came_earlier):
        return Trigger("healthy", "" if step.record.has_upstream else "The server was healthy.")
    sentence = _ABOUT_AN_OPTION.sub("", " ".join(scenario.get("description", "").split())).strip()
    if not sentence and faults and faults[0].fault:
        kinds = " and ".join(fault.kind() for fault in fault_classes(faults[0].fault.faults))
        sentence = f"The server's reply to {_request(faults[0])} had the fault {kinds}."
    if step.record.has_upstream and not step.trouble_came_earlier and not faults:
        sentence = ""
    return Trigger(f"scenario {step.record.scenario}", sentence)


def fault_kind(step: Evidence) -> str | None:
    """Which of the controls' faults this step's is like. None if it may be taken for either."""
    has_exited = any(sent.met("exit") for sent in step.faults)  # Even after a whole reply.
    if trigger_of(step).kind in ("reset", "exit", "down") or step.server_is_down or has_exited:
        return "connection"
    struck = [sent for sent in step.faults if sent.fault]
    faults = [fault for sent in struck if sent.fault for fault in fault_classes(sent.fault.faults)]
    is_whole = not any(fault.truncates or fault.withholds_reply for fault in faults)
    if struck and is_whole and any(any(sent.sent) for sent in struck):
        return "reply"
    return "reply" if not struck and any(sent.has_result for sent in step.requests) else None


def _on_the_wire(sent: TracedExchange) -> tuple[str, str] | None:
    request = _request(sent)
    if sent.response is None and not sent.met("parked"):
        ran = bool(sent.fault and sent.fault.handler_runs and sent.tool)
        when = f"after it had run {request}, before the reply" if ran else f"during {request}"
        if sent.met("exit"):
            return "exit", f"exited {when}"
        if sent.met("reset") and sent.status is None:
            return "reset", f"reset the connection {when}"
    if (sent.status or 200) >= 400:
        return f"HTTP error to {request}", f"answered {request} with HTTP {sent.status}"
    if sent.failure and sent.error is not None:
        return f"error to {request}", f"answered {request} with JSON-RPC error {sent.failure.code}"
    if sent.failure and sent.result is not None:
        return "tool error", f"answered {request} with `isError: true`"
    return None


def _request(sent: TracedExchange) -> str:
    return _REQUESTS.get(sent.method or "") or sent.method or f"{sent.http_method} {sent.path}"
