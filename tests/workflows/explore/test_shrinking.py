"""Whatever a client makes of the candidates, each is legal, and shrinking ends in a legal case."""

import zlib

from mcp_spar.generate.cases import recipes
from mcp_spar.generate.features import FEATURES
from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.scenarios.loader import from_json
from mcp_spar.workflows.explore.cases import GeneratedCase, as_file, name_of, scenario_of
from mcp_spar.workflows.explore.conversation import Outcome
from mcp_spar.workflows.explore.legality import problem_in
from mcp_spar.workflows.explore.shrinking import shrunk
from mcp_spar.workflows.explore.symptoms import Suspect, Symptom


class FickleTrials:
    """Every other candidate shows the symptom, except the plain case."""

    def __init__(self):
        self._known = {encode(scenario_of(next(recipes(0, 300)))): Outcome()}

    def known(self, scenario):
        return self._known.get(encode(scenario))

    async def outcomes(self, scenarios, apart):
        for scenario in scenarios:
            assert problem_in(scenario) is None
            from_json(as_file(scenario, "case"), "A candidate")
            shows = zlib.crc32(encode(scenario)) % 2
            self._known[encode(scenario)] = Outcome((symptom_in(scenario),) if shows else ())


def symptom_in(scenario):
    return Symptom("result-lost", "result", 0 if scenario.get("steps") else None)


async def test_every_kind_of_case_can_be_shrunk():
    last_of_each_area = {recipe[0].area: recipe for recipe in recipes(0, len(FEATURES))}
    chosen = [*last_of_each_area.values(), *[*recipes(0, len(FEATURES) + 3)][-3:]]
    cases = [GeneratedCase(name_of(recipe), recipe, scenario_of(recipe)) for recipe in chosen]
    suspects = [Suspect.narrowed(case, symptom_in(case.scenario), case.scenario) for case in cases]
    smallest = await shrunk(suspects, FickleTrials())
    assert [small.origin.name for small in smallest if problem_in(small.scenario)] == []
    sizes = [sum(len(encode(each.scenario)) for each in some) for some in (smallest, suspects)]
    assert sizes[0] < 0.8 * sizes[1]
