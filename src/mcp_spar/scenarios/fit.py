"""Refuses a rule whose fault cannot act on the selected requests, or is undone by another fault.

A problem that depends on the reply, such as a patch for an error, is reported when it happens.
"""

from itertools import combinations

from mcp_spar.faults.base import Fault, check_size, least_size
from mcp_spar.scenarios.loader import Mistake
from mcp_spar.scenarios.model import Rule, When, as_tuple


def check_fit(rule: Rule, place: str) -> None:
    _check_selectors(rule.when, f"{place}.when")
    dropped = False
    for fault in rule.faults:
        # After a fault that writes a reply of its own, there are bytes whatever was selected.
        if not (dropped and fault.alters == "bytes"):
            _check_target(fault, rule.when, f"{place}.fault")
        dropped = dropped or fault.drops_reply()
    for earlier, later in combinations(rule.faults, 2):
        if problem := _clash(earlier, later):
            raise Mistake(f"{place}.fault", problem)
    try:
        check_size(least_size(rule.faults))
    except ValueError as error:
        raise Mistake(f"{place}.fault", f"{error}.") from None


def _check_selectors(when: When, place: str) -> None:
    if when.start and when != When(start=True, seed=when.seed, **when.counting):
        raise Mistake(place, "start selects no request, so only selectors that count go with it.")
    if when.first is not None and when.first <= (when.after or 0):
        raise Mistake(place, "both count from the first request, so first must exceed after.")
    if when.tool is not None and when.method is not None:
        if not any(name == "tools/call" or "*" in name for name in as_tuple(when.method)):
            raise Mistake(place, "only tools/call has a tool. Remove method or tool.")


def _check_target(fault: Fault, when: When, place: str) -> None:
    kind = fault.kind()
    if when.start:
        if not fault.at_start:
            raise Mistake(place, f"{kind} needs a request, and start selects none. Remove start.")
        return
    if getattr(fault, "grandchild", False):
        raise Mistake(place, "a launcher comes first, so grandchild needs when.start to be true.")
    verbs = [verb.upper() for verb in as_tuple(when.http_method) if verb.upper() != "POST"]
    # Other paths serve documents, such as OAuth metadata, which most faults can spoil.
    is_endpoint = set(as_tuple(when.path)) <= {"/mcp", "/mcp/", "/sse"}
    if verbs and is_endpoint and fault.needs != "anything":
        advice = "Use http-reply, raw, reset, silence or delay."
        if fault.adds_output and fault.needs == "message":
            advice = 'To send on the GET stream, select the method "notifications/initialized".'
        raise Mistake(place, f"{kind} cannot act on {verbs[0]}, which has no message. {advice}")
    quiet = [name for name in as_tuple(when.method) if name.startswith("notifications/")]
    if quiet and fault.needs == "request":
        advice = "Select a request, or use http-reply, send or exit."
        raise Mistake(place, f"{kind} cannot act on {quiet[0]}, which has no reply. {advice}")


def _clash(earlier: Fault, later: Fault) -> str | None:
    if any(getattr(fault, "standalone", False) for fault in (earlier, later)):
        return None  # Its messages have a stream of their own.
    for first, second in ((earlier, later), (later, earlier)):
        # On stdio, extra messages are lines of their own, which outlive the reply.
        survives = first.adds_output and second.keeps_other_output
        if second.drops_reply() and first.alters == "message" and not survives:
            return f"{second.kind()} discards the reply that {first.kind()} makes. {_ADVICE}"
        if second.replaces_stream and first.shapes_stream:
            problem = f"writes a stream of its own, without what {first.kind()} adds"
            return f"{second.kind()} {problem}. Remove one."
    if later.drops_reply() and (earlier.alters == "bytes" or earlier.drops_reply()):
        if not (earlier.adds_output and later.keeps_other_output):
            return f"{later.kind()} discards what {earlier.kind()} did. {_ADVICE}"
    if later.replaces_message and earlier.edits_response():
        return f"{later.kind()} discards what {earlier.kind()} did. Put it first, or remove one."
    return None


_ADVICE = "Remove one. To stop part-way through a reply use cut, and for its status use headers."
