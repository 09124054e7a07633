"""One line of the benchmark's table."""

from dataclasses import dataclass

HEAD = "| Measure | mcp-spar | Against | Ratio | Target | Met |\n|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Row:
    """The target is met when `theirs` is at least `target` times `ours`."""

    measure: str
    unit: str
    ours: float
    against: str
    theirs: float
    target: float | None = None

    def __str__(self):
        ratio = self.theirs / self.ours
        cells = (
            self.measure,
            self._amount(self.ours),
            f"{self.against}: {self._amount(self.theirs)}",
            f"{ratio:.2f}",
            "" if self.target is None else f"{self.target:.3g}",
            "" if self.target is None else "yes" if ratio >= self.target else "**no**",
        )
        return f"| {' | '.join(cells)} |"

    def _amount(self, value):
        return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f} {self.unit}"
