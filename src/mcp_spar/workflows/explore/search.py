"""One client's exploration: tries the cases in waves, and follows up what each wave shows."""

import os
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path

import msgspec
from msgspec.structs import replace

from mcp_spar.base.redaction import Redactor
from mcp_spar.generate.cases import Recipe
from mcp_spar.generate.features.arguments import PLAIN
from mcp_spar.judge.finding import Finding
from mcp_spar.judge.judged import Judged
from mcp_spar.judge.verdicts import judge
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.workflows.explore.cases import (
    GeneratedCase,
    as_file,
    digest_of,
    name_of,
    scenario_of,
)
from mcp_spar.workflows.explore.catalogue import scenarios_that_show
from mcp_spar.workflows.explore.conversation import Outcome, outcome_alone
from mcp_spar.workflows.explore.legality import problem_in
from mcp_spar.workflows.explore.shrinking import shrunk
from mcp_spar.workflows.explore.symptoms import WHOLE_LIST, Suspect, graded
from mcp_spar.workflows.explore.trials import Trials

# Findings are confirmed after each wave, so that an interrupted run has them.
_CASES_IN_A_WAVE = 100
# After so many of a kind have failed to show again, others of that kind are not followed up.
_MOST_UNCONFIRMED = 2
_DIGITS_OF_A_FINDING = 4


class Bug(msgspec.Struct, kw_only=True):
    """`shrunk` has its smallest cases. The first was seen again alone, and `cell` is of that run.

    `seen_in` names the generated cases that show it, `catalogue` the built-in scenarios that do,
    and `right_in` the other clients of the run that get it right.
    """

    cell: Judged
    scenario: Json
    shrunk: list[Suspect]
    seen_in: list[str]
    catalogue: list[str] = []
    right_in: list[str] = []

    @property
    def name(self) -> str:
        return self.cell.record.scenario

    @property
    def finding(self) -> Finding:
        found = graded(self.cell)
        return next((f for f in found if f.cause == self.shrunk[0].symptom.cause), found[0])


def origin_of(finding: str) -> str:
    """The name of the generated case that a finding of this name was shrunk from."""
    return finding[: -_DIGITS_OF_A_FINDING - 1]


