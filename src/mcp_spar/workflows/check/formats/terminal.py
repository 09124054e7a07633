"""The report for a terminal: a table, the findings by cause, and one closing line."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterator
from typing import Any

import click

from mcp_spar.base.text import excerpt, printable
from mcp_spar.workflows.check.formats import wording
from mcp_spar.workflows.check.model import CheckReport, FindingGroup

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_LINES_SHOWN = {"error": 8, "warning": 5, "note": 2}
_MARGIN = " " * 6


def render(report: CheckReport, verbose: bool) -> str:
    started = report.server.startup_seconds is not None
    blocks = [[_styled(printable(wording.heading(report)), bold=True)]]
    blocks += [list(_table(report))] if started and report.hosts else []
    blocks += [
        [
            _styled(printable(title), bold=True),
            *_wrapped_all(f"{who}: {what}" for who, what in lines),
        ]
        for title, lines in wording.sections(report, verbose)
    ]
    blocks += [list(_group(group, verbose)) for group in wording.shown_groups(report, verbose)]
    for host in report.skipped if started else ():
        text = f"{host.client} was not checked. {excerpt(host.skipped or '', 600)}"
        blocks.append(list(_labelled("SKIP", "magenta", text)))
    notes = [
        *report.notes,
        *(f"{h.client}: {h.note}" for h in report.checked if h.note and verbose),
    ]
    colour = {0: "green", 1: "red"}.get(report.exit_status, "magenta")
    closing = [_styled(line, fg=colour) for line in _wrapped(wording.verdict(report), "")]
    blocks.append([*(line for note in notes for line in _wrapped(note, "")), *closing])
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def _table(report: CheckReport) -> Iterator[str]:
    left = max(len(host.client) for host in report.hosts) + 2
    width = max(len("tools"), *(len(wording.tools_of(host)) for host in report.hosts))
    yield _styled(
        f"{'':{left}}{'tools':>{width}}   rehearsed   ~tokens up front / loaded", dim=True
    )
    for host in report.hosts:
        if host.skipped is not None:
            yield f"{host.client:{left}}{_styled('skipped', fg='magenta')}"
            continue
        tools = f"{wording.tools_of(host):>{width}}"
        tools = _styled(tools, fg="red") if len(host.offered) < len(host.served) else tools
        up_front, loaded = wording.tokens_of(host)
        rehearsed = wording.rehearsed_of(host)
        yield f"{host.client:{left}}{tools}   {rehearsed:>9}   {up_front:>16} / {loaded:>6}"
    if largest := wording.largest_tools(report):
        yield from _wrapped(largest, "")


def _group(group: FindingGroup, verbose: bool) -> Iterator[str]:
    lines = group.lines if verbose else group.lines[: _LINES_SHOWN[group.severity]]
    for index, (sentence, finding) in enumerate(lines):
        is_new_label = not index or finding.severity != lines[index - 1][1].severity
        label = wording.LABELS[finding.severity] if is_new_label else ""
        sentence += " (accepted)" if finding.is_accepted else ""
        yield from _labelled(label, _COLOURS[finding.severity], sentence)
        if (lost := wording.never_seen(finding)) and (verbose or len(lines) < 4 or not index):
            yield from (_styled(line, dim=True) for line in _wrapped(lost, _MARGIN + "  "))
    if more := len(group.lines) - len(lines):
        yield f"{_MARGIN}... and {more} more like it; -v shows all."
    yield from _wrapped(f"Fix: {group.fix}", _MARGIN)
    if verbose and group.first.link:
        yield f"{_MARGIN}Source: {group.first.link}"


def _labelled(label: str, colour: str, text: str) -> Iterator[str]:
    first, *rest = _wrapped(text, _MARGIN)
    yield _styled(label.ljust(len(_MARGIN)), fg=colour, bold=True) + first[len(_MARGIN) :]
    yield from rest


def _wrapped_all(texts: Iterator[str]) -> list[str]:
    return [line for text in texts for line in _wrapped(text, "  ")]


def _wrapped(text: str, margin: str) -> list[str]:
    # A pipe gets whole sentences, so that grep finds them.
    width = max(min(shutil.get_terminal_size().columns, 110), 40) if sys.stdout.isatty() else 10**6
    wrapper = textwrap.TextWrapper(
        width,
        margin,
        margin + ("  " if margin else ""),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [line for part in text.split("\n") for line in wrapper.wrap(printable(part))] or [margin]


def _styled(text: str, **style: Any) -> str:
    return text if os.environ.get("NO_COLOR") else click.style(text, **style)
