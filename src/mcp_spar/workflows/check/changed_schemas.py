"""Findings about what the model gets in place of a tool's input schema, by parameter."""

import re
from collections.abc import Iterator
from functools import partial

from mcp_spar.base.text import count_of
from mcp_spar.judge.differences.model import Difference
from mcp_spar.judge.differences.shapes import Schema
from mcp_spar.judge.differences.wording import quoted
from mcp_spar.mcp_client.display import json_text
from mcp_spar.model_apis.fixes import fix_for_rule
from mcp_spar.model_apis.schemas import SCHEMA_TESTS
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.pointer import split
from mcp_spar.protocol.values import at, nested_objects, object_at, objects_at, text_at
from mcp_spar.workflows.check import fixes
from mcp_spar.workflows.check.conversation import HostConversation
from mcp_spar.workflows.check.model import ServerFinding

# Schema generators write these by themselves, and a model loses nothing with them.
_ROUTINE_KEYWORDS = {"title", "additionalProperties", "propertyNames", "type", "items"}


def schema_changed(host: HostConversation, change: Difference) -> Iterator[ServerFinding]:
    where = _parameter(change.tool, change.path)
    finding = partial(
        ServerFinding, client=host.client, kind="schema-changed", tool=change.tool, path=change.path
    )
    sent, got = (s if isinstance(s, str) else quoted(s) for s in (change.sent, change.got))
    if change.change == "added":
        yield finding(
            severity="note",
            cause="keyword-added",
            what=f"{where} gains {got}",
            fix=fixes.NOTHING,
            is_routine=True,
        )
    elif isinstance(change.sent, dict) and change.got is None:
        keywords = dict(change.sent)
        if isinstance(description := keywords.pop("description", None), str):
            cause, fix = _description_fix(host, change, description)
            yield finding(
                severity="warning",
                cause=cause,
                what=f"{where} loses its description ({count_of(len(description), 'character')})",
                lost_text=description,
                fix=fix,
            )
        if keywords.pop("prefixItems", None):
            what = f"{where} is a tuple, and the model gets a plain array"
            yield finding(severity="warning", cause="tuple", what=what, fix=fixes.NO_TUPLE)
        words = "" if description else _description_at(host, change)
        if keywords := {k: v for k, v in keywords.items() if not _is_said(words, k, v)}:
            notable = {key: value for key, value in keywords.items() if _is_notable(key, value)}
            shown = ", ".join(f"{key} {quoted(v)}" for key, v in (notable or keywords).items())
            yield finding(
                severity="note",
                cause="keyword-dropped" if notable else "generated-keyword-dropped",
                what=f"{where} loses {shown}",
                fix=fixes.SAY_IT_IN_WORDS if notable else fixes.NOTHING,
                is_routine=not notable,
            )
    else:
        cause, fix = _structure_fix(host, change, sent)
        what = f"{where} is {sent}, and the model gets {got if change.got else 'nothing of it'}"
        yield finding(severity="warning", cause=cause, what=what, fix=fix)


def inner_descriptions_lost(
    host: HostConversation, tool: str, given: object
) -> Iterator[ServerFinding]:
    """The judge compares one description for each parameter, and its type may have a second."""
    letters = letters_of(given)
    for path, node in Schema(host.served[tool].get("inputSchema")).places() if given else ():
        for text in dict.fromkeys(t for shape in node.shapes for t in shape.inner_descriptions):
            if letters_of(text) not in letters:
                size = count_of(len(text), "character")
                yield ServerFinding(
                    client=host.client,
                    kind="schema-changed",
                    severity="warning",
                    cause="inner-description-lost",
                    tool=tool,
                    path=path,
                    what=f"{_parameter(tool, path)} loses the description of its type ({size})",
                    lost_text=text,
                    fix=fixes.ONE_DESCRIPTION,
                )


def letters_of(value: object) -> str:
    """A description may have become a comment, with its lines laid out anew."""
    if not isinstance(value, str):
        value = "".join(text_at(part, "description") for part in nested_objects(value))
    return re.sub(r"\W", "", value)


def _parameter(tool: str | None, path: str) -> str:
    return f"{tool}{path.replace('/*', '[]').replace('/', '.')}"


def _description_at(host: HostConversation, change: Difference) -> str:
    """The parameter's own description, and the host's, which may spell out what it removes."""
    schemas = [at(host.served, change.tool or "", "inputSchema")]
    schemas.append(object_at(host.offered, change.tool or "", "schema"))
    path = split(change.path) if change.path else []
    shapes = [shape for schema in schemas for shape in Schema(schema).shapes_at(path)]
    return "\n".join(text_at(shape.keywords, "description") for shape in shapes)


def _is_said(words: str, keyword: str, value: object) -> bool:
    """Whether the value stands in `words` by itself, as 80 does not in 1800."""
    if isinstance(value, list) and value:
        return all(_is_said(words, keyword, item) for item in value)
    if isinstance(value, bool) and keyword != "default":
        value = keyword  # The word "true" would not say what is true.
    text = value if isinstance(value, str) else json_text(value).removesuffix(".0")
    alone = rf"(?<![\w.]){re.escape(text)}(?!\w|\.\d)"
    return bool(text) and re.search(alone, words, re.IGNORECASE) is not None


def _description_fix(host: HostConversation, change: Difference, text: str) -> tuple[str, str]:
    if _describes_a_choice(host.served.get(change.tool or ""), text):
        return "choice-description-lost", fixes.DESCRIBE_THE_PARAMETER
    if fix := _smaller_schema(host, change):
        return "parameter-description-lost", fix
    return "inner-description-lost", fixes.ONE_DESCRIPTION


def _smaller_schema(host: HostConversation, change: Difference) -> str | None:
    schema = at(host.served, change.tool or "", "inputSchema")
    return fixes.smaller_schema(host.client, len(json_text(schema)))


def _describes_a_choice(tool: Json | None, description: str) -> bool:
    parts = nested_objects(object_at(tool, "inputSchema"))
    choices = [c for part in parts for key in ("anyOf", "oneOf") for c in objects_at(part, key)]
    return any(text_at(choice, "description").split() == description.split() for choice in choices)


def _is_notable(keyword: str, value: object) -> bool:
    """Zod bounds every integer by what JavaScript can hold, and pydantic gives empty defaults."""
    is_generated = value in (None, "", [], {}, 2**53 - 1, 1 - 2**53)
    return keyword not in _ROUTINE_KEYWORDS and not is_generated


def _structure_fix(host: HostConversation, change: Difference, sent: str) -> tuple[str, str]:
    schema = object_at(host.served, change.tool or "", "inputSchema")
    if isinstance(change.sent, str) and re.match(r"\[.*\]( \| null)?$", sent):
        return "tuple", fixes.NO_TUPLE
    if not change.path and (" | " in sent or sent.startswith("one of")):
        return "root-keyword", fix_for_rule("root-keyword")
    parts = change.path.split("/")
    if any(SCHEMA_TESTS["recursion"](schema, None)) and len({*parts} - {"*"}) < len(
        parts
    ) - parts.count("*"):
        return "recursion", fixes.NO_RECURSION
    if change.change == "dropped" and (fix := _smaller_schema(host, change)):
        return "structure-erased", fix
    return "structure-altered", fixes.PLAIN_SCHEMA
