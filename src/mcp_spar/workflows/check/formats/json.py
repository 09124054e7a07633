"""The report for a program: one entry for each host, and one finding for each host and place."""

import json

from mcp_spar.judge.finding import Finding
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.workflows.check.model import CheckReport, HostView, by_severity, shown_cause

FORMAT = 1


def render(report: CheckReport, verbose: bool) -> str:
    server = report.server
    document = {
        "format": FORMAT,
        "server": {
            "name": server.name,
            "transport": server.transport,
            "tools": list(server.tools),
            "startup_seconds": server.startup_seconds,
        },
        "hosts": [_host(host) for host in report.checked],
        "skipped": [
            {"client": host.client, "version": host.version, "reason": host.skipped}
            for host in report.skipped
        ],
        "findings": [_finding(finding) for finding in by_severity(report.findings)],
        "notes": report.notes,
        "exit_status": report.exit_status,
    }
    return json.dumps(document, indent=2) + "\n"


def _host(host: HostView) -> Json:
    tokens = host.tokens
    return {
        "client": host.client,
        "version": host.version,
        "tools": {"served": len(host.served), "offered": len(host.offered)},
        "tokens": tokens and {"up_front": tokens.up_front, "loaded": tokens.loaded},
        "tokens_by_tool": tokens and tokens.by_tool,
        "startup_limit_seconds": host.startup_limit,
        "calls": [
            {"step": call.step, "tool": call.tool, "outcome": call.outcome, "summary": call.summary}
            | {"seen": call.seen}
            for call in host.calls
        ],
    }


def _finding(finding: Finding) -> Json:
    place = finding.place
    fields: Json = {"client": place.client, "tool": place.tool}
    fields |= {key: getattr(finding, key) for key in ("kind", "severity", "message", "fix")}
    fields |= {"cause": shown_cause(finding), "accepted": finding.is_accepted}
    optional = {"path": place.path, "step": place.step}
    optional |= {"lost_text": finding.lost_text, "link": finding.link}
    return fields | {key: value for key, value in optional.items() if value}
