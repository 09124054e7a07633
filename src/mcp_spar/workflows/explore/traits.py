"""What is unusual in a case. A plain tool with a plain call and result has no traits.

Traits are read from the case itself, so a shrunk case has only those that its symptom needs. They
are coarse on purpose: `0`, `false` and `""` are all empty, as one careless `if` treats them.
"""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from mcp_spar.generate.cases import DESCRIPTION, TOOL_NAME, twin_of
from mcp_spar.generate.features.names import RESERVED
from mcp_spar.judge.differences.shapes import Schema
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.validation import with_subschemas
from mcp_spar.protocol.values import at, list_at, object_at, objects_at

_KEYWORD_FAMILIES = {
    "reference": "$ref $defs definitions",
    "anchor": "$anchor $dynamicAnchor $dynamicRef",
    "union": "anyOf oneOf",
    "tuple": "prefixItems additionalItems",
    "bounds": "minimum maximum exclusiveMinimum exclusiveMaximum",
    "length": "minLength maxLength",
    "size": "minItems maxItems minProperties maxProperties",
    "enum": "enum const",
    "condition": "if then else not contains minContains maxContains",
    "dependency": "dependencies dependentRequired dependentSchemas",
    "array": "items",
    "map": "additionalProperties",
}
_FAMILY_OF = {key: family for family, keys in _KEYWORD_FAMILIES.items() for key in keys.split()}
_SAYS_WHAT_IT_IS = {"type", "$ref", "$dynamicRef", "anyOf", "oneOf", "allOf", "enum", "const"}
_AT_THE_ROOT = {"anyOf", "oneOf", "allOf", "if", "$ref"}
_IN_A_TEXT = {
    "non-ascii": r"[^\x00-\x7f]",
    "spacing": r"^\s|\s$|\s\s|[\t\r\n]",
    "control": r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]",
    "symbol": r"""[<>&"'\\$%{}`]""",
    "like another type": r'^(-?\d[\d.ex]*F?|true|false|null|None|NaN|undefined|[\[{"].*[]}"])$',
    "date": r"^\d{4}-\d\d-\d\d",
    "address": r"://|@|^~/",
    "long": r"(?s).{100}",
}
_IN_A_NAME = {
    "capital in a name": r"[A-Z]",
    "underscore in a name": r"_",
    "leading underscore": r"^_",
    "leading digit": r"^\d",
    "punctuation in a name": r"[^\w]|^$",
    "non-ascii": r"[^\x00-\x7f]",
    "not an identifier": r"[^A-Za-z0-9_]|^\d|^$|.{48}",
    "long name": r".{48}",
}
_SAME_KIND = {"proto": "javascript", "annotations": "keywords", "dollar-keywords": "keywords"}
_KIND_OF_NAME = {n: _SAME_KIND.get(kind, kind) for kind, names in RESERVED.items() for n in names}
# These only say where a value stands, or that it is allowed there.
_CARRIERS = frozenset(
    {"array", "object", "map", "union", "nullable", "untyped", "required", "structured", "output"}
    | {"form", "read", "prompt", "number", "boolean", "instructions", "description", "undeclared"}
    | {"any keys", "empty schema"}
)
_MANY, _DEEP = 10, 3


class CaseTraits(msgspec.Struct, frozen=True):
    """`keywords` are those of `every` that come from a schema."""

    every: frozenset[str]
    keywords: frozenset[str]

    def includes(self, other: "CaseTraits") -> bool:
        """Whether this case has all that is unusual in the other."""
        core = other.every - _CARRIERS
        return other.every <= self.every or (bool(core) and core <= self.every)

    def shares_a_trigger(self, other: "CaseTraits") -> bool:
        """Whether both have the same constraints, or a name that one pattern would refuse."""
        constraints = self.keywords - _CARRIERS
        if constraints and constraints == other.keywords - _CARRIERS:
            return True
        return "not an identifier" in self.every & other.every


def traits_of(scenario: Json) -> CaseTraits:
    keywords: set[str] = set()
    others: set[str] = set()
    if instructions := at(scenario, "server", "instructions"):
        others |= {"instructions", *_of_value(instructions)}
    for tool in objects_at(scenario, "tools"):
        for schema in filter(None, (tool.get("inputSchema"), tool.get("outputSchema"))):
            _note_schema(schema, keywords, others)
        others |= {*_of_tool(tool), *_of_result(object_at(tool, "result"))}
        for step in objects_at(scenario, "steps"):
            others |= {*_undeclared(step.get("arguments"), tool.get("inputSchema"))}
    for step in objects_at(scenario, "steps"):
        if "elicit" in step:
            _note_schema(msgspec.json.decode(step["arguments"]["form"]), keywords, others)
            others |= {"form", *_of_members(object_at(step, "elicit", "content"))}
            others |= {step["elicit"].get("action", "accept")} - {"accept"}
        else:
            others |= {*_of_members(object_at(step, "arguments"))}
            others |= step.keys() & {"read", "prompt"}
    for rule in objects_at(scenario, "rules")[:1]:
        others |= {*_of_rule(rule)}
    return CaseTraits(frozenset(keywords | others), frozenset(keywords))


