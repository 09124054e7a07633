"""A scenario as frozen values, in the shape of its file."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from mcp_spar.faults.base import BOTH, HTTP, STDIO, Fault
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scenarios.sign_in import OAuthSettings

FORMAT = 1
# The name under which a client is configured with a scenario's second server.
NEIGHBOUR = "neighbour"

Names = str | tuple[str, ...]
Need = Literal["bridge", "forms", "negotiation", "skills", "subscriptions", "tasks"]
Count = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(ge=0, le=86_400)]

# Each action, and the transports on which it means something.
ACTIONS = {
    "server-down": HTTP,
    "server-up": HTTP,
    "forget-sessions": HTTP,
    "expire-tokens": HTTP,
    "revoke-tokens": HTTP,
    "change-issuer": HTTP,
    "fail-access-lookup": HTTP,
    "restore-access-lookup": HTTP,
    "backend-fault": BOTH,
}
# The arguments of each action that has any.
ACTION_ARGUMENTS = {
    "server-down": ("seconds",),
    "expire-tokens": ("refresh",),
    "backend-fault": ("mode", "seconds", "timeout"),
}
COUNTING = ("nth", "first", "after", "every", "probability")
STEP_KINDS = ("call", "list", "read", "prompt", "wait", "turn", "action", "connect")


def as_tuple(value: Any) -> tuple[Any, ...]:
    if value is None:
        return ()
    return tuple(value) if isinstance(value, tuple | list) else (value,)


class When(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Which requests a rule selects. All the given selectors must agree."""

    method: Names | None = None
    not_method: Names | None = None
    tool: Names | None = None
    arguments: Json | None = None
    params: Json | None = None
    era: Literal["legacy", "modern"] | None = None
    http_method: Names | None = None
    path: Names | None = None
    headers: dict[str, str | bool] | None = None
    dead_session: bool = False
    start: bool = False
    nth: Count | tuple[Count, ...] | None = None
    first: Count | None = None
    after: Count | None = None
    every: Count | None = None
    probability: Annotated[float, Meta(ge=0, le=1)] | None = None
    seed: int = 0

    @property
    def selects_http(self) -> bool:
        return self.http_method is not None or self.path is not None

    @property
    def needs_http(self) -> bool:
        return self.selects_http or bool(self.headers) or self.dead_session

    @property
    def is_counted(self) -> bool:
        return (self.nth, self.first, self.after, self.every, self.probability) != (None,) * 5

    @property
    def counting(self) -> Json:
        """The selectors that count, where they are set."""
        values = {key: getattr(self, key) for key in COUNTING}
        return {key: value for key, value in values.items() if value is not None}


