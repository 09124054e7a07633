"""Holds an exploration to `--fail-on` and `--baseline`, by the same policy as a run.

That policy goes by cells, and only findings are saved as cells. So it is also given a passing cell
for each known finding whose case was tried again and no longer shows it.
"""

from collections.abc import Iterator

from mcp_spar.judge.judged import Judged
from mcp_spar.report.contents import Contents
from mcp_spar.report.exit_status import ExitPolicy, ExitStatus
from mcp_spar.report.model import Report
from mcp_spar.trace.traffic import Traffic
from mcp_spar.workflows.explore.search import Search, origin_of
from mcp_spar.workflows.explore.workflow import ExploreResult


def exit_status(result: ExploreResult, policy: ExitPolicy) -> ExitStatus:
    known = {entry.scenario for entry in policy.baseline.entries} if policy.baseline else set()
    passing = [cell for search in result.searches for cell in _passing(search, known)]
    return policy.decide(Contents(Report([*result.contents.report.cells, *passing])))


def _passing(search: Search, known: set[str]) -> Iterator[Judged]:
    tried = {name for name, outcome in search.outcomes.items() if not outcome.obstacle}
    gone = {name for name in known if origin_of(name) in tried} - {b.name for b in search.bugs}
    # One case stands for all that found nothing, or the run would seem to have tested nothing.
    for name in sorted(gone) + sorted(tried)[:1]:
        cell = search.trials.cell_for({"name": name})
        scenario = cell.case.launch.scenario
        yield Judged(
            verdict="pass", record=cell.blank_record(), scenario=scenario, traffic=Traffic([])
        )