def _note_schema(root: Json, keywords: set[str], others: set[str]) -> None:
    def note(schema: Json) -> Json:
        keywords.update(_of_keywords(schema))
        is_a_parameter = schema != root or root.get("additionalProperties")
        if schema.get("type") == "object" and is_a_parameter:
            keywords.update(["object"] if "properties" in schema else ["object", "any keys"])
        for name in object_at(schema, "properties"):
            others.update(_of_name(name))
        for key in ("description", "title", "default", "const"):
            others.update(_of_value(schema[key]) if key in schema else ())
        others.update(trait for item in list_at(schema, "enum") for trait in _of_value(item))
        return schema

    with_subschemas(root, note)
    if root.keys() & _AT_THE_ROOT:
        keywords.update(["at the root", "object"])
    if "properties" not in root:
        keywords.add("no properties")
    for name, definition in (object_at(root, "$defs") | {"": root}).items():
        if encode({"$ref": f"#/$defs/{name}" if name else "#"})[1:-1] in encode(definition):
            keywords.add("recursion")


def _of_keywords(schema: Json) -> Iterator[str]:
    yield from (_FAMILY_OF.get(key, key) for key in schema if key not in ("type", "properties"))
    kinds = list_at(schema, "type") or [schema.get("type")]
    if "null" in kinds:
        yield "nullable"
    if isinstance(schema.get("type"), list):
        yield "union"
    if "array" in kinds:
        yield from ("array",) if "items" in schema else ("array", "array with no items")
    if isinstance(schema.get("items"), list):
        yield "tuple"
    if not schema.keys() & _SAYS_WHAT_IT_IS:
        yield from ("untyped",) if schema else ("untyped", "empty schema")
    if bool in map(type, (schema.get("items"), *object_at(schema, "properties").values())):
        yield "boolean schema"
    if schema.get("enum") == []:
        yield "no values"
    if schema.get("additionalProperties") is False:
        yield "closed"


def _of_tool(tool: Json) -> Iterator[str]:
    if tool["name"] != TOOL_NAME:
        yield from ("tool name", *(f"tool: {trait}" for trait in _of_name(tool["name"])))
    if (description := tool.get("description")) != DESCRIPTION:
        yield from ("description", *_of_value(description))
    yield from tool.keys() & {"title", "annotations", "_meta"}
    if "title" in tool:
        yield from _of_value(tool["title"])
    if "outputSchema" in tool:
        yield "output"


def _of_result(result: Json) -> Iterator[str]:
    blocks = objects_at(result, "content")
    if "structuredContent" in result:
        structured = result["structuredContent"]
        yield from ("structured", *(_of_members(structured) if structured else ["empty"]))
        if twin_of(structured) in blocks:
            blocks.remove(twin_of(structured))
        if blocks or not list_at(result, "content"):
            yield "more than the structured content" if blocks else "no text"
            # A client that takes the structured content alone loses every kind of block alike.
            blocks = [block for block in blocks if "text" in block]
    elif result and not blocks:
        yield "no content"
    if result.get("isError"):
        yield "error"
    yield from result.keys() & {"_meta"}
    yield from _of_blocks(blocks)


def _of_blocks(blocks: list[Json]) -> Iterator[str]:
    if len(blocks) > 1:
        yield "several blocks"
    for block in blocks:
        fields = object_at(block, "resource") or block
        yield from {block.get("type", "text")} - {"text"}
        yield from fields.keys() & {"annotations", "_meta", "blob", "size"}
        yield from _of_value(fields["text"]) if "text" in fields else ()


def _of_rule(rule: Json) -> Iterator[str]:
    if "message" in (fault := rule["fault"]):
        yield from ("error", "protocol error", *_of_value(fault["message"]))
    messages = objects_at(fault, "value", "messages")
    yield from _of_blocks(
        [*objects_at(fault, "value", "contents"), *(object_at(m, "content") for m in messages)]
    )


def _undeclared(value: Any, schema: Any) -> Iterator[str]:
    named = {name for shape in Schema(schema).root.shapes for name in shape.properties}
    if isinstance(value, dict) and value.keys() - named:
        yield "undeclared"


def _of_members(members: Json, depth: int = 0) -> Iterator[str]:
    if len(members) > _MANY:
        yield "many"
    for name, value in members.items():
        yield from (*_of_name(name), *_of_value(value, depth))


def _of_name(name: str) -> Iterator[str]:
    yield from (trait for trait, pattern in _IN_A_NAME.items() if re.search(pattern, name))
    if name in _KIND_OF_NAME:
        yield f"{_KIND_OF_NAME[name]} name"


def _of_value(value: Any, depth: int = 0) -> Iterator[str]:
    if not value:
        yield "empty"
    if depth > _DEEP:
        yield "deep"
    if isinstance(value, str):
        yield from (trait for trait, pattern in _IN_A_TEXT.items() if re.search(pattern, value))
    elif isinstance(value, dict):
        yield from ("object", *_of_members(value, depth + 1))
    elif isinstance(value, list):
        yield from ("array", "many") if len(value) > _MANY else ("array",)
        yield from (trait for item in value for trait in _of_value(item, depth + 1))
    elif isinstance(value, bool):
        yield "boolean"
    elif value is not None:
        yield from _of_number(value)


def _of_number(number: float) -> Iterator[str]:
    yield "number"
    if number < 0:
        yield "negative"
    if abs(number) >= 2**31:
        yield "large number"
    if isinstance(number, float):
        yield "fraction"
