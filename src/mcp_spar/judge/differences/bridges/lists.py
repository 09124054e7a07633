"""Each item of a list on both sides. A bridge may cut the pages differently."""

from collections.abc import Iterator

from msgspec.structs import replace

from mcp_spar.judge.differences.bridges.additions import invented_constraints, invented_hints
from mcp_spar.judge.differences.bridges.sides import BothSides, Loss, body_of, losses, missing
from mcp_spar.judge.differences.model import Change, Grade
from mcp_spar.judge.differences.schemas import compare_schemas
from mcp_spar.judge.differences.values import are_equal
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.pointer import split
from mcp_spar.protocol.values import objects_at, text_at
from mcp_spar.trace.exchange import TracedExchange

# For each method: the key of its list, the key that names an item, and the noun for one.
_LISTS = {
    "tools/list": ("tools", "name", "tool"),
    "resources/list": ("resources", "uri", "resource"),
    "resources/templates/list": ("resourceTemplates", "uriTemplate", "template"),
    "prompts/list": ("prompts", "name", "prompt"),
}
_SCHEMAS = ("inputSchema", "outputSchema")
_PARTS = {"description": "description", "inputSchema": "schema"}
_CAUSES = {
    "annotations": "bridge-annotations",
    "_meta": "bridge-tool-meta",
    "outputSchema": "bridge-output-schema",
}


def list_losses(sides: BothSides) -> Iterator[Loss]:
    for method, (key, name_key, noun) in _LISTS.items():
        asked = [sent for sent in sides.asked if sent.method == method]
        if not asked or sides.step.step.kind != "list" or sides.step.outcome != "result":
            continue
        back, front = _last_listing(sides.step.so_far, method), _last_listing(asked, method)
        if not back:
            yield from _never_asked(sides, method)
            continue
        if len(back) == len(front) == 1:
            across_eras = back[0].era != front[0].era
            own, kept = (
                body_of(page[0].result, key, "nextCursor", across_eras=across_eras)
                for page in (back, front)
            )
            yield from losses(own, kept, "bridge-list", f"the server's {method} result")
        if noun != "tool" and (back[-1].result or {}).get("nextCursor") is not None:
            reason = f"The server had more pages of {key}, and the bridge ended the list early."
            yield missing(back[-1].result, "bridge-item-lost", reason)
        items = [item for page in back for item in objects_at(page.result, key)]
        names = [text_at(item, name_key) for item in items]
        copies = {text_at(i, name_key): i for page in front for i in objects_at(page.result, key)}
        copies |= sides.step.answer.offered or {}
        for name, item in zip(names, items, strict=True):
            if names.count(name) > 1:
                continue  # Of two items with one name, a bridge may keep either.
            if noun == "tool":
                yield from _tool(sides, name, item, copies[name]) if name in copies else ()
            else:
                yield from _item(f"the {noun} {name}", item, name_key, copies)


def _last_listing(exchanges: list[TracedExchange], method: str) -> list[TracedExchange]:
    pages = [e for e in exchanges if e.method == method and e.result is not None]
    starts = [index for index, page in enumerate(pages) if page.params.get("cursor") is None]
    return pages[starts[-1] if starts else 0 :]


def _never_asked(sides: BothSides, method: str) -> Iterator[Loss]:
    if not any(sent.method == method for sent in sides.step.so_far) and not sides.step.met_trouble:
        if method == sides.step.step.method:
            reason = f"The bridge answered the client's {method}, and never asked the server."
            yield replace(missing(method, "bridge-item-lost", reason), is_to_server=True)


def _item(what: str, item: Json, key: str, copies: dict[str, Json]) -> Iterator[Loss]:
    name = text_at(item, key)
    copy = copies.get(name) or next((c for n, c in copies.items() if n.endswith(name)), None)
    if copy is None:
        reason = f"The server listed {what}, which did not reach the client in front."
        yield missing(item, "bridge-item-lost", reason)
    else:
        yield from _definition(item, copy, "bridge-list", what)


def _definition(item: Json, copy: Json, cause: str, what: str) -> Iterator[Loss]:
    for loss in losses(item, copy, cause, what):
        change = loss.change
        if change.path == "/name" and str(change.got).endswith(str(change.sent)):
            loss = replace(loss, grade=Grade.of("bridge-renames", loss.grade.reason))
        yield loss


def _tool(sides: BothSides, name: str, tool: Json, copy: Json) -> Iterator[Loss]:
    if not sides.step.is_odd_tool(name):
        yield from invented_hints(name, tool, copy)
        yield from invented_constraints(name, tool, copy)
    rewritten = [key for key in _SCHEMAS if _means_the_same(tool.get(key), copy.get(key))]
    for key in rewritten:
        reason = f"The bridge rewrote the {key} of {name}, with nothing left out."
        change = Change(change="altered", path=f"/{key}", sent=tool[key], got=copy[key])
        yield Loss(change, Grade.of("bridge-rewrites-schema", reason), name)
    tool, copy = ({k: v for k, v in side.items() if k not in rewritten} for side in (tool, copy))
    for loss in _definition(tool, copy, "bridge-tool", f"the tool {name}"):
        field = split(loss.change.path)[0]
        if field in _CAUSES and loss.grade.cause == "bridge-tool":
            loss = replace(loss, grade=replace(loss.grade, cause=_CAUSES[field]))
        # A bridge may mend a definition that breaks the protocol.
        if not sides.step.is_odd_tool(name):
            yield replace(loss, tool=name, part=_PARTS.get(field))


def _means_the_same(sent: object, got: object) -> bool:
    """Whether a schema was written anew, as when its references are resolved."""
    if not (isinstance(sent, dict) and isinstance(got, dict)) or "$ref" not in str(sent):
        return False
    return not are_equal(sent, got) and not compare_schemas(sent, got)
