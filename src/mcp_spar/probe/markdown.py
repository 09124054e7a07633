"""A hand-driven result as a page to commit."""

import re
from itertools import groupby

from mcp_spar.probe.features import FEATURES
from mcp_spar.probe.model import HandResult

_EXCERPTS = ("server/discover", "initialize", "handle", "input-required-retry")


def as_markdown(result: HandResult) -> str:
    facts = {
        "Tester": result.tester,
        "Date": result.date,
        "Driven": "by hand",
        "The client calls itself": ", ".join(result.clients),
        "Era": ", ".join(result.eras),
        "Revision": ", ".join(result.revisions),
        "Transport": ", ".join(result.transports),
        "mcp-spar": result.mcp_spar,
    }
    lines = [f"# MCP probe: {_plain(result.client)}", ""]
    lines += [f"- {name}: {_plain(value) or 'unknown'}" for name, value in facts.items()]
    lines += ["", "Each row comes from the server's trace. `no` means tried and failed; `unknown`"]
    lines += ["means not tried."]
    for section, features in groupby(FEATURES.values(), lambda feature: feature.section):
        lines += ["", f"## {section}", "", "| ID | Feature | Result | Evidence |", "|---" * 4 + "|"]
        for feature in features:
            row = result.features[feature.id]
            cells = (f"`{feature.id}`", _plain(feature.title), row.result, _plain(row.evidence))
            lines.append(f"| {' | '.join(cells)} |")
    excerpts = dict.fromkeys(
        row.excerpt
        for id, row in result.features.items()
        if row.excerpt and (id in _EXCERPTS or row.result in ("no", "partial"))
    )
    if excerpts:
        lines += ["", "## Excerpts", "", "Outlines of the key messages, without their values.", ""]
        lines += [f"    {excerpt}" for excerpt in excerpts]
    return "\n".join(lines) + "\n"


def _plain(text: str) -> str:
    escaped = re.sub(r"[\\`*\[\]|]|(?<!\w)_|_(?!\w)", r"\\\g<0>", text)
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
