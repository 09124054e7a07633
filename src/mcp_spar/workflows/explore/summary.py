"""What an exploration covered and found, as `exploration.json` has it and as sentences."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec

from mcp_spar.base.text import count_of, excerpt, some_of
from mcp_spar.base.version import VERSION
from mcp_spar.generate.features import FEATURES
from mcp_spar.records.record import FORMAT
from mcp_spar.workflows.explore.search import Bug, Search


class ExploredFinding(msgspec.Struct, frozen=True, kw_only=True):
    """`name` is that of its cell's scenario. The lists are as in `Bug`."""

    name: str
    verdict: str
    impact: str
    cause: str
    case: str
    reason: str
    repeat: list[str]
    seen_in: list[str]
    catalogue: list[str]
    right_in: list[str]


class AreaCoverage(msgspec.Struct, frozen=True):
    """How many of an area's features were tried alone, and how many the generator has."""

    tried: int
    features: int


class ExploredClient(msgspec.Struct, frozen=True, kw_only=True):
    """`untried` has the cases that decided nothing, by the reason.

    `unconfirmed` names those that went wrong in a shared conversation, and not again alone.
    """

    client: str
    version: str
    transport: str
    problem: str | None
    cases: int
    conversations: int
    coverage: dict[str, AreaCoverage]
    untried: dict[str, list[str]]
    unconfirmed: list[str]
    findings: list[ExploredFinding]


class Exploration(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    version: str = VERSION
    seed: int
    cases: int
    clients: list[ExploredClient]


def exploration_of(searches: Sequence[Search], seed: int, cases: int) -> Exploration:
    return Exploration(seed=seed, cases=cases, clients=[*map(_client, searches)])


def _client(search: Search) -> ExploredClient:
    untried: dict[str, list[str]] = {}
    for name, outcome in search.outcomes.items():
        if outcome.obstacle:
            untried.setdefault(search.redactor.text(outcome.obstacle), []).append(name)
    decided = {name for name, outcome in search.outcomes.items() if not outcome.obstacle}
    tried = Counter(feature.area for feature in FEATURES if feature.id in decided)
    areas = Counter(feature.area for feature in FEATURES)
    return ExploredClient(
        client=search.client.name,
        version=search.client.version,
        transport=search.trials.transport,
        problem=search.problem and search.redactor.text(search.problem),
        cases=search.cases_done,
        conversations=search.trials.conversations,
        coverage={area: AreaCoverage(tried[area], count) for area, count in areas.items()},
        untried=untried,
        unconfirmed=[*dict.fromkeys(suspect.origin.name for suspect in search.unconfirmed)],
        findings=[*map(_finding, search.bugs)],
    )


def _finding(bug: Bug) -> ExploredFinding:
    return ExploredFinding(
        name=bug.name,
        verdict=bug.finding.verdict,
        impact=bug.finding.impact,
        cause=bug.finding.cause,
        case=bug.scenario["description"],
        reason=bug.finding.reason,
        repeat=bug.cell.record.repeat,
        seen_in=bug.seen_in,
        catalogue=bug.catalogue,
        right_in=bug.right_in,
    )


def notes_on(finding: ExploredFinding) -> Iterator[str]:
    if others := finding.seen_in[1:]:
        yield f"The same shows in {some_of(others, 3)}."
    if finding.catalogue:
        yield f"The catalogue has it already: {', '.join(finding.catalogue)}."
    if finding.right_in:
        yield f"Other clients get it right: {some_of(finding.right_in, 4)}."


def repeat_line(finding: ExploredFinding) -> str:
    return shlex.join(finding.repeat)


def coverage_of(client: ExploredClient) -> Iterator[str]:
    areas = client.coverage
    tried, whole = (sum(getattr(a, key) for a in areas.values()) for key in ("tried", "features"))
    each = ", ".join(f"{name} {area.tried}/{area.features}" for name, area in areas.items())
    yield f"Coverage: {tried} of {whole} features were tried alone ({each})."
    for reason, names in client.untried.items():
        yield f"Not tried: {some_of(names, 2)} ({excerpt(reason, 300).rstrip('.')})."
    if names := client.unconfirmed:
        count = count_of(len(names), "case")
        yield f"{count} went wrong once, and not again alone: {some_of(names, 5)}."
