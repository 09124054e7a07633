"""How the tools and instructions changed between two runs of one cell."""

import json
from collections.abc import Callable, Iterator

from mcp_spar.base.text import some_of
from mcp_spar.judge.judged import Judged
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import object_at, objects_at, text_at

_MOST_NAMED = 12
_FIELD_NAMES = {"inputSchema": "schema", "outputSchema": "output schema"}
_OFFERED_FIELDS = ("name", "description", "schema")

Tools = dict[str, Json]
# Masks what differs in every run, such as ports.
Steady = Callable[[str], str]


def tool_list_changes(before: Judged, after: Judged, steady: Steady) -> Iterator[str]:
    """What the server changed, and then what else changed in the client's copy."""
    served = _changes(_served(before), _served(after), steady)
    for what, names in served.items():
        yield f"The server's tool list: {what} {some_of(names, _MOST_NAMED)}."
    audience = after.record.traits.audience
    for what, names in _changes(_offered(before), _offered(after), steady, partial=True).items():
        if own := [name for name in names if name not in served.get(what, ())]:
            yield f"The {audience}'s tool list: {what} {some_of(own, _MOST_NAMED)}."
    was, now = _instructions(before), _instructions(after)
    if was is not None and now is not None and steady(was) != steady(now):
        yield "The server's instructions changed."


def _changes(
    old: Tools | None, new: Tools | None, steady: Steady, partial: bool = False
) -> dict[str, list[str]]:
    """The tools' names by kind of change. A `partial` tool says nothing of a field it lacks."""
    if old is None or new is None:
        return {}
    found = {"added": [n for n in new if n not in old], "removed": [n for n in old if n not in new]}
    for name in (name for name in new if name in old and new[name] != old[name]):
        was, now = old[name], new[name]
        for field in sorted(was.keys() & now.keys() if partial else was.keys() | now.keys()):
            if len({steady(json.dumps(t.get(field), sort_keys=True)) for t in (was, now)}) > 1:
                what = f"changed the {_FIELD_NAMES.get(field, field)} of"
                found.setdefault(what, []).append(name)
    return {what: names for what, names in found.items() if names}


def _served(cell: Judged) -> Tools | None:
    pages = [e.result for e in cell.traffic.exchanges if e.method == "tools/list" and e.result]
    tools = {text_at(tool, "name"): tool for page in pages for tool in objects_at(page, "tools")}
    return tools if pages else None


def _offered(cell: Judged) -> Tools | None:
    listings = [
        recorded.answer for recorded in cell.record.steps if recorded.answer.tools is not None
    ]
    if not listings:
        return None
    copies = listings[-1].offered
    return {
        name: {
            key: value for key, value in object_at(copies, name).items() if key in _OFFERED_FIELDS
        }
        for name in listings[-1].tools or ()
    }


def _instructions(cell: Judged) -> str | None:
    openings = ("initialize", "server/discover")
    results = [e.result for e in cell.traffic.exchanges if e.method in openings and e.result]
    return text_at(results[-1], "instructions") if results else None
