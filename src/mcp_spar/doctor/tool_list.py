"""Checks a tool list, and applies the entry's own filters to it.

https://modelcontextprotocol.io/specification/2026-07-28/server/tools
"""

import difflib
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from mcp_spar.base.text import some_of
from mcp_spar.doctor.draft import ExaminedServer
from mcp_spar.doctor.findings import Severity
from mcp_spar.host_configs.limits import limits_of
from mcp_spar.model_apis.fixes import RENAME_ONE, fix_for_rule
from mcp_spar.model_apis.names import portable_name
from mcp_spar.model_apis.refusals import ApiRefusal, tool_refusals
from mcp_spar.model_apis.rules import RULES
from mcp_spar.protocol.headers import header_problem
from mcp_spar.protocol.revisions import Revision
from mcp_spar.protocol.values import object_at, objects_at, text_at

# Checking a schema against its metaschema takes some milliseconds.
MOST_SCHEMAS = 300
_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")
_MENDED_OR_REPORTED = ("name-characters", "name-length", "name-start", "no-properties", "root-type")
_SEE_CHECK = "`mcp-spar check` shows what each host does."
_COSTS_ALL = "The server must correct that; some hosts drop all its tools for one such mistake."


def check(draft: ExaminedServer, tools: list[Any], revision: Revision) -> None:
    by_problem: dict[tuple[Severity, str], list[str]] = {}
    names = []
    for number, tool in enumerate(tools, 1):
        name = tool.get("name") if isinstance(tool, dict) else None
        if isinstance(name, str):
            names.append(name)
        label = _shown(draft, name) if isinstance(name, str) and name else f"number {number}"
        for problem in problems_of(tool, revision, thorough=number <= MOST_SCHEMAS):
            by_problem.setdefault(problem, []).append(label)
    if twice := [_shown(draft, name) for name, count in Counter(names).items() if count > 1]:
        by_problem["warning", "the name is used more than once"] = twice
    for (severity, problem_text), labels in list(by_problem.items())[:10]:
        lead = "The tool list is invalid" if severity == "error" else "The tool list is risky"
        message = f"{lead}: for {some_of(labels, 5)}, {draft.quoter.quote(problem_text)}."
        draft.find("discovery", severity, message, _COSTS_ALL)
    check_lengths(draft, tools)
    _check_against_apis(draft, tools)
    _filter(draft, list(dict.fromkeys(names)))


def check_page(draft: ExaminedServer, page: dict[str, Any], revision: Revision) -> None:
    """Checks the fields of a page that strict hosts validate and our own client ignores."""
    if "nextCursor" in page and page["nextCursor"] is None:
        message = "The tool list is risky: `nextCursor` is null; a last page must leave it out."
        draft.find("discovery", "warning", message, _COSTS_ALL)
    if revision.modern and (lacking := [k for k in ("ttlMs", "cacheScope") if k not in page]):
        message = f"The tool list is risky: {revision.name} requires {' and '.join(lacking)} in it."
        draft.find("discovery", "warning", message, _COSTS_ALL)


def check_lengths(draft: ExaminedServer, tools: list[Any]) -> None:
    if (limits := limits_of(draft.host.name)) and (cut := limits.description):
        # Between the two measured sizes it is not known whether a description arrives whole.
        long = [tool for tool in tools if len(text_at(tool, "description")) >= cut.before]
        if names := [_shown(draft, text_at(tool, "name")) for tool in long]:
            message = f"The description of {some_of(names, 5)} is too long for {draft.title}."
            fix = f"Its model gets {cut.instead}. Keep to {cut.at:,} characters."
            draft.find("discovery", "warning", message, fix)


def api_refusals(tools: list[Any]) -> Iterator[ApiRefusal]:
    """With no host to ask, the rules that every host mends a tool for are left out."""
    schemas = {t["name"]: t.get("inputSchema") for t in objects_at(tools) if text_at(t, "name")}
    offers = {name: {"name": name, "schema": schema} for name, schema in schemas.items()}
    refusals = (refusal for api in RULES for refusal in tool_refusals(api, offers))
    for refusal in (refusal for refusal in refusals if refusal.rule.id not in _MENDED_OR_REPORTED):
        # A schema that is valid in no draft has an error of its own.
        schema = object_at(schemas, refusal.tool or "")
        if refusal.rule.id != "invalid-schema" or not _schema_problem(schema):
            yield refusal