class Search:
    """`folder` is where the cases' files will be. `problem` is set if the client cannot be run."""

    def __init__(self, trials: Trials, folder: Path, on_bug: Callable[[Bug], None]) -> None:
        self.trials, self.client = trials, trials.client
        self.bugs: list[Bug] = []
        self.unconfirmed: list[Suspect] = []
        self.outcomes: dict[str, Outcome] = {}
        self.cases_done = 0
        self.problem: str | None = None
        self.redactor = Redactor().learn_settings(os.environ)
        self.redactor.command(self.client.arguments)
        self._folder, self._on_bug = folder, on_bug
        self._failing: set[str] = set()

    async def run(self, recipes: Iterable[Recipe], on_progress: Callable[[], None]) -> None:
        self.problem = await self._why_unusable()
        waiting = iter(recipes)
        while not self.problem and (wave := [*islice(waiting, _CASES_IN_A_WAVE)]):
            # Combinations wait for the single features, since they leave out those that fail.
            for is_single in (True, False):
                await self._try([r for r in wave if (len(r) == 1) == is_single], on_progress)

    async def look_in_catalogue(self) -> None:
        found = await scenarios_that_show([bug.shrunk[0] for bug in self.bugs], self.trials)
        for bug, names in zip(self.bugs, found, strict=True):
            bug.catalogue = names

    async def _why_unusable(self) -> str | None:
        """Without this, a client that can list nothing would be halved down to every case."""
        (outcome,) = await self.trials.outcomes([scenario_of((PLAIN,))])
        if any(symptom.part == WHOLE_LIST for symptom in outcome.symptoms):
            return (
                f"{self.client.name} could not list the tools of a healthy server. "
                "`mcp-spar run success` with the same client shows why."
            )
        return outcome.obstacle

    async def _try(self, recipes: list[Recipe], on_progress: Callable[[], None]) -> None:
        cases, done = [self._case(recipe) for recipe in recipes], self.cases_done

        def on_case() -> None:
            self.cases_done = min(self.cases_done + 1, done + len(cases))
            on_progress()

        outcomes = await self.trials.outcomes([case.scenario for case in cases], on_case=on_case)
        self.cases_done = done + len(cases)
        on_progress()
        suspects = []
        for case, outcome in zip(cases, outcomes, strict=True):
            self.outcomes[case.name] = outcome
            suspects += [Suspect.narrowed(case, s, case.scenario) for s in outcome.symptoms]
        await self._follow_up(sorted(suspects, key=lambda suspect: suspect.size))

    def _case(self, recipe: Recipe) -> GeneratedCase:
        kept = recipe
        if len(recipe) > 1:
            kept = tuple(feature for feature in recipe if feature.id not in self._failing)
        # Features that are legal alone may clash, as when two schemas forbid each other's values.
        while problem_in(scenario := scenario_of(kept)):
            kept = kept[:-1]
        return GeneratedCase(name_of(recipe), kept, scenario)

    async def _follow_up(self, suspects: list[Suspect]) -> None:
        """Of suspects that look alike, only the plainest is shrunk and confirmed."""
        while suspects := [suspect for suspect in suspects if not self._is_explained(suspect)]:
            leaders: list[Suspect] = []
            for suspect in suspects:
                if not any(map(suspect.is_same_bug, leaders)):
                    leaders.append(suspect)
            pairs = zip(await shrunk(leaders, self.trials), leaders, strict=True)
            for smallest, leader in sorted(pairs, key=lambda pair: pair[0].size):
                if not (self._joins_a_bug(smallest) or await self._is_confirmed(smallest)):
                    self.unconfirmed.append(leader)
            suspects = [suspect for suspect in suspects if suspect not in leaders]

    def _is_explained(self, suspect: Suspect) -> bool:
        if bugs := self._bugs_like(suspect):
            self._note(bugs[0], suspect)
            return True
        if sum(map(suspect.is_same_bug, self.unconfirmed)) < _MOST_UNCONFIRMED:
            return False
        self.unconfirmed.append(suspect)
        return True

    def _joins_a_bug(self, smallest: Suspect) -> bool:
        """A small case can show that two bugs are one."""
        if not (bugs := self._bugs_like(smallest)):
            return False
        for other in bugs[1:]:
            self.bugs = [bug for bug in self.bugs if bug is not other]
            bugs[0].shrunk += other.shrunk
            bugs[0].seen_in += [name for name in other.seen_in if name not in bugs[0].seen_in]
        bugs[0].shrunk.append(smallest)
        self._note(bugs[0], smallest)
        return True

    def _bugs_like(self, suspect: Suspect) -> list[Bug]:
        return [bug for bug in self.bugs if any(map(suspect.is_same_bug, bug.shrunk))]

    def _note(self, bug: Bug, suspect: Suspect) -> None:
        if suspect.origin.name not in bug.seen_in:
            bug.seen_in.append(suspect.origin.name)
        # If a plain case shows the bug, no feature is to blame.
        if bug.shrunk[0].traits.every:
            self._failing.add(suspect.origin.name)

    async def _is_confirmed(self, suspect: Suspect) -> bool:
        digest = digest_of([suspect.scenario, suspect.symptom.cause], _DIGITS_OF_A_FINDING)
        name = f"{suspect.origin.name}-{digest}"
        scenario = as_file(suspect.scenario, name)
        cell = self.trials.cell_for(scenario, str(self._folder / f"{name}.json"))
        cell = replace(cell, inputs=digest_of([self.client.arguments, name], 8))
        if self.client.reuses_processes:
            await self.client.close()
        record = await self.trials.run(replace(cell, skips_unsupported=True))
        judged = judge(cell.sealed(record))
        if not (graded(judged) and suspect.among(outcome_alone(suspect.scenario, judged).symptoms)):
            return False
        self.bugs.append(bug := Bug(cell=judged, scenario=scenario, shrunk=[suspect], seen_in=[]))
        self._note(bug, suspect)
        self._on_bug(bug)
        return True
