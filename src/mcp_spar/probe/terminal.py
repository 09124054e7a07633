"""A capability report, or one row of it, as lines for a terminal."""

import shutil
import textwrap
from itertools import groupby

import click

from mcp_spar.probe.features import FEATURES
from mcp_spar.probe.model import Capabilities, FeatureRow

_COLOURS = {"yes": "green", "partial": "yellow", "no": "red"}
_ID_WIDTH = max(map(len, FEATURES))


def row_line(id: str, row: FeatureRow) -> str:
    indent = " " * (_ID_WIDTH + 12)
    width = max(shutil.get_terminal_size((200, 0)).columns - len(indent) - 1, 30)
    evidence = f"\n{indent}".join(textwrap.wrap(row.evidence, width, break_on_hyphens=False))
    result = click.style(f"{row.result:<8}", _COLOURS.get(row.result), dim=row.result == "unknown")
    return f"  {result}{id:<{_ID_WIDTH}}  {evidence}"


def report_text(found: Capabilities) -> str:
    facts = {
        "Client": found.clients,
        "Era": found.eras,
        "Revision": found.revisions,
        "Transport": found.transports,
    }
    lines = [f"{name + ':':<11}{', '.join(values) or 'unknown'}" for name, values in facts.items()]
    for section, features in groupby(FEATURES.values(), lambda feature: feature.section):
        lines += ["", click.style(section, bold=True)]
        lines += [row_line(feature.id, found.features[feature.id]) for feature in features]
    return "\n".join([*lines, "", tally(found)])


def tally(found: Capabilities) -> str:
    results: list[str] = [row.result for row in found.features.values()]
    counts = ", ".join(f"{results.count(word)} {word}" for word in _COLOURS)
    return f"{counts} (tried and failed), {results.count('unknown')} unknown (not tried)."
