"""The manual's links lead somewhere, and the commands that it shows have those flags."""

import re
import shutil
import subprocess
import sys

import pytest

from mcp_spar.clients.registry import client_names
from tests.support.command import ROOT
from tests.support.guides import shows
from tests.test_commands import surface

PAGES = [
    ROOT / "README.md",
    *sorted([*(ROOT / "docs").rglob("*.md"), *ROOT.glob("examples/labs/*.md")]),
]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"(?<!\\)\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@each_page
def test_flags(page):
    flags = {name: {words.split()[0] for words in taken} for name, taken in surface().items()}
    flags["config"] |= flags["serve"]
    for name, rest in re.findall(
        r"mcp-spar ([a-z-]+) ([^`#|\n]*)", page.read_text(encoding="utf-8")
    ):
        used = set(re.findall(r"(?<= )--[a-z-]+", " " + re.split(r"(?:^| )-- |&&|\"", rest)[0]))
        assert name not in flags or used <= {*flags[name], "--help"}, f"mcp-spar {name} {rest}"


def test_the_readme_or_the_index_leads_to_every_page():
    linked = {
        (index.parent / file).resolve()
        for index in (PAGES[0], ROOT / "docs/reference/README.md")
        for file in re.findall(r"\]\(([^)#]+\.md)", index.read_text(encoding="utf-8"))
    }
    assert [page for page in PAGES[1:] if page.resolve() not in linked] == []


def test_output_that_differs_from_the_guide_is_noticed():
    shown = "ready in 0.9 s\n...\n2 cells: 2 pass."
    assert shows("ready in\n  12 s\nmore\n2 cells: 2 pass.\n", shown)
    assert not shows("ready in 12 s\nmore\n2 cells: 1 fail, 1 pass.\n", shown)
    assert not shows("Warning\nready in 12 s\n2 cells: 2 pass.\n", shown)


def test_the_matrix_is_short_and_is_what_its_data_gives(tmp_path):
    shutil.copytree(ROOT / "docs/reference/matrix", tmp_path / "reference/matrix")
    subprocess.run([sys.executable, ROOT / "scripts/matrix", "--docs", tmp_path], check=True)
    page = (ROOT / "docs/reference/matrix.md").read_text(encoding="utf-8")
    assert page == (tmp_path / "reference/matrix.md").read_text(encoding="utf-8")
    assert len(page.split()) < 7000
    assert set(re.findall(r"(?m)^#### (.+)", page)) == set(client_names())