class Rule(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Gives `fault` (one Fault or several) to the requests that `when` selects.

    `patience` is extra time for a step that meets the rule, so that a client's timeout can pass.
    """

    when: When = When()
    fault: Any
    commit: bool = False
    optional: bool = False
    patience: Seconds = 0
    name: str = ""

    @property
    def faults(self) -> tuple[Fault, ...]:
        return as_tuple(self.fault)

    @property
    def transports(self) -> frozenset[str]:
        start = HTTP if self.when.needs_http else BOTH
        start &= STDIO if self.when.start else BOTH
        return start.intersection(*(fault.transports for fault in self.faults))


class InlineTool(Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    """A tool with a fixed result: text, or a whole result object. Its schemas may be invalid."""

    name: str
    title: str | UnsetType = UNSET
    description: str | UnsetType = UNSET
    input_schema: Any = msgspec.field(default_factory=lambda: {"type": "object", "properties": {}})
    output_schema: Any = UNSET
    annotations: Json | UnsetType = UNSET
    meta: Json | UnsetType = msgspec.field(default=UNSET, name="_meta")
    result: str | Json = "Done."

    @property
    def definition(self) -> Json:
        fields: Json = {"inputSchema": self.input_schema, **msgspec.to_builtins(self)}
        fields.pop("result", None)
        return fields


class ServerSettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str | None = None
    version: str | None = None
    instructions: str | None = None
    revisions: tuple[str, ...] = ()
    capabilities: Json | None = None
    replies: Literal["json", "sse"] = "json"
    page_size: Count | None = None
    lenient_handshake: bool = False
    tls: Literal["trusted", "untrusted", "expired", "wrong-name"] | None = None


class Step(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One thing that a client, or the runner, does. Exactly one of STEP_KINDS is set."""

    call: str | None = None
    list: Literal["tools", "resources", "prompts"] | bool | None = None
    read: str | None = None
    prompt: str | None = None
    wait: Seconds | None = None
    turn: str | bool | None = None
    action: str | None = None
    connect: bool | None = None

    arguments: Json = {}
    parallel: Annotated[int, Meta(ge=1, le=64)] = 1
    cancel_after: Seconds | None = None
    elicit: Json | None = None
    own_clients: bool = False
    as_skill: bool = False
    expect: tuple[str, ...] = ()

    @property
    def kinds(self) -> tuple[str, ...]:
        values = {kind: getattr(self, kind) for kind in STEP_KINDS}
        return tuple(k for k, value in values.items() if value is not None and value is not False)

    @property
    def kind(self) -> str:
        return self.kinds[0]

    @property
    def listed(self) -> str:
        return self.list if isinstance(self.list, str) else "tools"

    @property
    def method(self) -> str | None:
        """The request that this step puts on the wire."""
        if self.kind == "list":
            return f"{self.listed}/list"
        return {"call": "tools/call", "read": "resources/read", "prompt": "prompts/get"}.get(
            self.kind
        )

    @property
    def label(self) -> str:
        value = self.listed if self.kind == "list" else getattr(self, self.kind)
        if self.kind == "wait":
            return f"wait {value:g} s"
        return self.kind if value is True or self.kind == "turn" else f"{self.kind} {value}"


class Neighbour(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A second server that `run` gives a client. With `first` it is configured before the other."""

    first: bool = True
    down: bool = False
    tools: tuple[InlineTool, ...] = ()
    rules: tuple[Rule, ...] = ()

    @property
    def scenario(self) -> "Scenario":
        steps = (Step(action="server-down"),) if self.down else ()
        return Scenario(
            name=NEIGHBOUR, toolsets=(), tools=self.tools, rules=self.rules, steps=steps
        )


class Scenario(Struct, frozen=True, kw_only=True, omit_defaults=True):
    format: int = FORMAT
    name: str = ""
    description: str = ""
    good_client: str = ""
    legality: Literal["legal", "breaks-should", "violation", "fault", "unspecified"] | None = None
    links: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    transports: tuple[Literal["http", "stdio"], ...] = ()
    needs: tuple[Need, ...] = ()
    toolsets: tuple[str, ...] | None = None
    server: ServerSettings = ServerSettings()
    oauth: OAuthSettings | None = None
    tools: tuple[InlineTool, ...] = ()
    rules: tuple[Rule, ...] = ()
    steps: tuple[Step, ...] = ()
    neighbour: Neighbour | None = None

    @property
    def toolset_names(self) -> tuple[str, ...]:
        return ("hello",) if self.toolsets is None else self.toolsets

    @property
    def planned_steps(self) -> tuple[Step, ...]:
        if self.steps:
            return self.steps
        if "hello" in self.toolset_names:
            return (Step(call="hello_read"),) * 2
        return (Step(list="tools"),)

    def with_tls(self, certificate: Any) -> "Scenario":
        """Turns TLS on with that certificate, unless the scenario has one of its own."""
        server = msgspec.structs.replace(self.server, tls=self.server.tls or certificate)
        return msgspec.structs.replace(self, server=server)

    def why_not_served_on(self, transport: str) -> str | None:
        """Why the transport cannot carry this scenario's rules, if it cannot."""
        other = "stdio" if transport == "http" else "HTTP"
        if self.transports and transport not in self.transports:
            return f"the scenario is for {other} only"
        if self.oauth is not None and transport != "http":
            return "OAuth needs HTTP"
        if self.server.tls is not None and transport != "http":
            return "TLS needs HTTP"
        for rule in self.rules:
            for fault in rule.faults:
                if transport not in fault.transports:
                    return f"the {fault.kind()} fault needs {other}"
                for action in fault.actions():
                    if transport not in ACTIONS.get(action, BOTH):
                        return f"the {action} action needs {other}"
            if transport not in rule.transports:
                selector = "start" if rule.when.start else "http_method, path or headers"
                selector = "dead_session" if rule.when.dead_session else selector
                return f"selecting by {selector} needs {other}"
        return None

    def why_not_run_on(self, transport: str) -> str | None:
        for step in self.steps:
            if step.action and transport not in ACTIONS[step.action]:
                return self.why_not_served_on(transport) or f"the {step.action} action needs HTTP"
        return self.why_not_served_on(transport)

    def to_json(self) -> Json:
        """The scenario as its JSON file would hold it."""
        fields: Json = msgspec.to_builtins(self)
        return fields


def rule_label(rule: Rule, index: int) -> str:
    kinds = "+".join(fault.kind() for fault in rule.faults)
    return f"rule {index + 1} ({rule.name or kinds})"
