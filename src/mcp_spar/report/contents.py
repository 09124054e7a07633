"""The tables and the comparison of a report, worked out once for all formats."""

from collections.abc import Sequence

import msgspec

from mcp_spar.probe.model import Capabilities, HandResult
from mcp_spar.report.channels import channel_table
from mcp_spar.report.compare import RunComparison, compare
from mcp_spar.report.features import feature_table, measured
from mcp_spar.report.model import Report, Table


class Contents(msgspec.Struct, frozen=True, kw_only=True):
    """`with_steps` asks the text formats for what each step passed on, even if all went well."""

    report: Report
    channels: Table | None = None
    features: Table | None = None
    capabilities: dict[str, Capabilities] = {}
    comparison: RunComparison | None = None
    with_steps: bool = False

    @property
    def tables(self) -> list[Table]:
        return [table for table in (self.channels, self.features) if table]


_FEW_CELLS = 8


def contents_of(
    report: Report,
    by_hand: Sequence[HandResult] = (),
    against: Report | None = None,
    with_steps: bool = False,
) -> Contents:
    ran = [cell.record for cell in report.cells if cell.record.steps]
    has_upstream = any(word in ("--upstream", "--") for record in ran for word in record.repeat)
    is_small = len(ran) <= _FEW_CELLS or len(report.scenarios) == 1
    capabilities = measured(report)
    return Contents(
        report=report,
        channels=channel_table(report, by_hand),
        features=feature_table(capabilities, by_hand),
        capabilities=capabilities,
        comparison=None if against is None else compare(report, against),
        with_steps=with_steps or has_upstream or is_small,
    )
