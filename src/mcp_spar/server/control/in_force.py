"""Every fault that is in force, in words. What lasts is read from the part that has it."""

import msgspec

from mcp_spar.base.errors import WorkError
from mcp_spar.base.text import excerpt, some_of
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.scenarios.actions import BACKEND_FAULT, ENDED_BY, action_label
from mcp_spar.scenarios.model import Rule, Scenario, ServerSettings, Step, When, as_tuple
from mcp_spar.scenarios.shaping import Shaping
from mcp_spar.scenarios.sign_in import ACCOUNTS, TENANTS_WITHOUT_MCP, OAuthSettings
from mcp_spar.server.http.listener import HttpListener
from mcp_spar.server.offering import Offering
from mcp_spar.trace.entries import ActionTaken

ENDINGS = ENDED_BY | {"change-issuer": Step(action="change-issuer", arguments={"back": True})}
_EFFECTS = {
    "server-down": "The port is closed, so every connection is refused",
    "fail-access-lookup": "The access look-up fails, so each signed-in request gets 503",
    "change-issuer": "Sign-in has moved to another issuer, and earlier tokens are refused",
    BACKEND_FAULT: "The backend of the ops tools has a fault",
    "forget-sessions": "The sessions that were open have been forgotten",
    "expire-tokens": "The tokens that had been issued have expired",
    "revoke-tokens": "The tokens that had been issued have been revoked",
}
# With any values of these, sign-in is an ordinary one.
_HARMLESS_SIGN_IN = ("account", "auto_approve", "clients", "error_body", "token_seconds")
_SHORT_TOKEN_SECONDS = 60
_FOR_GOOD = "Only a new server can change that."
_POINTS = {
    "connection": "The fault is moved to the connection: it meets the handshake too.",
    "discovery": "The fault is moved to discovery: it meets what follows the handshake.",
    "call": "The fault is moved to tool calls: the handshake and the tool list work.",
}


class Effects(msgspec.Struct):
    """The settings of each action whose effect a request would meet, and any part that is mute."""

    settings: dict[str, Json]
    problems: list[str]

    def as_json(self) -> list[Json]:
        return [
            fault(f"{_EFFECTS[action]} ({action_label(action, settings)}).", ENDINGS.get(action))
            for action, settings in self.settings.items()
        ] + [fault(problem) for problem in self.problems]


class ActionEffects:
    """It remembers only what happens once and cannot be undone, such as the expiry of tokens."""

    def __init__(self, listener: HttpListener) -> None:
        self._listener = listener
        self._past: dict[str, Json] = {}

    def add(self, entry: ActionTaken) -> None:
        if entry.action in _EFFECTS.keys() - ENDINGS.keys():
            self._past[entry.action] = entry.settings

    def forget_past(self) -> None:
        self._past = {}

    async def current(self) -> Effects:
        server, found = self._listener.server, Effects({}, [])
        for toolset in server.offering.toolsets:
            for action in toolset.action_states.keys() & _EFFECTS.keys():
                try:
                    if (settings := await toolset.action_states[action]()) is not None:
                        found.settings[action] = settings
                except WorkError as problem:
                    found.problems.append(str(problem))
        if not self._listener.port.is_open:
            found.settings["server-down"] = {}
        found.settings |= {action: {} for action, holds in server.is_in_force.items() if holds()}
        found.settings |= self._past
        return found


def fault(text: str, ended_by: Step | None = None) -> Json:
    return {"text": text, "ended_by": ended_by}


def settings_in_words(scenario: Scenario, offering: Offering, shaping: Shaping) -> list[str]:
    """What breaks clients apart from rules and actions."""
    texts, own = [], scenario.server
    if changed := offering.changed_tools:
        texts.append(f"A rule has added or removed tools: {some_of(changed, 5)}.")
    plain = ServerSettings(replies=own.replies, revisions=own.revisions, tls=own.tls)
    is_plain = own == plain and {*own.revisions} == {*shaping.revisions}
    if not scenario.name and (scenario.tools or not is_plain):
        texts.append("The server has a scenario's own tools or settings.")
    if own.tls not in (None, "trusted"):
        texts.append(f"The certificate is flawed ({own.tls}). {_FOR_GOOD}")
    return texts + (_sign_in_flaws(scenario.oauth) if scenario.oauth else [])


def _sign_in_flaws(oauth: OAuthSettings) -> list[str]:
    texts, account = [], ACCOUNTS[oauth.account]
    odd = {k: v for k, v in msgspec.to_builtins(oauth).items() if k not in _HARMLESS_SIGN_IN}
    if oauth.token_seconds < _SHORT_TOKEN_SECONDS:
        odd["token_seconds"] = oauth.token_seconds
    if odd:
        texts.append(f"Sign-in has unusual settings: {excerpt(encode(odd).decode())}. {_FOR_GOOD}")
    if not (account.can_read and account.can_write) or account.tenant in TENANTS_WITHOUT_MCP:
        texts.append(f"The account is {account.name}. {account.description}")
    return texts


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
