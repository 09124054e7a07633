"""An exploration for a terminal: each finding with its case, and what was covered."""

import textwrap
from collections.abc import Iterator

from mcp_spar.base.text import clipped, count_of, excerpt, printable
from mcp_spar.judge.impact import impact_rank
from mcp_spar.workflows.explore.summary import (
    Exploration,
    ExploredClient,
    ExploredFinding,
    coverage_of,
    notes_on,
    repeat_line,
)

_WIDTH = 100


def lines_of(exploration: Exploration) -> Iterator[str]:
    for client in exploration.clients:
        yield from _client(client)
        yield ""
    if all(client.problem for client in exploration.clients):
        yield "Nothing was explored."
        return
    count = sum(len(client.findings) for client in exploration.clients)
    yield f"{count_of(count, 'finding') if count else 'No finding'}, with seed {exploration.seed}."


def _client(client: ExploredClient) -> Iterator[str]:
    label = f"{client.client} {client.version}".strip()
    if client.problem:
        yield _wrapped(f"{label} could not be explored. {excerpt(client.problem, 1000)}", 0)
        return
    counts = f"{count_of(len(client.findings), 'finding')} in {count_of(client.cases, 'case')}"
    yield _wrapped(f"{label} over {client.transport}: {counts}", 0)
    for finding in sorted(client.findings, key=lambda finding: impact_rank(finding.impact)):
        yield from _finding(finding)
    yield from (_wrapped(sentence, 2) for sentence in coverage_of(client))


def _finding(finding: ExploredFinding) -> Iterator[str]:
    yield f"  {finding.verdict.upper()} {finding.impact}: {finding.name}"
    reason = finding.reason.removeprefix(finding.case).strip()
    for sentence in (finding.case, clipped(reason, 600), *notes_on(finding)):
        yield _wrapped(sentence, 7)
    yield printable(f"       {repeat_line(finding)}")


def _wrapped(words: str, indent: int) -> str:
    lead = " " * indent
    return textwrap.fill(
        printable(words),
        _WIDTH,
        initial_indent=lead,
        subsequent_indent=lead,
        break_on_hyphens=False,
    )
