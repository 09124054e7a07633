"""What needs attention, in plain sentences: for one cell, and for a client across its cells."""

import re

import msgspec

from mcp_spar.base.text import count_of, excerpt
from mcp_spar.judge.checks.base import WORST_FIRST
from mcp_spar.judge.verdicts import CheckResult, Judged
from mcp_spar.report.model import NEEDS_ATTENTION, Report, step_title

# What varies between two statements of one finding: the words it quotes, and its numbers.
_QUOTES_AND_NUMBERS = re.compile(r'".*"|\d+(?:\.\d+)?', re.DOTALL)
_LOST_QUOTE = re.compile(r'^The server (said|sent) ".*", which ', re.DOTALL)
_QUOTE = re.compile(r'"(.*)"', re.DOTALL)


class CellFinding(msgspec.Struct, frozen=True, kw_only=True):
    """One finding of one cell. `given` is what the application or the model got in that step."""

    cell: Judged
    verdict: str
    reason: str
    check: CheckResult | None = None
    step: str = ""
    given: str = ""

    @property
    def tag(self) -> str:
        return f"[{self.check.id}, {self.check.basis}]" if self.check else ""

    @property
    def sentence(self) -> str:
        return f"{self.step}{': ' * bool(self.step)}{self.reason} {self.tag}".rstrip()


class ClientFinding(msgspec.Struct, frozen=True):
    """The same finding in one or more cells of one client. `example` is the first of them."""

    client: str
    occurrences: list[CellFinding]

    @property
    def example(self) -> CellFinding:
        return self.occurrences[0]

    @property
    def verdict(self) -> str:
        return self.example.verdict

    @property
    def varies(self) -> bool:
        """Whether the example's sentence differs from the others in what it quotes or counts."""
        return any(found.reason != self.example.reason for found in self.occurrences)

    @property
    def headline(self) -> str:
        """The example's sentence, without a quotation that is long or holds only for it."""

        def shorter(quote: re.Match[str]) -> str:
            is_shared = all(quote[0] in found.reason for found in self.occurrences)
            return f'"{excerpt(quote[1], 40)}"' if is_shared else '"..."'

        reason = self.example.reason
        if not self.example.check:
            return reason
        return _QUOTE.sub(shorter, _LOST_QUOTE.sub(r"What the server \1 ", reason))

    @property
    def sentence(self) -> str:
        return self.headline if self.varies else self.example.reason

    @property
    def cells(self) -> list[Judged]:
        return list({id(found.cell): found.cell for found in self.occurrences}.values())


def findings_in(cell: Judged) -> list[CellFinding]:
    """The cell's findings, worst first, each said once however many steps it holds for."""
    if cell.reason:
        return [CellFinding(cell=cell, verdict=cell.verdict, reason=cell.reason)]
    shown = NEEDS_ATTENTION if cell.verdict == "inconclusive" else ("fail", "warn")
    alike: dict[tuple[str, str], list[CheckResult]] = {}
    for check in cell.checks:
        if check.verdict in shown:
            alike.setdefault((check.id, check.reason), []).append(check)
    if cell.verdict == "inconclusive" and not alike:
        return [CellFinding(cell=cell, verdict=cell.verdict, reason="No check could be applied.")]
    occurrences = [_finding(cell, checks) for checks in alike.values()]
    return sorted(occurrences, key=lambda found: WORST_FIRST.index(found.verdict))


def findings_by_client(report: Report) -> dict[str, list[ClientFinding]]:
    """Every client, with its findings: the worst first, and of those the most widespread."""
    alike: dict[str, dict[tuple[str, ...], list[CellFinding]]] = {
        name: {} for name in report.clients
    }
    for cell in report.cells:
        for found in findings_in(cell) if cell.verdict in NEEDS_ATTENTION else ():
            gist = _QUOTES_AND_NUMBERS.sub("_", found.reason) if found.check else found.reason
            key = (found.verdict, found.tag, gist)
            alike[cell.record.client_label].setdefault(key, []).append(found)
    return {
        client: sorted(
            (ClientFinding(client, occurrences) for occurrences in groups.values()),
            key=lambda finding: (WORST_FIRST.index(finding.verdict), -len(finding.occurrences)),
        )
        for client, groups in alike.items()
    }


def not_applicable(report: Report) -> dict[str, list[Judged]]:
    """The n/a cells by reason, the commonest first."""
    found: dict[str, list[Judged]] = {}
    for cell in report.cells:
        if cell.verdict == "n/a":
            found.setdefault(cell.reason or "no check applies", []).append(cell)
    return dict(sorted(found.items(), key=lambda item: -len(item[1])))


def _finding(cell: Judged, checks: list[CheckResult]) -> CellFinding:
    check, step, given = checks[0], "", ""
    if check.position is not None:
        done = cell.record.steps[check.position]
        step, given = step_title(done), done.answer.seen
        if len(checks) > 1:
            step += f" (and {count_of(len(checks) - 1, 'more step')})"
    return CellFinding(
        cell=cell, verdict=check.verdict, reason=check.reason, check=check, step=step, given=given
    )
