"""Says the findings in short sentences, with the words of findings.toml.

A statement is one behaviour in one situation. A finding whose cause has no words there keeps the
report's own sentence, and a scenario with none is named, so that nothing is left out.
"""

import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from matrix_data import Row

from mcp_spar.judge.impact import impact_rank
from mcp_spar.report.model import grouped

_WORDS = tomllib.loads(Path(__file__).with_name("findings.toml").read_text(encoding="utf-8"))
BEHAVIOURS = {c: words for words, causes in _WORDS["behaviours"].items() for c in causes.split()}
SITUATIONS = {s: words for words, names in _WORDS["situations"].items() for s in names.split()}


class Statement(msgspec.Struct, frozen=True):
    client: str
    behaviour: str
    situation: str
    verdict: str
    impact: str

    @property
    def rank(self) -> tuple[int, bool]:
        return impact_rank(self.impact), self.verdict != "fail"


def statements_of(findings: list[Row]) -> list[Statement]:
    """The worst first, and each once for a client."""
    found = sorted((s for row in findings for s in _in_words(row)), key=lambda s: s.rank)
    return [
        own[0] for own in grouped(found, lambda s: (s.client, s.behaviour, s.situation)).values()
    ]


def _in_words(row: Row) -> Iterator[Statement]:
    for scenario in row["scenarios"].split():
        behaviour = BEHAVIOURS.get(f"{row['cause']}/{scenario}") or BEHAVIOURS.get(row["cause"])
        situation = SITUATIONS.get(scenario, f"it is run through `{scenario}`")
        behaviour = behaviour or row["finding"]
        situation = situation if "{when}" in behaviour else ""
        yield Statement(row["client"], behaviour, situation, row["verdict"], row["impact"])


def sentence(alike: Sequence[Statement]) -> str:
    """One sentence for statements of one behaviour."""
    *others, last = dict.fromkeys(statement.situation for statement in alike)
    situations = ", when ".join(others) + f", or when {last}" if others else last
    return alike[0].behaviour.replace("{when}", f"when {situations}")
