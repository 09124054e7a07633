"""From the arguments of `serve()` to a `Launch`. Typed objects get the same checks as a file."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import msgspec
from msgspec.structs import replace

from mcp_spar.base.errors import InputError
from mcp_spar.faults.base import Fault
from mcp_spar.judge.checks.registry import check_names
from mcp_spar.protocol.target import HttpTarget, StdioTarget, header_table
from mcp_spar.scenarios.library import find_one
from mcp_spar.scenarios.loader import from_json, load_file
from mcp_spar.scenarios.model import Rule, Scenario
from mcp_spar.scenarios.shaping import CannotShape, Shaping
from mcp_spar.scenarios.sign_in import OAuthSettings
from mcp_spar.server.launch import Launch
from mcp_spar.server.oauth.access import Access
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.server.setup import prepare
from mcp_spar.toolsets.toolset import Toolset

# A mapping has the shape of a [[rules]] entry. A bare fault applies to every tool call.
RuleLike: TypeAlias = Rule | Fault | Mapping[str, Any]
ScenarioLike: TypeAlias = "str | os.PathLike[str] | Scenario | RuleLike | Sequence[RuleLike] | None"

# Errors from shaping name command-line flags, which are keywords here.
_KEYWORDS = {
    "--at": "`at`",
    "--error-body": "`error_body`",
    "--revision": "`revisions`",
    "--tool": "`tool`",
}
_FLAG = re.compile("|".join(_KEYWORDS))


class ServeOptions(msgspec.Struct, frozen=True, kw_only=True):
    """The settings that stay when a server changes its scenario."""

    shaping: Shaping
    own_toolsets: tuple[Toolset, ...]
    options: Mapping[str, str]
    upstream: Upstream | None
    replies: str | None

    def launch(
        self,
        given: ScenarioLike,
        more_rules: Sequence[RuleLike] = (),
        at: str | None = None,
        error_body: str | None = None,
        optional: bool = False,
    ) -> Launch:
        scenario, source = _scenario_from(given)
        scenario = replace(scenario, rules=scenario.rules + checked_rules(more_rules))
        if self.replies is not None:
            replies = from_json(
                {"server": {"replies": self.replies}}, "serve()", "python"
            ).server.replies
            scenario = replace(scenario, server=replace(scenario.server, replies=replies))
        shaping = replace(self.shaping, at=at, error_body=error_body)
        shaping.__post_init__()
        own, real = self.own_toolsets, self.upstream
        try:
            launch = prepare(scenario, source, shaping, check_names(), self.options, own, real)
        except CannotShape as error:
            problem = _FLAG.sub(lambda flag: _KEYWORDS[flag[0]], str(error))
            raise InputError(problem) from None
        launch.check_alone()
        if optional:
            rules = tuple(replace(rule, optional=True) for rule in launch.scenario.rules)
            launch = replace(launch, scenario=replace(launch.scenario, rules=rules))
        return launch


def upstream_from(
    given: str | Sequence[str | os.PathLike[str]] | None,
    headers: Mapping[str, str] | None,
    tool: str | None,
) -> Upstream | None:
    is_url = isinstance(given, str) and "://" in given
    if headers and not is_url:
        raise InputError("upstream_headers is for an upstream with a URL. Add upstream=URL.")
    if given is None:
        return None
    if is_url:
        lines = tuple(f"{name}: {value}" for name, value in (headers or {}).items())
        return Upstream(HttpTarget(str(given), header_table(lines)), tool=tool)
    if not given or not isinstance(given, list | tuple):
        raise InputError(
            'upstream is an http:// or https:// URL, or a command as a list: ["python", "app.py"].'
        )
    from mcp_spar.server.proxy.process import find_program

    upstream = Upstream(StdioTarget(tuple(map(str, given))), tool=tool)
    find_program(upstream)
    return upstream


def with_sign_in(
    launch: Launch, oauth: bool | OAuthSettings | Mapping[str, Any], bearer_token: str | None
) -> Launch:
    """Consent is given without a page, unless the caller's own settings say otherwise."""
    settings = launch.scenario.oauth or (OAuthSettings() if oauth else None)
    if oauth not in (True, False, None):
        settings = from_json({"oauth": _as_data(oauth)}, "serve()", "python").oauth
    elif settings is not None:
        settings = replace(settings, auto_approve=True)
    account = (settings or OAuthSettings()).account
    access = Access(bearer_tokens={bearer_token: account} if bearer_token else {})
    return replace(launch, scenario=replace(launch.scenario, oauth=settings), access=access)


def checked_rules(rules: Sequence[RuleLike]) -> tuple[Rule, ...]:
    if isinstance(rules, Rule | Fault | Mapping):
        rules = [rules]
    if names := [rule for rule in rules if isinstance(rule, str)]:
        raise InputError(
            f"{names[0]!r} is not a rule. A scenario's name is the first argument of serve() or "
            "switch(), and a server has one scenario at a time."
        )
    tables = [
        {"when": {"method": "tools/call"}, "fault": rule} if isinstance(rule, Fault) else rule
        for rule in rules
    ]
    return from_json({"rules": _as_data(tables)}, "The rules", "python").rules


def _scenario_from(given: ScenarioLike) -> tuple[Scenario, str]:
    if given is None:
        return Scenario(), "The rules"
    if isinstance(given, str | os.PathLike):
        name = os.fspath(given)
        return load_file(find_one(name)), name
    is_whole = isinstance(given, Mapping) and not {"fault", "when"} & given.keys()
    if isinstance(given, Scenario) or is_whole:
        return from_json(_as_data(given), "The scenario", "python"), "The scenario"
    rules: Any = given if isinstance(given, Sequence) else [given]
    return Scenario(rules=checked_rules(rules)), "The rules"


def _as_data(value: Any) -> Any:
    def refuse(item: Any) -> Any:
        if isinstance(item, Mapping):
            return dict(item)
        if isinstance(item, type):
            raise InputError(f"{item.__name__} is a class. Call it: {item.__name__}(...).")
        raise InputError(f"A {type(item).__name__} cannot be part of a rule. Use JSON values.")

    try:
        return msgspec.to_builtins(value, enc_hook=refuse, str_keys=True)
    except (TypeError, RecursionError) as error:
        raise InputError(f"A rule must be made of JSON values: {error}.") from None
