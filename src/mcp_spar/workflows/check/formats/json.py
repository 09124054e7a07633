"""The report for a program: one entry for each host, and one finding for each host and place."""

import json

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.workflows.check.model import CheckReport, HostView, ServerFinding, by_severity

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


def _finding(finding: ServerFinding) -> Json:
    always = ("client", "tool", "kind", "severity", "message", "fix", "cause")
    fields = {key: getattr(finding, key) for key in always} | {"accepted": finding.is_accepted}
    optional = {key: getattr(finding, key) for key in ("path", "step", "lost_text", "link")}
    return fields | {key: value for key, value in optional.items() if value}
