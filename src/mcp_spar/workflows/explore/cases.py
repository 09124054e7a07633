"""A case as a scenario: alone, as its file has it, or with others in one conversation."""

import copy
import zlib
from collections.abc import Sequence
from typing import Any

import msgspec

from mcp_spar.generate.cases import TOOL_NAME, Recipe, tool_of
from mcp_spar.generate.features.kinds import (
    Form,
    Instructions,
    ProtocolError,
    ServedPrompt,
    ServedResource,
)
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.values import at, list_at
from mcp_spar.workflows.explore.description import description_of

LIST_STEP: Json = {"list": "tools", "expect": ["keeps-other-tools", "keeps-tools"]}
# A tool of the `hello` toolset, which is served beside every case.
HEALTHY_TOOL = "hello_read"
_SUCCEEDS, _FAILS = ["succeeds"], ["reports-failure", "message-kept"]


class GeneratedCase(msgspec.Struct, frozen=True):
    """`scenario` has only the case's own steps. The listing is added when it is served."""

    name: str
    recipe: Recipe
    scenario: Json


def name_of(recipe: Recipe) -> str:
    return recipe[0].id if len(recipe) == 1 else f"combined-{digest_of([f.id for f in recipe], 8)}"


def digest_of(value: Any, length: int) -> str:
    return f"{zlib.crc32(encode(value)):08x}"[:length]


def scenario_of(recipe: Recipe) -> Json:
    match recipe:
        case [Instructions() as feature]:
            return {"server": {"instructions": feature.text}}
        case [Form() as form]:
            arguments = {"message": form.message, "form": encode(form.schema).decode()}
            step = {"call": "show_form", "arguments": arguments, "elicit": form.answer}
            steps = [{**step, "expect": _SUCCEEDS}]
            return {"toolsets": ["hello", "any-form"], "needs": ["forms"], "steps": steps}
        case [ServedResource() as resource]:
            uri = resource.listed["uri"]
            reply = _reply("resources/read", {"contents": [*resource.contents]}, {"uri": uri})
            return _beside_tools("resources", resource.listed, reply, {"read": uri})
        case [ServedPrompt() as prompt]:
            name = prompt.listed["name"]
            reply = _reply("prompts/get", {"messages": [*prompt.messages]}, {"name": name})
            step = {"prompt": name, "arguments": prompt.arguments}
            return _beside_tools("prompts", prompt.listed, reply, step)
    return _with_a_tool(recipe)


def _with_a_tool(recipe: Recipe) -> Json:
    tool = tool_of(recipe)
    name, errors = tool.definition["name"], [f for f in recipe if isinstance(f, ProtocolError)]
    expect = _FAILS if errors or at(tool.result, "isError") else _SUCCEEDS
    scenario: Json = {
        "tools": [tool.definition | ({"result": tool.result} if tool.result else {})],
        "steps": [{"call": name, "arguments": call, "expect": expect} for call in tool.calls],
    }
    if errors:
        fault = {"type": "rpc-error", **errors[0].error}
        scenario["rules"] = [{"when": {"tool": name}, "fault": fault}]
    return scenario


def _reply(method: str, value: Json, params: Json | None = None) -> Json:
    when = {"method": method} | ({"params": params} if params else {})
    return {"when": when, "fault": {"type": "result", "value": value}}


def _beside_tools(kind: str, listed: Json, reply: Json, step: Json) -> Json:
    """Rules give the answers, since a scenario has no resources or prompts of its own."""
    return {
        "server": {"capabilities": {"tools": {}, kind: {}}},
        "rules": [reply, {**_reply(f"{kind}/list", {kind: [listed]}), "optional": True}],
        "steps": [{**step, "expect": _SUCCEEDS}],
    }


def as_file(scenario: Json, name: str) -> Json:
    """The whole scenario of one case."""
    about = {"name": name, "description": description_of(scenario), "legality": "legal"}
    return {**about, **scenario, "steps": [LIST_STEP, *scenario.get("steps", ())]}


def tool_in(scenario: Json) -> Json:
    return next(iter(scenario.get("tools", ())), {})


def can_share(first: Json, second: Json) -> bool:
    """Whether two cases can be served together, and each still be told from the other."""
    return _setting(first) == _setting(second) and not _claims(first) & _claims(second)


def _setting(scenario: Json) -> tuple[Any, ...]:
    return scenario.get("toolsets"), at(scenario, "server", "capabilities")


def _claims(scenario: Json) -> set[str]:
    """What a server has only once. The usual name of a tool is no claim, since it gets a number."""
    names = {step.get("read") or step.get("prompt") for step in scenario.get("steps", ())}
    names |= {tool_in(scenario).get("name"), at(tool_in(scenario), "inputSchema", "$id")}
    names |= {"the instructions"} if at(scenario, "server", "instructions") else set()
    return {name for name in names if name not in (None, TOOL_NAME)}


def numbered(scenario: Json, number: int) -> Json:
    """A copy whose tool can stand beside those of other cases."""
    scenario = copy.deepcopy(scenario)
    if (tool := tool_in(scenario)).get("name") == TOOL_NAME:
        tool["name"] = f"{TOOL_NAME}_{number:02}"
        for step in scenario.get("steps", ()):
            step["call"] = tool["name"]
        for rule in scenario.get("rules", ()):
            rule["when"]["tool"] = tool["name"]
    return scenario


def served_together(scenarios: Sequence[Json]) -> Json:
    """One scenario that serves all these cases. It has no steps yet."""
    whole: Json = {"name": "explore", "legality": "legal", "tools": [], "rules": [], "server": {}}
    for scenario in scenarios:
        whole |= {key: scenario[key] for key in ("toolsets", "needs") if key in scenario}
        whole["server"] |= scenario.get("server", {})
        whole["tools"] += scenario.get("tools", ())
        for rule in copy.deepcopy(scenario.get("rules", ())):
            if same := next((r for r in whole["rules"] if r["when"] == rule["when"]), None):
                for key, items in same["fault"]["value"].items():  # Two parts of one list.
                    items += list_at(rule, "fault", "value", key)
            else:
                whole["rules"].append(rule)
    return whole
