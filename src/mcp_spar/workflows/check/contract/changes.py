"""The changes in all that a server offers: its instructions, tools, resources and prompts."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from typing import Any

import msgspec

from mcp_spar.base.secret_patterns import FINGERPRINT
from mcp_spar.protocol.apps import is_hidden_from_model
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.pointer import join
from mcp_spar.protocol.values import at, objects_at, text_at
from mcp_spar.records.baseline import HIDDEN, Contract, are_alike
from mcp_spar.toolsets.uri_template import UriTemplate
from mcp_spar.workflows.check.contract.schemas import ToolChange, input_changes, output_changes
from mcp_spar.workflows.check.model import ContractChange

_STATE_FOLDER = re.compile(r"mcp-spar-\w{8}\b")
# Each hint with the value that promises something, and what its loss and its gain mean.
_HINTS = (
    ("readOnlyHint", True, "It is no longer read-only.", "It is now read-only."),
    ("destructiveHint", False, "It may now destroy data.", "It no longer destroys data."),
    ("idempotentHint", True, "It is no longer safe to repeat.", "It is now safe to repeat."),
    (
        "openWorldHint",
        False,
        "It may now reach the outside world.",
        "It now stays in its own domain.",
    ),
)


def changes_between(old: Contract, new: Contract) -> list[ContractChange]:
    """The breaking ones first."""
    old = msgspec.convert(_aligned(*map(msgspec.to_builtins, (old, new))), Contract)
    changes = [*_tools(old, new), *_resources(old, new), *_prompts(old, new)]
    if old.instructions != new.instructions:
        said = "are gone" if not new.instructions.strip() else "have changed"
        said = said if old.instructions.strip() else "are new"
        changes.append(ContractChange(breaking=False, message=f"The instructions {said}."))
    return sorted(changes, key=lambda change: (True, None, False).index(change.breaking))


def _aligned(old: Any, new: Any) -> Any:
    """`old` with the text of `new` where only a secret's fingerprint or `{state}` differs."""
    if isinstance(old, str) and isinstance(new, str):
        hidden = (_STATE_FOLDER.sub("*", FINGERPRINT.sub(HIDDEN, text)) for text in (old, new))
        return new if are_alike(*hidden) else old
    if isinstance(old, list) and isinstance(new, list):
        return [*map(_aligned, old, new), *old[len(new) :]]
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return old
    added = [key for key in new if key not in old]
    names = {k: k if k in new else next((a for a in added if _aligned(k, a) == a), k) for k in old}
    return {names[key]: _aligned(value, new.get(names[key])) for key, value in old.items()}


def _tools(old: Contract, new: Contract) -> Iterator[ContractChange]:
    added = [name for name in new.tools if name not in old.tools]
    for name, before in old.tools.items():
        if name not in new.tools:
            heirs = [a for a in added if {**new.tools[a], "name": name} == before]
            hint = f" It seems to be named {heirs[0]} now." if heirs else ""
            yield ContractChange(tool=name, breaking=True, message=f"The tool is gone.{hint}")
            continue
        for change in _tool(before, new.tools[name]):
            yield ContractChange(
                tool=name,
                path=reduce(join, change.path, ""),
                breaking=change.breaking,
                message=change.message,
                example=change.example,
            )
    yield from (ContractChange(tool=n, breaking=False, message="The tool is new.") for n in added)


def _tool(old: Json, new: Json) -> Iterator[ToolChange]:
    yield from input_changes(old.get("inputSchema"), new.get("inputSchema"))
    before, now = old.get("outputSchema"), new.get("outputSchema")
    if before is not None and now is not None:
        # An example of a result is no call, so it is left out.
        yield from (ToolChange(c.path, c.breaking, c.message) for c in output_changes(before, now))
    elif before is not None:
        yield ToolChange((), True, "It no longer has an outputSchema, so it promises no fields.")
    elif now is not None:
        yield ToolChange((), False, "It now has an outputSchema.")
    was_read_only, is_read_only = (at(t, "annotations", "readOnlyHint") is True for t in (old, new))
    for hint, promise, lost, gained in _HINTS:
        had, has = (at(tool, "annotations", hint) is promise for tool in (old, new))
        is_moot = hint in ("destructiveHint", "idempotentHint") and (was_read_only or is_read_only)
        if had != has and not is_moot:
            yield ToolChange((), had, lost if had else gained)
    if (is_hidden := is_hidden_from_model(new)) != is_hidden_from_model(old):
        yield ToolChange(
            (), is_hidden, f"It is {'now' if is_hidden else 'no longer'} hidden from models."
        )
    if _needs_a_task(new) and not _needs_a_task(old):
        yield ToolChange((), True, "It can now be called only as a task.")
    if old.get("description") != new.get("description"):
        yield ToolChange((), False, "Its description has changed.")


def _needs_a_task(tool: Json) -> bool:
    return text_at(tool, "execution", "taskSupport") == "required"


def _resources(old: Contract, new: Contract) -> Iterator[ContractChange]:
    for what, before, now in (
        ("resource", old.resources, new.resources),
        ("template", old.templates, new.templates),
    ):
        for uri, resource in before.items():
            types = [text_at(each, "mimeType") for each in (resource, now.get(uri))]
            if uri not in now and _is_still_served(uri, new):
                said = f"The {what} is no longer listed, but a template matches it."
                yield ContractChange(resource=uri, breaking=False, message=said)
            elif uri not in now:
                yield ContractChange(resource=uri, breaking=True, message=f"The {what} is gone.")
            elif all(types) and types[0] != types[1]:
                said = f"It is now {types[1]}, and was {types[0]}."
                yield ContractChange(resource=uri, breaking=True, message=said)
        for uri in (uri for uri in now if uri not in before):
            yield ContractChange(resource=uri, breaking=False, message=f"The {what} is new.")


def _is_still_served(uri: str, new: Contract) -> bool:
    """A template whose variables were only renamed matches itself."""
    for template in new.templates:
        with suppress(ValueError):
            if UriTemplate(template).arguments_in(uri) is not None:
                return "{+" not in uri or "{+" in template
    return False


def _prompts(old: Contract, new: Contract) -> Iterator[ContractChange]:
    for name, before in old.prompts.items():
        if name not in new.prompts:
            yield ContractChange(prompt=name, breaking=True, message="The prompt is gone.")
            continue
        for change in input_changes(_as_schema(before), _as_schema(new.prompts[name])):
            path, said = reduce(join, change.path, ""), change.message
            yield ContractChange(prompt=name, path=path, breaking=change.breaking, message=said)
    for name in (name for name in new.prompts if name not in old.prompts):
        yield ContractChange(prompt=name, breaking=False, message="The prompt is new.")


def _as_schema(prompt: Json) -> Json:
    arguments = {text_at(each, "name"): each for each in objects_at(prompt, "arguments")}
    return {
        "type": "object",
        "properties": {name: {"type": "string"} for name in arguments},
        "required": [name for name, argument in arguments.items() if argument.get("required")],
    }
