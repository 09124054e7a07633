"""The report as one HTML file that needs nothing else.

Every value passes through Jinja's autoescape, and the page's policy lets no script run but its own.
Each cell's share is bounded, so the file grows with the number of cells and not with payloads.
"""

import base64
import hashlib
import re
import shlex
import time
from collections.abc import Iterable
from importlib import resources

import jinja2
from markupsafe import Markup

from mcp_spar.base.text import count_of, excerpt
from mcp_spar.base.version import VERSION
from mcp_spar.judge.verdicts import Judged
from mcp_spar.records.run_folder import record_path
from mcp_spar.report import model, timeline
from mcp_spar.report.contents import Contents
from mcp_spar.report.findings import findings_by_client, not_applicable
from mcp_spar.report.sides import TEXT_LENGTH, sides_of

_PACKAGE = "mcp_spar.report"
_SIGNS = {
    "pass": "✓",
    "info": "i",
    "warn": "▲",
    "fail": "✕",
    "inconclusive": "?",
    "n/a": "·",
    "yes": "✓",
    "partial": "◐",
    "no": "✕",
    "unknown": "·",
    "worse": "↓",
    "better": "↑",
    "changed": "≠",
    "reworded": "≈",
}
_LEGALITY = {
    "legal": "What the server does here is legal.",
    "breaks-should": "The server breaks a SHOULD here.",
    "violation": "The server breaks the protocol here.",
    "fault": "This is a fault of the network or the process, not a choice of the server.",
    "unspecified": "The specification does not say whether a server may do this.",
}
_LATEST_TIME = 2**33
_SHORTEST_SHARED = 120


def render(contents: Contents) -> str:
    report, comparison = contents.report, contents.comparison
    script = _asset("report.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(_PACKAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        excerpt=excerpt,
        count_of=count_of,
        anchor=anchor,
        shown=lambda value: timeline.shown(value, TEXT_LENGTH),
        shell=shlex.join,
        step_title=model.step_title,
        record_path=record_path,
    )
    environment.tests["web_link"] = lambda link: bool(re.match(r"https?://", link or ""))
    environment.globals.update(
        signs=_SIGNS,
        legality=_LEGALITY,
        sides_of=sides_of,
        timeline=timeline.timeline,
        share=_SharedTexts().place_of,
    )
    page = environment.get_template("report.html").render(
        contents=contents,
        report=report,
        comparison=comparison,
        changes={anchor(c.after): c for c in comparison.changes} if comparison else {},
        findings=findings_by_client(report),
        not_applicable=not_applicable(report),
        meanings=model.MEANINGS,
        descriptions={c.record.scenario_label: c.scenario.description for c in report.cells},
        date=_date(report.cells),
        version=VERSION,
        style=Markup(_asset("report.css")),
        script=Markup(script),
        script_digest=digest,
    )
    return page + "\n"


def anchor(cell: Judged) -> str:
    """The cell's fragment in the page's address. It is the same in every report."""
    return record_path(cell.record).removeprefix("records/").removesuffix(".json")


class _SharedTexts:
    """Numbers the texts that recur in many cells, such as a tool list, to write each once."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def place_of(self, text: str) -> tuple[int, bool]:
        """The text's number, or 0 if it is too short to share, and whether it is new."""
        if len(text) < _SHORTEST_SHARED:
            return 0, True
        is_new = text not in self._numbers
        return self._numbers.setdefault(text, len(self._numbers) + 1), is_new


def _printable(value: object) -> object:
    return model.printable(value) if type(value) is str else value


def _asset(name: str) -> str:
    return resources.files(_PACKAGE).joinpath("templates", name).read_text(encoding="utf-8")


def _date(cells: Iterable[Judged]) -> str:
    times = [cell.record.started for cell in cells if 0 < cell.record.started < _LATEST_TIME]
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(min(times))) if times else ""
