"""The client-by-feature table, from the traces of `run probe` and from hand-driven results."""

from collections.abc import Sequence

from mcp_spar.probe.features import FEATURES, capabilities_in
from mcp_spar.probe.model import Capabilities, HandResult
from mcp_spar.probe.rows.channels import SECTION as CHANNEL_SECTION
from mcp_spar.report.model import (
    AUTOMATIC,
    BY_HAND,
    Column,
    Report,
    Row,
    Table,
    TableEntry,
    client_order,
    grouped,
)

_SENTENCE = '"no" means that it was tried and failed, and "unknown" that it was not tried.'


def measured(report: Report) -> dict[str, Capabilities]:
    """What each client's cells of the `probe` group show, over all transports."""
    probed = (c.record for c in report.cells if "probe" in c.record.groups and c.record.trace)
    return {
        client: capabilities_in(
            *(record.trace for record in own),
            names=[f"{record.scenario}/{record.transport}" for record in own],
        )
        for client, own in grouped(
            sorted(probed, key=client_order), lambda r: r.client_label
        ).items()
    }


def column_of(result: HandResult) -> Column:
    return Column(result.client, BY_HAND, f"{result.tester}, {result.date}")


def feature_table(
    automatic: dict[str, Capabilities], by_hand: Sequence[HandResult]
) -> Table | None:
    results: list[tuple[Column, Capabilities]] = [
        *((Column(client, AUTOMATIC), found) for client, found in automatic.items()),
        *((column_of(result), result) for result in by_hand),
    ]
    if not results:
        return None
    rows = []
    for name, feature in FEATURES.items():
        found = [result.features.get(name) for _, result in results]
        entries = [
            TableEntry(row.result, row.evidence) if row else TableEntry("unknown") for row in found
        ]
        if feature.section != CHANNEL_SECTION:  # Those rows go into the channel table.
            rows.append(Row(name, feature.title, entries, feature.section))
    columns = [column for column, _ in results]
    return Table("What each client supports", "Feature", columns, rows, _SENTENCE)
