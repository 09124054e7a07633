"""Finds the built-in scenario, if there is one, in which a client already shows a finding."""

from collections.abc import Iterator, Sequence
from functools import cache

from mcp_spar.faults.kinds.rpc_error import RpcErrorReply
from mcp_spar.generate.features.kinds import ProtocolError
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scenarios.library import builtin_files
from mcp_spar.scenarios.loader import load_file
from mcp_spar.scenarios.model import Scenario
from mcp_spar.workflows.explore.cases import GeneratedCase, scenario_of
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
    return [sorted({c.name for c in own if _shows(c, suspect, trials)}) for suspect, own in pairs]


def _most_like(suspect: Suspect) -> list[GeneratedCase]:
    alike = [
        (case, traits)
        for case, traits in _catalogue()
        if traits.includes(suspect.traits) or traits.shares_a_trigger(suspect.traits)
    ]
    alike.sort(key=lambda pair: len(pair[1].every ^ suspect.traits.every))
    most = _MOST_TRIED_APART if suspect.symptom.part == WHOLE_LIST else _MOST_TRIED
    return [case for case, _ in alike[:most]]


def _shows(case: GeneratedCase, suspect: Suspect, trials: Trials) -> bool:
    outcome, wanted = trials.known(case.scenario), (suspect.symptom.cause, suspect.symptom.effect)
    return any((s.cause, s.effect) == wanted for s in (outcome.symptoms if outcome else ()))


@cache
def _catalogue() -> list[tuple[GeneratedCase, CaseTraits]]:
    scenarios = [load_file(path) for path in builtin_files().values()]
    legal = [s for s in scenarios if s.legality == "legal" and not (s.neighbour or s.oauth)]
    cases = [GeneratedCase(s.name, (), case) for s in legal for case in _as_cases(s)]
    return [(case, traits_of(case.scenario)) for case in cases]


def _as_cases(scenario: Scenario) -> Iterator[Json]:
    """Its parts that have the form of a case: a tool of its own, or one error for a call."""
    whole = scenario.to_json()
    if any(step.kind not in ("list", "call") or step.parallel > 1 for step in scenario.steps):
        return
    if not scenario.rules:
        for tool, fields in zip(scenario.tools[:2], whole.get("tools", ()), strict=False):
            steps = [step for step in whole.get("steps", ()) if step.get("call") == tool.name]
            yield {"tools": [{**fields, **tool.definition}], "steps": steps}
    elif len(scenario.rules) == 1 and scenario.rules[0].when.method == "tools/call":
        if isinstance(fault := scenario.rules[0].fault, RpcErrorReply):
            error = {"code": fault.code, "message": fault.message}
            yield scenario_of((ProtocolError("error", scenario.name, error),))
