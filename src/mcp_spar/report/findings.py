"""What needs attention: for one cell, and for a client across its cells.

A client's findings are counted by cause and trigger, so one bug in ten cells is one finding. They
are ranked by impact, and then by verdict and by how many cells show them.
"""

from collections import Counter
from collections.abc import Sequence

import msgspec

from mcp_spar.base.text import count_of, steady
from mcp_spar.judge.checks.registry import find_check
from mcp_spar.judge.differences.model import Difference
from mcp_spar.judge.finding import WORST_FIRST, Finding, worst
from mcp_spar.judge.impact import IMPACTS, impact_rank, worst_impact
from mcp_spar.judge.judged import Judged
from mcp_spar.judge.triggers import trigger_of
from mcp_spar.report.crashes import CrashReport, crash_in
from mcp_spar.report.model import NEEDS_ATTENTION, Report, grouped, step_title

HABIT = "About the client as a whole, with any server"


class Occurrence:
    """One finding of one cell. `given` is what the application or the model got in that step."""

    def __init__(self, cell: Judged, checks: Sequence[Finding] = ()) -> None:
        """`checks` say the same of several steps. Without any, it is about the whole cell."""
        self.cell, self.check = cell, checks[0] if checks else None
        self.verdict = checks[0].verdict if checks else cell.verdict
        self.reason = checks[0].reason if checks else cell.reason or "No check could be applied."
        self.impact = worst_impact(check.impact for check in checks)
        first = self.check
        # Two occurrences with one gist differ only in the words and figures that they quote.
        self.gist = f"{first.id} {first.way} {self.verdict} {self.impact}" if first else self.reason
        self.is_graded = self.verdict in ("fail", "warn")
        self.cause = checks[0].cause or checks[0].id if self.is_graded else steady(self.reason)
        self.step = self.given = self.trigger = ""
        self.crash: CrashReport | None = None
        if checks and checks[0].position is not None:
            recorded = cell.record.steps[checks[0].position]
            if self.is_graded and find_check(checks[0].id).trigger != "none":
                self.trigger = trigger_of(cell.evidence(recorded)).kind
            more = f" (and {count_of(len(checks) - 1, 'more step')})" if checks[1:] else ""
            self.crash = crash_in(cell.record, recorded) if self.impact == "crash" else None
            self.step, self.given = (
                step_title(recorded) + more,
                "" if self.crash else recorded.answer.seen,
            )

    @property
    def differences(self) -> list[Difference]:
        """Those that this finding is about."""
        position = self.check.position if self.check else None
        return [d for d in self.cell.differences if (d.position, d.cause) == (position, self.cause)]

    @property
    def rank(self) -> tuple[bool, int, int]:
        return not self.is_graded, impact_rank(self.impact), WORST_FIRST.index(self.verdict)

    @property
    def tag(self) -> str:
        return f"[{self.check.id}, {self.check.level}]" if self.check else ""

    @property
    def sentence(self) -> str:
        return f"{self.step}{': ' if self.step else ''}{self.reason} {self.tag}".rstrip()


class CauseSummary(msgspec.Struct, frozen=True):
    """One cause in one or more cells of one client. The first occurrence is the best example."""

    client: str
    occurrences: list[Occurrence]

    @property
    def example(self) -> Occurrence:
        return self.occurrences[0]

    @property
    def verdict(self) -> str:
        return worst(found.verdict for found in self.occurrences)

    @property
    def impact(self) -> str:
        return self.example.impact

    @property
    def with_any_server(self) -> bool:
        """Whether the client does this with any server, so that its scenarios do not matter."""
        return all(found.check and found.check.with_any_server for found in self.occurrences)

    @property
    def varies(self) -> bool:
        return any(found.reason != self.example.reason for found in self.occurrences)

    @property
    def headline(self) -> str:
        """The example's sentence, without the server's words that were lost."""
        check = self.example.check
        summary = check.row.summary.format(**check.facts) if check else ""
        return summary or self.example.reason

    @property
    def sentence(self) -> str:
        """Within one scenario the example speaks for the rest, so its trigger and quotes stay."""
        scenarios = {found.cell.record.scenario_label for found in self.occurrences}
        return self.headline if self.varies and len(scenarios) > 1 else self.example.reason

    @property
    def variants(self) -> list[Occurrence]:
        """One occurrence for each other way in which the cause shows."""
        return [alike[0] for alike in grouped(self.occurrences, lambda f: f.gist).values()][1:]

    @property
    def cells(self) -> list[Judged]:
        return list({id(found.cell): found.cell for found in self.occurrences}.values())


def findings_in(cell: Judged) -> list[Occurrence]:
    """The cell's findings, worst first, each said once however many steps it holds for."""
    shown = NEEDS_ATTENTION if cell.verdict == "inconclusive" else ("fail", "warn")
    alike = grouped((c for c in cell.checks if c.verdict in shown), lambda c: (c.id, c.reason))
    if cell.reason or (cell.verdict == "inconclusive" and not alike):
        return [Occurrence(cell)]
    return sorted((Occurrence(cell, checks) for checks in alike.values()), key=lambda f: f.rank)


def findings_by_client(report: Report) -> dict[str, list[CauseSummary]]:
    """Every client with its findings. The client with the worst finding comes first."""
    cells = (cell for cell in report.cells if cell.verdict != "n/a")
    everything = [found for cell in cells for found in findings_in(cell)]
    by_cause = grouped(
        everything, lambda found: (found.cell.record.client_label, found.cause, found.trigger)
    )
    findings = [CauseSummary(client, _best_first(own)) for (client, *_), own in by_cause.items()]
    findings.sort(key=lambda f: (*f.example.rank[:2], WORST_FIRST.index(f.verdict), -len(f.cells)))
    ranked = grouped(findings, lambda finding: finding.client)
    return ranked | {client: [] for client in report.clients if client not in ranked}


def graded(findings: dict[str, list[CauseSummary]]) -> list[CauseSummary]:
    """The fails and warns of all clients, by impact. An inconclusive cell is not a finding."""
    found = (finding for own in findings.values() for finding in own if finding.example.is_graded)
    return sorted(found, key=lambda finding: finding.example.rank)


def tally(findings: Sequence[CauseSummary]) -> str:
    counts = Counter(finding.impact for finding in findings)
    parts = [f"{counts[i]} {i.replace('none', 'with nothing lost')}" for i in IMPACTS if counts[i]]
    return f"{count_of(len(findings), 'finding')}: {', '.join(parts)}." if findings else ""


def _best_first(occurrences: list[Occurrence]) -> list[Occurrence]:
    """The worst come first, and among those the most typical."""
    counts = Counter(found.gist for found in occurrences)
    return sorted(occurrences, key=lambda found: (found.rank, -counts[found.gist]))


def not_applicable(report: Report) -> dict[str, list[Judged]]:
    """The n/a cells by reason, the commonest first."""
    skipped = (cell for cell in report.cells if cell.verdict == "n/a")
    found = grouped(skipped, lambda cell: cell.reason or "no check applies")
    return dict(sorted(found.items(), key=lambda item: -len(item[1])))
