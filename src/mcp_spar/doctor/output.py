"""The report, for a terminal and as JSON. All that reaches this file has been masked."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import click
import msgspec

from mcp_spar.base.text import count_of, some_of
from mcp_spar.doctor.findings import Diagnosis, FileReport, ServerReport
from mcp_spar.doctor.quoting import HIDDEN
from mcp_spar.host_configs.table import ANY_HOST

TOOLS_SHOWN = 60
_COLOURS = {"error": "red", "warning": "yellow", "healthy": "green", "not-checked": "cyan"}
_TRANSPORTS = {"stdio": "stdio", "http": "Streamable HTTP", "sse": "HTTP+SSE"}


def as_json(reports: Sequence[FileReport]) -> dict[str, Any]:
    findings, servers = [], []
    for report in reports:
        findings += [_row(report, None, finding) for finding in report.findings]
        for server in report.servers:
            findings += [_row(report, server, finding) for finding in server.findings]
            servers.append(
                {"server": server.name, "file": report.path, "status": server.status}
                | (msgspec.to_builtins(server.offer) if server.offer else {})
                | {"notes": server.notes, "corrected": server.corrected}
            )
    files = [{"file": r.path, "host": r.host, "notes": r.notes} for r in reports if r.path]
    return {"findings": findings, "servers": servers, "files": files}


def _row(report: FileReport, server: ServerReport | None, finding: Diagnosis) -> dict[str, Any]:
    entry = server.corrected if server and finding.corrects else None
    return {
        "server": server.name if server else None,
        "stage": finding.stage,
        "severity": finding.severity,
        "message": finding.message,
        "fix": f"{finding.fix}\n{entry}" if entry else finding.fix,
        "file": report.path,
    }


def as_lines(reports: Sequence[FileReport], width: int) -> Iterator[str]:
    for report in reports:
        if report.path:
            host = "host not known" if report.host == ANY_HOST.name else report.title
            yield f"{click.style(report.path, bold=True)} ({host})"
            yield from _remarks(report.findings, report.notes, "  ", width)
            yield ""
        for server in report.servers:
            yield from _server(server, "  " if report.path else "", width)
            yield ""
    yield _summary(reports)


def _server(server: ServerReport, indent: str, width: int) -> Iterator[str]:
    status = click.style(server.status.replace("-", " "), fg=_COLOURS[server.status], bold=True)
    yield f"{indent}{click.style(server.name, bold=True)}: {status}"
    indent += "  "
    if server.target:
        yield indent + click.style(textwrap.shorten(server.target, 400), dim=True)
    yield from _remarks(server.findings, server.notes, indent, width)
    if offer := server.offer:
        is_corrected = any(finding.corrects for finding in server.findings)
        lead = "Once corrected, it answers" if is_corrected else "It answers"
        text = f"{lead} in {offer.seconds:.1f} s as {offer.identity or 'a server with no name'}, "
        yield from _wrapped(
            f"{text}on {offer.revision} over {_TRANSPORTS[offer.transport]}.", indent, width
        )
        if offer.tools or offer.filtered_out:
            names = some_of([*offer.tools], TOOLS_SHOWN) or "none"
            text = f"{count_of(len(offer.tools), 'tool')}: {names}"
            if offer.filtered_out:
                text += f" ({len(offer.filtered_out)} more left out by the entry's filters)"
            yield from _wrapped(text, indent, width)
    if server.corrected:
        values = f" (put your own values back at {HIDDEN})" if HIDDEN in server.corrected else ""
        yield f"{indent}Corrected entry{values}:"
        yield ""
        yield textwrap.indent(server.corrected, indent + "  ")


def _remarks(
    findings: Sequence[Diagnosis], notes: Sequence[str], indent: str, width: int
) -> Iterator[str]:
    for finding in findings:
        label = f"{finding.severity} ({finding.stage}):"
        first, *rest = _wrapped(f"{label} {finding.message}", indent, width)
        yield first.replace(label, click.style(label, fg=_COLOURS[finding.severity]), 1)
        yield from rest
        yield from _wrapped(f"Fix: {finding.fix}", indent + "  ", width)
    for note in notes:
        yield from _wrapped(f"note: {note}", indent, width)


def _wrapped(text: str, indent: str, width: int) -> list[str]:
    """The first line is prose. Later ones quote a server, and stay as they are."""
    prose, *quoted = text.split("\n")
    lines = textwrap.wrap(
        prose,
        width,
        initial_indent=indent,
        subsequent_indent=indent + "  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return lines + [f"{indent}  | {line}" for line in quoted]


def _summary(reports: Sequence[FileReport]) -> str:
    severities = [finding.severity for report in reports for finding in report.all_findings]
    statuses = [server.status for report in reports for server in report.servers]
    found = [count_of(severities.count(kind), kind) for kind in _COLOURS if kind in severities]
    text = f"{', '.join(found) or 'No findings'}. "
    text += f"{statuses.count('healthy')} of {count_of(len(statuses), 'server')} healthy"
    unchecked = statuses.count("not-checked")
    return text + (f", {unchecked} not checked." if unchecked else ".")
