"""The report as one page: each tool as it is written, beside what each model gets.

Every value passes through Jinja's autoescape, and the page runs no script.
"""

import difflib
import re
from typing import Any

import msgspec
from markupsafe import Markup
from msgspec.structs import replace

from mcp_spar.base.text import excerpt
from mcp_spar.base.version import VERSION
from mcp_spar.judge.differences.schemas import compare_schemas
from mcp_spar.judge.differences.typescript import schema_in
from mcp_spar.judge.finding import Finding
from mcp_spar.judge.verdicts import judge
from mcp_spar.mcp_client.display import json_text
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.report.html import asset, page_environment
from mcp_spar.report.sides import Sides, sides_of
from mcp_spar.workflows.check.conversation import REHEARSAL
from mcp_spar.workflows.check.formats import wording
from mcp_spar.workflows.check.model import CallOutcome, CheckReport, HostView, by_severity, grouped

CHART_TOOLS = 8
_MOST_CHARACTERS = 40_000
# Scripts that put no space between words are compared character by character.
_WORDS = r"(?<=[\s\u0e00-\u0eff\u3000-\u9fff\uf900-\ufaff\uff00-\uffef])"
# Aligning two texts costs the product of their lengths.
_MOST_ALIGNED_PIECES = 3_000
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
    severity_by_host: dict[str | None, str]
    own_findings: list[Finding]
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
        calls=_call_panels(report),
        instructions=_instruction_copies(report),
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
            {
                f.place.client: f.severity
                for f in findings.get(name, [])[::-1]
                if f.severity != "note"
            },
            [finding for finding in findings.get(name, []) if finding.place.client is None],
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
            description = _marked(tool.get("description"), offer.get("description"), _WORDS)
            schema = _marked_schema(tool.get("inputSchema"), offer.get("schema"))
        key = repr((description, schema, [(c.sentence(), c.detail) for c in changes]))
        copy = copies.setdefault(key, ToolCopy([], [], description, schema, changes))
        copy.clients.append(host.client)
        copy.names = [*dict.fromkeys([*copy.names, *filter(None, [(offer or {}).get("name")])])]
    return list(copies.values())


def _call_panels(report: CheckReport) -> dict[int, list[tuple[HostView, CallOutcome, Sides, str]]]:
    """For each step of the flow, each host's evidence as a run's report shows it."""
    panels: dict[int, list[tuple[HostView, CallOutcome, Sides, str]]] = {}
    flows = {(r.client, r.version): r for r in report.records if r.scenario != REHEARSAL}
    for host in (host for host in report.checked if host.calls):
        record = flows[host.client, host.version]
        # The judge's verdicts are for a client's maintainers, and the findings are above.
        sides = {s.recorded.number: replace(s, checks=[]) for s in sides_of(judge(record))}
        for call in host.calls:
            panel = (host, call, sides[call.step], record.traits.audience)
            panels.setdefault(call.step, []).append(panel)
    return panels


def _instruction_copies(report: CheckReport) -> list[tuple[list[str], Marked]]:
    """Each form in which models get the instructions, with its hosts. Empty if they do not."""
    copies: dict[str, list[str]] = {}
    for host in report.checked if (sent := report.server.instructions).strip() else ():
        if host.tokens is not None:
            copies.setdefault("\n".join(host.instructions[:1]), []).append(host.client)
    return [(clients, _marked(sent, got, _WORDS) if got else []) for got, clients in copies.items()]


def _marked_schema(sent: Any, got: Any) -> Marked:
    if not isinstance(got, str):
        return _marked(json_text(sent, 2), json_text(_in_order_of(sent, got), 2), r"(?<=\n)")
    # TypeScript has no line in common with JSON, so what it lacks is listed below it.
    declared = schema_in(got)
    changes = [] if declared is None else [item.change for item in compare_schemas(sent, declared)]
    lost = [c for c in changes if c.change == "dropped" and c.sent is not None]
    lines = [f"\n{c.path[1:] or 'arguments'}: {excerpt(json_text(c.sent), 300)}" for c in lost]
    return [("same", _bounded(got)), *(("lost", line) for line in lines[:50])]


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
    is_long = max(map(len, plain)) > _MOST_ALIGNED_PIECES
    for action, a, b, c, d in difflib.SequenceMatcher(
        None, plain[0], plain[1], autojunk=is_long
    ).get_opcodes():
        if action == "equal":
            marked.append(("same", "".join(new[c:d])))
        else:
            marked += [("lost", "".join(old[a:b])), ("new", "".join(new[c:d]))]
    return [piece for piece in marked if piece[1]]


def _bounded(text: str) -> str:
    if (more := len(text) - _MOST_CHARACTERS) <= 0:
        return text
    half = _MOST_CHARACTERS // 2
    return f"{text[:half]}\n[This page leaves out {more:,} characters here.]\n{text[-half:]}"
