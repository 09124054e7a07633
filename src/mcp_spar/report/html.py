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

from mcp_spar.base.text import count_of, excerpt, printable
from mcp_spar.base.version import VERSION
from mcp_spar.judge.verdicts import Judged
from mcp_spar.records.run_folder import record_path
from mcp_spar.report import model, timeline
from mcp_spar.report.contents import Contents
from mcp_spar.report.findings import findings_by_client, not_applicable
from mcp_spar.report.sides import TEXT_LENGTH, sides_of

_PACKAGE = "mcp_spar.report"
_LATEST_TIME = 2**33
_SHORTEST_SHARED = 120


def render(contents: Contents) -> str:
    report, comparison = contents.report, contents.comparison
    numbers: dict[str, int] = {}

    def share(text: str) -> tuple[int, bool]:
        """Numbers a long text, so that it is written once. Also says whether it is new."""
        is_new = text not in numbers
        is_long = len(text) >= _SHORTEST_SHARED
        return numbers.setdefault(text, len(numbers) + 1) if is_long else 0, is_new

    script = _asset("report.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(_PACKAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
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
    environment.globals.update(sides_of=sides_of, timeline=timeline.timeline, share=share)
    return environment.get_template("report.html").render(
        contents=contents,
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


def anchor(cell: Judged) -> str:
    """The cell's fragment in the page's address. It is the same in every report."""
    return record_path(cell.record).removeprefix("records/").removesuffix(".json")


def _asset(name: str) -> str:
    return resources.files(_PACKAGE).joinpath("templates", name).read_text(encoding="utf-8")


def _date(cells: Iterable[Judged]) -> str:
    times = [cell.record.started for cell in cells if 0 < cell.record.started < _LATEST_TIME]
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(min(times))) if times else ""
