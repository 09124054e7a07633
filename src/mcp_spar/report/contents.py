"""The tables and the comparison of a report, worked out once for all formats."""

from collections.abc import Sequence

from mcp_spar.probe.model import HandResult
from mcp_spar.report.channels import channel_table
from mcp_spar.report.compare import compare
from mcp_spar.report.features import feature_table, measured
from mcp_spar.report.findings import findings_by_client
from mcp_spar.report.model import Report

_FEW_CELLS = 8


class Contents:
    def __init__(
        self,
        report: Report,
        by_hand: Sequence[HandResult] = (),
        against: Report | None = None,
        with_steps: bool = False,
    ) -> None:
        """`with_steps` asks the text formats to show every step, and each traceback."""
        ran = [cell.record for cell in report.cells if cell.record.steps]
        has_upstream = any(record.has_upstream for record in ran)
        is_small = len(ran) <= _FEW_CELLS or len(report.scenarios) == 1
        self.report = report
        self.with_tracebacks = with_steps
        self.with_steps = with_steps or has_upstream or is_small
        self.findings = findings_by_client(report)
        self.capabilities = measured(report)
        self.channels = channel_table(report, by_hand)
        self.features = feature_table(self.capabilities, by_hand)
        self.tables = [table for table in (self.channels, self.features) if table]
        self.comparison = None if against is None else compare(report, against)
