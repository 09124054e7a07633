"""The report as one page: each tool as it is written, beside what each model gets.

Every value passes through Jinja's autoescape, and the page runs no script.
"""

import difflib
import re
from typing import Any

import msgspec
from markupsafe import Markup

from mcp_spar.base.version import VERSION
from mcp_spar.judge.finding import Finding
from mcp_spar.mcp_client.display import json_text
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.report.html import asset, page_environment
from mcp_spar.workflows.check.formats import wording
from mcp_spar.workflows.check.model import CheckReport, by_severity, grouped

CHART_TOOLS = 8
_MOST_CHARACTERS = 12_000
# A text with what is marked in it: each piece is `same`, `lost` or `new`.
Marked = list[tuple[str, str]]


class ToolCopy(msgspec.Struct):
    """What some hosts give their models, if that is the same in all of them. None if it is lost."""

    clients: list[str]
    names: list[str]
    description: Marked | None
    schema: Marked
    changes: list[Finding]


class ToolPage(msgspec.Struct):
    name: str
    cost: int
    description: str
    schema: str
    severity: str | None
    copies: list[ToolCopy]


def render(report: CheckReport, verbose: bool) -> str:
    environment = page_environment(str(__package__))
    environment.filters.update(rounded=wording.rounded, bounded=_bounded)
    costs, tools = wording.costs_by_tool(report), _tool_pages(report)
    sheets = [asset("report.css"), asset("check.css", str(__package__))]
    page = environment.get_template("check.html").render(
        report=report,
        wording=wording,
        groups=grouped(finding for finding in report.findings if not finding.row.routine),
        tools=tools,
        anchors={tool.name: f"tool-{number}" for number, tool in enumerate(tools, 1)},
        charted=[name for name, _ in costs[:CHART_TOOLS]],
        longest=max([host.tokens.loaded for host in report.checked if host.tokens] + [1]),
        version=VERSION,
        style=Markup("\n".join(sheets)),
    )
    return page + "\n"


def _tool_pages(report: CheckReport) -> list[ToolPage]:
    """The tools with findings come first, the worst at the top."""
    costs, served = dict(wording.costs_by_tool(report)), dict(report.server.tools)
    for host in report.checked:
        served = served | host.served
    findings: dict[str, list[Finding]] = {}
    for finding in by_severity(report.findings):
        if (
            finding.place.tool is not None
            and finding.place.tool in served
            and finding.place.step is None
        ):
            findings.setdefault(finding.place.tool, []).append(finding)
    notable = [name for name, found in findings.items() if not all(f.row.routine for f in found)]
    return [
        ToolPage(
            name,
            costs.get(name, 0),
            _bounded(str(served[name].get("description") or "")),
            _bounded(json_text(served[name].get("inputSchema"), 2)),
            findings[name][0].severity if name in notable else None,
            _copies(report, served[name], findings.get(name, [])),
        )
        for name in dict.fromkeys([*notable, *served])
    ]


def _copies(report: CheckReport, written: Json, findings: list[Finding]) -> list[ToolCopy]:
    name = written["name"]
    copies: dict[str, ToolCopy] = {}
    for host in (host for host in report.checked if name in host.served):
        tool, offer = _in_order_of(written, host.served[name]), host.offered.get(name)
        changes = [finding for finding in findings if finding.place.client == host.client]
        description, schema = None, []
        if offer is not None:
            description = _marked(tool.get("description"), offer.get("description"), r"(?<=\s)")
            schema = _marked_schema(tool.get("inputSchema"), offer.get("schema"), changes)
        key = repr((description, schema, [(c.sentence(), c.detail) for c in changes]))
        copy = copies.setdefault(key, ToolCopy([], [], description, schema, changes))
        copy.clients.append(host.client)
        copy.names = [*dict.fromkeys([*copy.names, *filter(None, [(offer or {}).get("name")])])]
    return list(copies.values())


def _marked_schema(sent: Any, got: Any, changes: list[Finding]) -> Marked:
    if not isinstance(got, str):
        return _marked(json_text(sent, 2), json_text(_in_order_of(sent, got), 2), r"(?<=\n)")
    # TypeScript has no line in common with JSON, so only its changed parameters are marked.
    paths = [change.place.path for change in changes if not change.row.routine]
    names = {part for path in paths for part in path.replace("/*", "").split("/")[-1:] if part}
    if not names:
        return [("same", _bounded(got))]
    pattern = rf"""((?<![\w$])"?(?:{"|".join(map(re.escape, names))})"?\??: [^;\n]*)"""
    return [
        (("same", "new")[n % 2], part) for n, part in enumerate(re.split(pattern, _bounded(got)))
    ]


def _in_order_of(model: Any, value: Any) -> Any:
    """The order of keys is no change, so it must not be marked as one."""
    if isinstance(model, dict) and isinstance(value, dict):
        ordered: Json = {key: _in_order_of(model[key], value[key]) for key in model if key in value}
        return ordered | {key: item for key, item in value.items() if key not in model}
    if isinstance(model, list) and isinstance(value, list):
        return [*map(_in_order_of, model, value), *value[len(model) :]]
    return value


def _marked(sent: Any, got: Any, boundary: str) -> Marked:
    old, new = (re.split(boundary, _bounded(str(text or ""))) for text in (sent, got))
    plain = [[piece.strip().rstrip(",") for piece in side] for side in (old, new)]
    marked: Marked = []
    for action, a, b, c, d in difflib.SequenceMatcher(
        None, plain[0], plain[1], autojunk=False
    ).get_opcodes():
        if action == "equal":
            marked.append(("same", "".join(new[c:d])))
        else:
            marked += [("lost", "".join(old[a:b])), ("new", "".join(new[c:d]))]
    return [piece for piece in marked if piece[1]]


def _bounded(text: str) -> str:
    if (more := len(text) - _MOST_CHARACTERS) <= 0:
        return text
    return f"{text[:_MOST_CHARACTERS]}\n[This page leaves out {more:,} more characters.]"
