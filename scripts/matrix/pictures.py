"""The manual's pictures of a report."""

import shutil
import tempfile
from pathlib import Path

import click

from mcp_spar.judge.judged import Judged
from mcp_spar.report import html
from mcp_spar.report.contents import Contents
from mcp_spar.report.model import Report

_CLIENTS = ("python-sdk", "ts-sdk", "claude-code", "codex", "goose", "openai-agents")
_ROWS_IN_PICTURE = 12
_WIDTH = 1360


def take_pictures(report: Report, folder: Path) -> None:
    core = [cell for cell in report.cells if "core" in cell.record.groups]
    shown = [cell for cell in core if cell.record.client in _CLIENTS]
    _photograph(Contents(Report(shown or report.cells)), folder)


def _photograph(contents: Contents, folder: Path) -> None:
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        raise click.ClickException("Chromium is not on PATH. Install it, or add --no-pictures.")
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        path = Path(scratch, "report.html")
        path.write_text(html.render(contents), encoding="utf-8")
        browser = playwright.chromium.launch(executable_path=chromium)
        tab = browser.new_page(viewport={"width": _WIDTH, "height": 2400}, color_scheme="light")
        tab.goto(path.as_uri(), timeout=300_000)
        rows = tab.locator("#matrix tr[data-group]")
        last = rows.nth(min(_ROWS_IN_PICTURE, rows.count()) - 1).bounding_box()
        clip = {"x": 0, "y": 0, "width": _WIDTH, "height": last["y"] + last["height"]}
        tab.screenshot(path=folder / "report.png", clip=clip)
        tab.set_viewport_size({"width": _WIDTH, "height": 860})
        cell = max(contents.report.cells, key=_appeal)
        tab.goto(f"{path.as_uri()}#{html.anchor(cell)}")
        tab.locator("dialog[open]").screenshot(path=folder / "cell.png")
        browser.close()


def _appeal(cell: Judged) -> tuple[bool, ...]:
    """The clearest example is a host that passes on a refusal."""
    record = cell.record
    is_host = record.kind == "host"
    return bool(record.steps), is_host, record.scenario == "http403", cell.verdict == "pass"
