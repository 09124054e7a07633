"""Every fault that is in force, in words: rules, and the effects of actions."""

from mcp_spar.base.text import excerpt
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.scenarios.actions import BACKEND_FAULT, ENDED_BY, action_label, is_taken_by
from mcp_spar.scenarios.model import Rule, Scenario, When, as_tuple
from mcp_spar.scenarios.shaping import Shaping
from mcp_spar.server.core import SparServer
from mcp_spar.trace.entries import ActionTaken

_EFFECTS = {
    "server-down": "The port is closed, so every connection is refused.",
    "fail-access-lookup": "The access look-up fails, so each signed-in request gets 503.",
    BACKEND_FAULT: "The backend of the ops tools has a fault.",
    "forget-sessions": "The sessions that were open have been forgotten.",
    "expire-tokens": "The tokens that had been issued have expired.",
    "revoke-tokens": "The tokens that had been issued have been revoked.",
}
_POINTS = {
    "connection": "The fault is moved to the connection: it meets the handshake too.",
    "discovery": "The fault is moved to discovery: it meets what follows the handshake.",
    "call": "The fault is moved to tool calls: the handshake and the tool list work.",
}


class ActionEffects:
    """The last taking of each action, until it is undone."""

    def __init__(self, server: SparServer) -> None:
        self._server = server
        self._taken: dict[str, Json] = {}

    def add(self, entry: ActionTaken) -> None:
        self._taken[entry.action] = entry.settings
        for action, end in ENDED_BY.items():
            if is_taken_by(end, entry.action, entry.settings):
                self._taken.pop(action, None)

    def forget_past(self) -> None:
        """Drops what has happened once and cannot be undone, such as the expiry of tokens."""
        self._taken = {key: value for key, value in self._taken.items() if key in ENDED_BY}

    @property
    def current(self) -> dict[str, Json]:
        """The settings of each action whose effect a request would meet now."""
        found = dict(self._taken)
        for toolset in self._server.offering.toolsets:
            # The toolset takes such an action before its next call.
            if BACKEND_FAULT in toolset.opening.keys() & toolset.actions.keys():
                found[BACKEND_FAULT] = toolset.opening[BACKEND_FAULT]
        if found.get(BACKEND_FAULT, {}).get("mode") == "none":
            del found[BACKEND_FAULT]
        return {k: v for k, v in found.items() if k in _EFFECTS and k in self._server.actions}

    def as_json(self) -> list[Json]:
        return [
            {
                "text": f"{_EFFECTS[action][:-1]} ({action_label(action, settings)}).",
                "ended_by": ENDED_BY.get(action),
            }
            for action, settings in self.current.items()
        ]


def rule_in_words(rule: Rule, index: int, fired: int) -> str:
    when, faults = rule.when, " + ".join(fault.kind() for fault in rule.faults)
    selectors = f"requests that match {excerpt(encode(when).decode())}"
    if when == When():
        selectors = "every request"
    turns = set(as_tuple(when.nth)) or range(when.after or 0, when.first or 0)
    spent = " It has had its turn, and will not fire again." if 0 < len(turns) <= fired else ""
    return f"Rule {index + 1} gives {faults} to {selectors}.{spent}"


def description_of(scenario: Scenario, shaping: Shaping) -> str:
    """A scenario's own description fits it only as it is written."""
    changes = [_POINTS[shaping.at]] if shaping.at else []
    if shaping.error_body == "jsonrpc":
        changes.append("Its error body is a JSON-RPC error.")
    if changes and scenario.description:
        changes.append("As written:")
    return " ".join([*changes, scenario.description]).strip()