def _check_against_apis(draft: ExaminedServer, tools: list[Any]) -> None:
    by_rule: dict[str, list[ApiRefusal]] = {}
    for refusal in api_refusals(tools):
        by_rule.setdefault(refusal.rule.id, []).append(refusal)
    for rule_id, refusals in by_rule.items():
        names = [*dict.fromkeys(_shown(draft, refusal.tool or "the list") for refusal in refusals)]
        why = draft.quoter.quote(refusals[0].message)
        message = f"A model's API may refuse {some_of(names, 5)}. {why}."
        draft.find("discovery", "warning", message, f"{fix_for_rule(rule_id)} {_SEE_CHECK}")
    spellings: dict[str, list[str]] = {}
    for name in filter(None, dict.fromkeys(text_at(tool, "name") for tool in tools)):
        spellings.setdefault(portable_name(name), []).append(_shown(draft, name))
    for same in [names for names in spellings.values() if len(names) > 1][:10]:
        message = f"The names {some_of(same, 5)} collide once a host respells them for its model."
        draft.find("discovery", "warning", message, f"{RENAME_ONE} {_SEE_CHECK}")


def _shown(draft: ExaminedServer, name: str) -> str:
    return draft.quoter.hide(name[:10_000]).replace("\n", "\\n")[:140]


def problems_of(
    tool: Any, revision: Revision, thorough: bool = True
) -> Iterator[tuple[Severity, str]]:
    """What the specification has against one item of a tool list."""
    if not isinstance(tool, dict):
        yield "error", "the tool is not an object"
        return
    if not isinstance(tool.get("name"), str):
        yield "error", "`name` is missing or not a string"
    elif not _NAME.fullmatch(tool["name"]):
        yield "warning", "the name is not 1 to 128 letters, digits, `_`, `-` or `.`"
    for key, kind in (("description", str), ("title", str), ("annotations", dict)):
        if key in tool and not isinstance(tool[key], kind):
            yield "error", f"`{key}` is not {'a string' if kind is str else 'an object'}"
    for key in ("inputSchema", *(["outputSchema"] if "outputSchema" in tool else [])):
        schema = tool.get(key)
        if not isinstance(schema, dict):
            yield "error", f"`{key}` is missing or not an object"
        elif schema.get("type") != "object" and (key == "inputSchema" or not revision.modern):
            yield "error", f'`{key}` lacks "type": "object" at its root'
        elif thorough and (problem := _schema_problem(schema)):
            yield "error", f"`{key}` {problem}"
        elif not revision.modern and bool in map(type, _properties(schema)):
            yield "warning", f"`{key}` has true or false for a property's schema, not an object"
    if revision.modern and (problem := header_problem(tool.get("inputSchema"))):
        yield "error", f"{problem}, so a client on HTTP must drop the tool"


def _properties(schema: dict[str, Any]) -> list[Any]:
    properties = schema.get("properties")
    return list(properties.values()) if isinstance(properties, dict) else []


def _schema_problem(schema: dict[str, Any]) -> str | None:
    from mcp_spar.protocol.validation import SchemaValidator, UnusableSchema

    try:
        SchemaValidator(schema)
    except UnusableSchema as unusable:
        if unusable.ref is None:
            return f"is not a valid JSON Schema (at {unusable.path or '/'}: {unusable.message})"
        if unusable.ref.startswith("#"):  # A reference to another document is legal.
            return f"has a `$ref` that leads nowhere ({unusable.ref})"
    return None


def _filter(draft: ExaminedServer, names: list[str]) -> None:
    assert draft.offer is not None
    kept, host = names, draft.host
    for key in (host.include_key, host.exclude_key):
        given = draft.fields.get(key or "")
        if given is None:
            continue
        if not isinstance(given, list):
            draft.find("config", "error", f"`{key}` is not a list.", "Give a list of tool names.")
            continue
        # Gemini CLI and Qwen Code also take "name(arguments)".
        wanted = [str(item).partition("(")[0] for item in given]
        kept = [name for name in kept if (name in wanted) == (key == host.include_key)]
        if key == host.include_key and (unknown := [w for w in wanted if w not in names]):
            close = difflib.get_close_matches(unknown[0], names, n=1)
            fix = f"Did you mean {_shown(draft, close[0])}?" if close else "Correct or remove it."
            message = f"`{key}` names {some_of(unknown, 5)}, which the server does not offer."
            draft.find("discovery", "warning", message, fix)
    if names and not kept:
        message = "The entry's tool filters leave none of the server's tools."
        draft.find("discovery", "warning", message, f"It offers {some_of(names, 5)}.")
    if host.most_tools and len(kept) > host.most_tools:
        message = f"It has {len(kept)} tools; {draft.title} takes {host.most_tools} in all."
        draft.find("discovery", "warning", message, f"List some in `{host.exclude_key}`.")
    left = set(kept)
    draft.offer = replace(
        draft.offer,
        tools=tuple(_shown(draft, name) for name in kept),
        filtered_out=tuple(_shown(draft, name) for name in names if name not in left),
    )
