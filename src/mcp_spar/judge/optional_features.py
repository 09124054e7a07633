"""The optional features that a scenario `needs`. A client that does not use one is not graded."""

from mcp_spar.protocol.skills import SKILL_METHODS
from mcp_spar.protocol.values import at, declares_tasks
from mcp_spar.trace.exchange import TracedExchange


def unused_feature(needs: tuple[str, ...], wire: list[TracedExchange]) -> str | None:
    """Why the scenario does not apply. A client that never got a result has shown nothing."""
    if not needs or not any(exchange.has_result for exchange in wire):
        return None
    declared = [exchange.terms.capabilities for exchange in wire]
    if "tasks" in needs and not any(map(declares_tasks, declared)):
        return "the client does not declare the tasks extension"
    if "forms" in needs and all(at(each, "elicitation") is None for each in declared):
        return "the client does not declare elicitation"
    if "skills" in needs and all(sent.method not in SKILL_METHODS for sent in wire):
        if all(sent.method != "resources/read" for sent in wire):
            return "the client does not ask for the server's skills"
    if "subscriptions" in needs and all(sent.method != "subscriptions/listen" for sent in wire):
        return "the client does not send subscriptions/listen"
    return None
