"""Faults in a tool's definition: it is invalid, contradicts itself, or is known to be refused."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from mcp_spar.base.text import excerpt, in_words
from mcp_spar.doctor.tool_list import api_refusals, problems_of
from mcp_spar.judge.finding import Finding, FindingPlace
from mcp_spar.model_apis.fixes import fix_for_rule
from mcp_spar.model_apis.names import colliding_with
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.revisions import Revision
from mcp_spar.protocol.validation import covers, is_javascript, with_subschemas
from mcp_spar.protocol.values import list_at, object_at, text_at
from mcp_spar.workflows.check.changed_tools import refused_by_api


def faults_in_definitions(tools: list[Any], revision: Revision) -> Iterator[Finding]:
    names = Counter(text_at(tool, "name") for tool in tools if text_at(tool, "name"))
    invalid = set()
    for number, tool in enumerate(tools, 1):
        place = FindingPlace(tool=text_at(tool, "name") or f"tool number {number}")
        problems = [*problems_of(tool, revision)]
        for severity, text in problems:
            row = "invalid:definition" if severity == "error" else "definition-risky"
            yield Finding.of(row, place, problem=excerpt(text, 400))
        if any(severity == "error" for severity, _ in problems):
            invalid.add(place.tool)
        else:
            yield from _contradictions(tool, place)
            yield from _schema_faults(tool, place)
    for name, count in names.items():
        if count > 1:
            yield Finding.of("name-repeated:definitions", FindingPlace(tool=name), count=count)
        elif rivals := colliding_with(name, names):
            yield Finding.of(
                "name-repeated:respelled", FindingPlace(tool=name), rivals=in_words(rivals)
            )
    by_rule = {(refusal.tool, refusal.rule.id): refusal for refusal in api_refusals(tools)}
    for (name_or_none, rule), refusal in by_rule.items():
        if rule != "no-items" and name_or_none not in invalid:  # Those have findings above.
            row = "api-rule:definition" if name_or_none else "api-rule:definitions"
            yield refused_by_api(row, FindingPlace(tool=name_or_none), refusal)


def _contradictions(tool: Json, place: FindingPlace) -> Iterator[Finding]:
    if not text_at(tool, "description").strip():
        yield Finding.of("no-description", place)
    hints = object_at(tool, "annotations")
    if hints.get("readOnlyHint") is True and hints.get("destructiveHint") is True:
        yield Finding.of("read-only-and-destructive", place)
    schema = tool["inputSchema"]
    unknown = [n for n in list_at(schema, "required") if n not in object_at(schema, "properties")]
    is_plain = not schema.keys() & {"allOf", "anyOf", "oneOf", "$ref", "patternProperties"}
    if unknown and is_plain:
        is_closed = schema.get("additionalProperties") is False
        row = "required-undeclared:closed" if is_closed else "required-undeclared"
        yield Finding.of(row, place, names=excerpt(in_words(unknown)))
    elif covers(False, schema):
        yield Finding.of("no-call-fits", place)


def _schema_faults(tool: Json, place: FindingPlace) -> Iterator[Finding]:
    for key in ("inputSchema", "outputSchema"):
        parts = _parts_of(tool.get(key))
        for pattern in dict.fromkeys(filter(None, (text_at(part, "pattern") for part in parts))):
            if not is_javascript(pattern):
                yield Finding.of(f"pattern-unreadable:{key}", place, pattern=excerpt(pattern, 120))
    arrays = [part for part in _parts_of(tool["inputSchema"]) if part.get("type") == "array"]
    if bare := [array for array in arrays if "items" not in array]:
        is_a_tuple = all("prefixItems" in array for array in bare)
        row = "tuple:definition" if is_a_tuple else "no-items:definition"
        yield Finding.of(row, place, fix=fix_for_rule("no-items"))


def _parts_of(schema: Any) -> list[Json]:
    parts: list[Json] = []

    def note(part: Json) -> Json:
        parts.append(part)
        return part

    with_subschemas(schema, note)
    return parts
