"""What needs attention, in plain sentences: for one cell, and for a client across its cells."""

import re
from collections.abc import Sequence

import msgspec

from mcp_spar.base.text import count_of, excerpt
from mcp_spar.judge.checks.base import WORST_FIRST
from mcp_spar.judge.verdicts import CheckResult, Judged
from mcp_spar.report.model import NEEDS_ATTENTION, Report, grouped, step_title

# What varies between two statements of one finding: the words it quotes, and its numbers.
_QUOTES_AND_NUMBERS = re.compile(r'".*"|\d+(?:\.\d+)?', re.DOTALL)
_LOST_QUOTE = re.compile(r'^The server (said|sent) ".*", which ', re.DOTALL)
_QUOTE = re.compile(r'"(.*)"', re.DOTALL)


class CellFinding:
    """One finding of one cell. `given` is what the application or the model got in that step."""

    def __init__(self, cell: Judged, checks: Sequence[CheckResult] = ()) -> None:
        """`checks` say the same of several steps. Without any, it is about the whole cell."""
        self.cell, self.check = cell, checks[0] if checks else None
        self.verdict = checks[0].verdict if checks else cell.verdict
        self.reason = checks[0].reason if checks else cell.reason or "No check could be applied."
        self.step = self.given = ""
        if checks and checks[0].position is not None:
            done = cell.record.steps[checks[0].position]
            more = f" (and {count_of(len(checks) - 1, 'more step')})" if checks[1:] else ""
            self.step, self.given = step_title(done) + more, done.answer.seen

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
    shown = NEEDS_ATTENTION if cell.verdict == "inconclusive" else ("fail", "warn")
    alike = grouped((c for c in cell.checks if c.verdict in shown), lambda c: (c.id, c.reason))
    if cell.reason or (cell.verdict == "inconclusive" and not alike):
        return [CellFinding(cell)]
    occurrences = [CellFinding(cell, checks) for checks in alike.values()]
    return sorted(occurrences, key=lambda found: WORST_FIRST.index(found.verdict))


def findings_by_client(report: Report) -> dict[str, list[ClientFinding]]:
    """Every client, with its findings: the worst first, and of those the most widespread."""
    cells = (cell for cell in report.cells if cell.verdict in NEEDS_ATTENTION)
    alike = grouped((found for cell in cells for found in findings_in(cell)), _identity)
    findings = [ClientFinding(key[0], occurrences) for key, occurrences in alike.items()]
    findings.sort(key=lambda f: (WORST_FIRST.index(f.verdict), -len(f.occurrences)))
    return {client: [f for f in findings if f.client == client] for client in report.clients}


def _identity(found: CellFinding) -> tuple[str, ...]:
    gist = _QUOTES_AND_NUMBERS.sub("_", found.reason) if found.check else found.reason
    return found.cell.record.client_label, found.verdict, found.tag, gist


def not_applicable(report: Report) -> dict[str, list[Judged]]:
    """The n/a cells by reason, the commonest first."""
    skipped = (cell for cell in report.cells if cell.verdict == "n/a")
    found = grouped(skipped, lambda cell: cell.reason or "no check applies")
    return dict(sorted(found.items(), key=lambda item: -len(item[1])))
