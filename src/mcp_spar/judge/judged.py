"""A cell with its judgement."""

import msgspec

from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.differences.model import Difference
from mcp_spar.judge.finding import Finding
from mcp_spar.records.record import Record, StepRecord
from mcp_spar.scenarios.model import Scenario
from mcp_spar.trace.exchange import TracedExchange
from mcp_spar.trace.traffic import Traffic


class Judgement(msgspec.Struct, frozen=True, kw_only=True):
    """`reason` explains a cell that has no checks: one that does not apply or could not run.

    `observed` has each part that the server sent: False if the client does not show its copy.
    """

    verdict: str
    reason: str | None = None
    checks: list[Finding] = []
    impact: str = "none"
    differences: list[Difference] = []
    observed: dict[str, bool] = {}


class Judged(Judgement, frozen=True, kw_only=True):
    record: Record
    scenario: Scenario
    traffic: Traffic
    revision: str | None = None

    @property
    def judgement(self) -> Judgement:
        return Judgement(**{name: getattr(self, name) for name in Judgement.__struct_fields__})

    @property
    def wire(self) -> list[TracedExchange]:
        return self.traffic.exchanges

    @property
    def own_checks(self) -> list[Finding]:
        """Those that decide the verdict. The others are findings about the client as a whole."""
        return [check for check in self.checks if not check.with_any_server]

    def evidence(self, recorded: StepRecord) -> Evidence:
        return Evidence(self.record, recorded, self.traffic)
