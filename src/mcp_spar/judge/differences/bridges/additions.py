"""What a bridge may not add to a tool, because the tool then means something else."""

from collections.abc import Iterator

from mcp_spar.judge.differences.bridges.sides import Loss
from mcp_spar.judge.differences.model import Change, Grade
from mcp_spar.judge.differences.schemas import compare_schemas
from mcp_spar.judge.differences.wording import quoted
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import object_at

# For each hint, the value that says a tool is safer than the specification's default does.
_SAFER = {
    "readOnlyHint": True,
    "destructiveHint": False,
    "idempotentHint": True,
    "openWorldHint": False,
}
_ONLY_FOR_WRITES = ("destructiveHint", "idempotentHint")
_CONSTRAINTS = (
    *("required", "enum", "pattern", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("maxLength", "maxItems", "maxProperties"),
)
# These forbid nothing while they are zero or false.
_CONSTRAINTS_IF_SET = ("minLength", "minItems", "minProperties", "uniqueItems")


def invented_hints(name: str, tool: Json, copy: Json) -> Iterator[Loss]:
    """A host may skip its question to the user on the strength of such a hint."""
    own, got = object_at(tool, "annotations"), object_at(copy, "annotations")
    for hint, safer in _SAFER.items():
        is_implied = own.get("readOnlyHint") is True and hint in _ONLY_FOR_WRITES
        if hint not in own and got.get(hint) is safer and not is_implied:
            reason = f"The server gave {name} no {hint}, and the bridge set it to {quoted(safer)}."
            change = Change(change="added", path=f"/annotations/{hint}", got=safer)
            yield Loss(change, Grade.of("bridge-annotations", reason, impact="wrong-data"), name)


def invented_constraints(name: str, tool: Json, copy: Json) -> Iterator[Loss]:
    if not (sent := object_at(tool, "inputSchema")) or not (got := object_at(copy, "inputSchema")):
        return
    for change in (found.change for found in compare_schemas(sent, got)):
        added = object_at(change.got) if change.change == "added" else {}
        if limits := {key: value for key, value in added.items() if _forbids(key, value)}:
            where = f"the parameter {change.path}" if change.path else "the parameters"
            reason = (
                f"The bridge added {quoted(limits)} to {where} of {name}, "
                "which forbids arguments that the server takes."
            )
            made_up = Change(change="added", path="/inputSchema", got=limits)
            grade = Grade.of("bridge-tool", reason, impact="wrong-data")
            yield Loss(made_up, grade, name, "schema")


def _forbids(keyword: str, value: object) -> bool:
    if keyword == "additionalProperties":
        return value is False
    return keyword in _CONSTRAINTS or (keyword in _CONSTRAINTS_IF_SET and bool(value))
