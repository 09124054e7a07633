"""The report for a program: one entry for each host, and one finding for each host and place."""

import json

import msgspec

from mcp_spar.judge.finding import Finding
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.workflows.check.model import (
    CheckReport,
    ContractChange,
    HostView,
    by_severity,
    shown_cause,
)

FORMAT = 1


def render(report: CheckReport, verbose: bool) -> str:
    return json.dumps(document_of(report), indent=2) + "\n"


def document_of(report: CheckReport) -> Json:
    server = report.server
    return {
        "format": FORMAT,
        "server": {
            "name": server.name,
            "transport": server.transport,
            "tools": list(server.tools),
            "startup_seconds": server.startup_seconds,
            "tried": msgspec.to_builtins(report.tried),
        },
        "hosts": [_host(host) for host in report.checked],
        "skipped": [
            {"client": host.client, "version": host.version, "reason": host.skipped}
            for host in report.skipped
        ],
        "changes": [_change(change) for change in report.changes],
        "findings": [_finding(finding) for finding in by_severity(report.findings)],
        "notes": report.notes,
        "exit_status": report.exit_status,
    }


def _host(host: HostView) -> Json:
    tokens = host.tokens
    return {
        "client": host.client,
        "version": host.version,
        "tools": {"served": len(host.served), "offered": len(host.offered)},
        "tokens": tokens and {"up_front": tokens.up_front, "loaded": tokens.loaded},
        "tokens_by_tool": tokens and tokens.by_tool,
        "startup_limit_seconds": host.startup_limit,
        "rehearsed": len(host.rehearsed),
        "approval": {name: each.attended for name, each in host.approval.items()},
        "unattended": {n: each.unattended for n, each in host.approval.items() if each.unattended},
        "would_run_with": {
            n: e.would_run_with for n, e in host.approval.items() if e.would_run_with
        },
        "features": host.features,
        "calls": [
            {"step": call.step, "tool": call.tool, "outcome": call.outcome, "summary": call.summary}
            | {"seen": call.seen, "replayed": call.is_replayed}
            for call in host.calls
        ],
    }


def _change(change: ContractChange) -> Json:
    fields: Json = msgspec.to_builtins(change)
    unset = [key for key in ("tool", "resource", "prompt", "example") if fields[key] is None]
    if change.place.name is None:
        unset.remove("tool")
    return {key: value for key, value in fields.items() if key not in unset}


def _finding(finding: Finding) -> Json:
    place = finding.place
    fields: Json = {"client": place.client, "tool": place.tool}
    fields |= {key: getattr(finding, key) for key in ("kind", "severity", "message", "fix")}
    fields |= {"cause": shown_cause(finding), "accepted": finding.is_accepted}
    optional: Json = {"resource": place.resource, "prompt": place.prompt}
    optional |= {"path": place.path, "step": place.step}
    optional |= {"lost_text": finding.lost_text, "link": finding.link}
    return fields | {key: value for key, value in optional.items() if value}
