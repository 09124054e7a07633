"""Finds the built-in scenario, if there is one, in which a client already shows a finding."""

from collections.abc import Sequence
from functools import cache

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scenarios.library import builtin_files
from mcp_spar.scenarios.loader import load_file
from mcp_spar.scenarios.model import Scenario
from mcp_spar.workflows.explore.cases import GeneratedCase
from mcp_spar.workflows.explore.symptoms import WHOLE_LIST, Suspect
from mcp_spar.workflows.explore.traits import CaseTraits, traits_of
from mcp_spar.workflows.explore.trials import Trials

# A scenario that may lose the list needs a conversation of its own, so fewer of those are tried.
_MOST_TRIED, _MOST_TRIED_APART = 10, 3


async def scenarios_that_show(suspects: Sequence[Suspect], trials: Trials) -> list[list[str]]:
    """For each suspect, those of the scenarios most like it in which the client did the same."""
    likely = [_most_like(suspect) for suspect in suspects]
    pairs = list(zip(suspects, likely, strict=True))
    apart = [c.scenario for s, own in pairs if s.symptom.part == WHOLE_LIST for c in own]
    await trials.outcomes([case.scenario for own in likely for case in own], apart)
    return [[case.name for case in own if _shows(case, suspect, trials)] for suspect, own in pairs]


def _most_like(suspect: Suspect) -> list[GeneratedCase]:
    alike = [pair for pair in _catalogue() if pair[1].includes(suspect.traits)]
    alike.sort(key=lambda pair: len(pair[1].every ^ suspect.traits.every))
    most = _MOST_TRIED_APART if suspect.symptom.part == WHOLE_LIST else _MOST_TRIED
    return [case for case, _ in alike[:most]]


def _shows(case: GeneratedCase, suspect: Suspect, trials: Trials) -> bool:
    outcome, wanted = trials.known(case.scenario), (suspect.symptom.cause, suspect.symptom.effect)
    return any((s.cause, s.effect) == wanted for s in (outcome.symptoms if outcome else ()))


@cache
def _catalogue() -> list[tuple[GeneratedCase, CaseTraits]]:
    """The legal scenarios that have the form of a case: one tool of their own, and calls of it."""
    scenarios = [load_file(path) for path in builtin_files().values()]
    cases = [GeneratedCase(s.name, (), _as_case(s)) for s in scenarios if _is_like_a_case(s)]
    return [(case, traits_of(case.scenario)) for case in cases]


def _is_like_a_case(scenario: Scenario) -> bool:
    if scenario.legality != "legal" or scenario.rules or scenario.neighbour or scenario.oauth:
        return False
    is_plain = all(step.kind in ("list", "call") and step.parallel == 1 for step in scenario.steps)
    return is_plain and len(scenario.tools) == 1


def _as_case(scenario: Scenario) -> Json:
    whole, name = scenario.to_json(), scenario.tools[0].name
    tool = {**whole["tools"][0], **scenario.tools[0].definition}
    return {"tools": [tool], "steps": [s for s in whole.get("steps", ()) if s.get("call") == name]}
