"""The report as one HTML file that needs nothing else.

Every value passes through Jinja's autoescape, and the page's policy lets no script run but its own.
Each cell's share is bounded, so the file grows with the number of cells and not with payloads.
"""

import base64
import functools
import gzip
import hashlib
import re
import shlex
import time
from collections.abc import Callable, Iterable
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup

from mcp_spar.base.text import count_of, excerpt, printable
from mcp_spar.base.version import VERSION
from mcp_spar.judge.impact import IMPACTS
from mcp_spar.judge.judged import Judged
from mcp_spar.records.run_folder import record_path
from mcp_spar.report import differences, model, timeline
from mcp_spar.report.channels import channel_label
from mcp_spar.report.contents import Contents
from mcp_spar.report.findings import HABIT, graded, not_applicable
from mcp_spar.report.sides import TEXT_LENGTH, sides_of

_PACKAGE = "mcp_spar.report"
_LATEST_TIME = 2**33
# Past this many characters of evidence, the page holds it compressed.
_MOST_PLAIN_EVIDENCE = 6_000_000


def render(contents: Contents) -> str:
    report, environment = contents.report, page_environment()
    script = asset("report.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    comparison = contents.comparison
    changes = {anchor(change.after): change for change in comparison.changes} if comparison else {}
    template: Any = environment.get_template("cell.html").module

    def evidence(cell: Judged) -> Markup:
        earlier = comparison.earlier.get(model.place_of(cell.record)) if comparison else None
        notes = report.client_notes
        return Markup(template.evidence(cell, earlier, changes.get(anchor(cell)), notes))

    plain, packed = _plain_or_packed(report, evidence)
    return environment.get_template("report.html").render(
        contents=contents,
        changes=changes,
        plain=plain,
        packed=packed,
        findings=graded(contents.findings),
        not_applicable=not_applicable(report),
        descriptions={c.record.scenario_label: c.scenario.description for c in report.cells},
        date=_date(report.cells),
        version=VERSION,
        style=Markup(asset("report.css")),
        script=Markup(script),
        script_digest=digest,
    )


def anchor(cell: Judged) -> str:
    """The cell's fragment in the page's address. It is the same in every report."""
    return record_path(cell.record).removeprefix("records/").removesuffix(".json")


def _plain_or_packed(
    report: model.Report, evidence: Callable[[Judged], Markup]
) -> tuple[dict[str, Markup], dict[str, str]]:
    """The markup by anchor or, in a large report, as base64 of gzip by a list of anchors.

    The cells of one scenario are much alike, so they are compressed together.
    """
    plain: dict[str, Markup] = {}
    packed: dict[str, str] = {}
    size = 0
    for cells in model.grouped(report.cells, lambda cell: cell.record.scenario_label).values():
        own = {anchor(cell): evidence(cell) for cell in cells}
        size += sum(map(len, own.values()))
        plain = plain | own if size <= _MOST_PLAIN_EVIDENCE else {}
        data = gzip.compress("".join(own.values()).encode(), compresslevel=6, mtime=0)
        packed[" ".join(own)] = base64.b64encode(data).decode()
    return plain, {} if plain else packed


@functools.cache
def page_environment(*packages: str) -> jinja2.Environment:
    """For every page. It finds our templates, and those of these packages."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*map(jinja2.PackageLoader, (_PACKAGE, *packages))]),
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
        word=model.word_of,
        record_path=record_path,
        difference_title=differences.title_of_difference,
        difference_sides=differences.sides_of_difference,
        compared_parts=differences.compared_parts,
    )
    environment.tests["web_link"] = lambda link: bool(re.match(r"https?://", link or ""))
    environment.globals.update(
        sides_of=sides_of,
        timeline=timeline.timeline,
        front_timeline=timeline.front_timeline,
        neighbour_timeline=timeline.neighbour_timeline,
        channel_label=channel_label,
        meanings=model.MEANINGS,
        passes=model.PASSES,
        impacts=IMPACTS,
        habit=HABIT,
    )
    return environment


def asset(name: str, package: str = _PACKAGE) -> str:
    return resources.files(package).joinpath("templates", name).read_text(encoding="utf-8")


def _date(cells: Iterable[Judged]) -> str:
    times = [cell.record.started for cell in cells if 0 < cell.record.started < _LATEST_TIME]
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(min(times))) if times else ""
