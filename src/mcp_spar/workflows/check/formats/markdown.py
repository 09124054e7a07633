"""The report for a pull request. It is bounded, since a comment there has a size limit."""

from collections.abc import Iterator

from mcp_spar.base.text import excerpt
from mcp_spar.report.markdown import escape
from mcp_spar.workflows.check.formats import wording
from mcp_spar.workflows.check.model import CheckReport, FindingGroup

_LINES_SHOWN = 8
_MOST_CHARACTERS = 50_000


def render(report: CheckReport, verbose: bool) -> str:
    result = {0: "passed", 1: "failed"}.get(report.exit_status, "is not complete")
    lines = [f"## mcp-spar check {result}", "", f"**{escape(wording.verdict(report))}**", ""]
    lines += [escape(wording.heading(report)), "", *_table(report)]
    groups = wording.shown_groups(report, verbose)
    body = [line for group in groups if group.severity != "note" for line in _group(group)]
    for title, outcomes in wording.sections(report, verbose):
        body += [f"**{escape(title)}**", ""]
        body += [*(f"- {escape(f'{who}: {what}')}" for who, what in outcomes), ""]
    for line in body:
        if sum(map(len, lines)) > _MOST_CHARACTERS:
            lines += ["", "The rest is left out. `--out DIR` saves a page with all of it.", ""]
            break
        lines.append(line)
    if notes := [line for group in groups if group.severity == "note" for line in _group(group)]:
        lines += ["<details><summary>Notes</summary>", "", *notes, "</details>", ""]
    return "\n".join([*lines, *(f"{escape(note)}\n" for note in report.notes)]).rstrip() + "\n"


def _table(report: CheckReport) -> Iterator[str]:
    if report.server.startup_seconds is None or not report.hosts:
        return
    yield "| Host | Tools | Rehearsed | ~Tokens up front | ~Tokens loaded |"
    yield "| --- | ---: | ---: | ---: | ---: |"
    for host in report.hosts:
        cells = (
            ("skipped", "", "", "")
            if host.skipped
            else (wording.tools_of(host), wording.rehearsed_of(host), *wording.tokens_of(host))
        )
        yield f"| {escape(f'{host.client} {host.version}')} | {' | '.join(cells)} |"
    yield from (
        "",
        "Token counts are estimates. " + escape(wording.largest_tools(report) or ""),
        "",
    )
    for host in report.skipped:
        reason = escape(excerpt(host.skipped or "", 600))
        yield from (f"- **Skipped** {escape(host.client)} was not checked. {reason}", "")


def _group(group: FindingGroup) -> Iterator[str]:
    for index, (sentence, finding) in enumerate(group.lines[:_LINES_SHOWN]):
        lead = "  - " if index else f"- **{group.severity.title()}** "
        sentence = excerpt(sentence, 900) + (" (accepted)" if finding.is_accepted else "")
        text = " ".join(filter(None, [sentence, wording.never_seen(finding)]))
        yield lead + escape(text)
    if (more := len(group.lines) - _LINES_SHOWN) > 0:
        yield f"  - and {more} more like it."
    source = f" ([source]({group.first.link}))" if group.first.link else ""
    yield from (f"  - **Fix:** {escape(group.fix)}{source}", "")
