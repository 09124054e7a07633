"""Shrinks many suspects at once, so that their candidates share conversations.

The shrinker asks about one candidate at a time, and always asks the same after the same answers.
So each round plays it from the start: what is known is answered, and the rest is noted and taken
as a no. The noted candidates are then tried together. The round that notes none is the last.
"""

from collections.abc import Sequence

import msgspec

from mcp_spar.generate.cases import has_twin, twin_of
from mcp_spar.generate.features.arguments import PLAIN
from mcp_spar.protocol import pointer
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.values import object_at
from mcp_spar.workflows.explore.cases import scenario_of, tool_in
from mcp_spar.workflows.explore.legality import problem_in
from mcp_spar.workflows.explore.symptoms import WHOLE_LIST, Suspect
from mcp_spar.workflows.explore.traits import traits_of
from mcp_spar.workflows.explore.trials import Trials
from mcp_spar.workflows.repro.shrinking import Shrinker

_MOST_ROUNDS, _CANDIDATES_IN_A_ROUND = 16, 6
_NAMED = ("properties", "$defs", "definitions")
_ORDINARY_KEYS = ("type", "data", "blob", "uri", "mimeType", "role", "$ref")
_KEPT = ("name", "inputSchema/properties", "result/isError", "result/content")
_VALUES = ("/steps/", "/tools/0/result/structuredContent/")


async def shrunk(suspects: Sequence[Suspect], trials: Trials) -> list[Suspect]:
    searches = [_Search(suspect, trials) for suspect in suspects]
    for _ in range(_MOST_ROUNDS):
        wanted = [(search, await search.play()) for search in searches if not search.is_done]
        candidates = [candidate for _, own in wanted for candidate in own]
        if not candidates:
            break
        apart = [c for search, own in wanted if search.loses_the_list for c in own]
        await trials.outcomes(candidates, apart)
    else:
        for search in searches:
            await search.play()
    return [search.smallest for search in searches]


class _Search:
    def __init__(self, suspect: Suspect, trials: Trials) -> None:
        self.smallest = self._first = suspect
        self.loses_the_list = suspect.symptom.part == WHOLE_LIST
        self.is_done = False
        self._trials = trials
        self._wanted: list[Json] = []
        self._is_legal: dict[bytes, bool] = {}

    async def play(self) -> list[Json]:
        """Gives the candidates whose outcomes it needs next."""
        self.smallest, self._wanted = self._first, []
        self._leave_out_features()
        if not self._wanted:
            await self._shrink_values()
        self.is_done = not self._wanted
        return self._wanted

    def _leave_out_features(self) -> None:
        if self._shows(scenario_of((PLAIN,))):
            return
        recipe, index = self._first.origin.recipe, 0
        while index < len(recipe) > 1:
            fewer = (*recipe[:index], *recipe[index + 1 :])
            if self._shows(scenario_of(fewer)):
                recipe = fewer
            else:
                index += 1

    async def _shrink_values(self) -> None:
        start = self.smallest.scenario
        with_twin = has_twin(object_at(tool_in(start), "result"))

        async def still_shows(candidate: Json) -> bool:
            candidate = _with_copies_in_step(candidate, with_twin)
            # With a new trait, such as a parameter with no type, it could show another bug.
            is_plainer = traits_of(candidate).every <= self.smallest.traits.every
            return is_plainer and self._shows(candidate)

        def is_kept(place: str) -> bool:
            if place == "/tools/0/description":
                return "description" not in self.smallest.traits.every
            is_twin = with_twin and f"{place}/".startswith("/tools/0/result/content/0/")
            return is_twin or _is_ordinary(place)

        is_a_form = any("elicit" in step for step in start.get("steps", ()))
        given = "/steps/0/elicit/content" if is_a_form else "/steps/0/arguments"
        replies = ["/rules/0/fault/value/contents", "/rules/0/fault/value/messages"]
        for place in (given, "/tools/0/result", "/tools/0", *replies, "/server/instructions"):
            await Shrinker(self.smallest.scenario, still_shows, is_kept).shrink_values([place])

    def _shows(self, candidate: Json) -> bool:
        if candidate == self.smallest.scenario:
            return False
        if (outcome := self._trials.known(candidate)) is None:
            # A candidate that may lose the list costs a start, so none is tried on a guess.
            most = 1 if self.loses_the_list else _CANDIDATES_IN_A_ROUND
            if len(self._wanted) < most and self._legal(candidate):
                self._wanted.append(candidate)
            return False
        if symptom := self._first.among(outcome.symptoms):
            self.smallest = Suspect.narrowed(self._first.origin, symptom, candidate)
        return symptom is not None

    def _legal(self, candidate: Json) -> bool:
        if (key := encode(candidate)) not in self._is_legal:
            self._is_legal[key] = problem_in(candidate) is None
        return self._is_legal[key]


def _is_ordinary(place: str) -> bool:
    """Whether any tool would have this part, so that a case is no easier to read without it."""
    if place.startswith(_VALUES):
        return False
    *_, owner, parent, key = ["", "", *pointer.split(place)]
    is_plain = (key in _ORDINARY_KEYS and parent not in _NAMED) or (
        parent == "type" and owner not in _NAMED
    )
    return is_plain or place.removeprefix("/tools/0/") in _KEPT


def _with_copies_in_step(candidate: Json, with_twin: bool) -> Json:
    """The text beside structured content follows it, and a form has only the answered fields."""
    result = object_at(tool_in(candidate), "result")
    if with_twin and "structuredContent" in result:
        result["content"][0] = twin_of(result["structuredContent"])
    for step in candidate.get("steps", ()):
        if answered := object_at(step, "elicit", "content"):
            form = msgspec.json.decode(step["arguments"]["form"])
            form["properties"] = {name: form["properties"][name] for name in answered}
            step["arguments"]["form"] = encode(form).decode()
    return candidate
