"""The manual's links lead somewhere, and the commands that it shows have those flags."""

import os
import re
import shlex
import sys

import pytest

from tests.support.command import ROOT, spar_command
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


def self_contained_commands():
    """Those of the guides that end by themselves, and need no host and no other server."""
    guides = "".join(page.read_text(encoding="utf-8") for page in sorted(ROOT.glob("docs/*.md")))
    lines = re.findall(r"^(?:\$ )?mcp-spar (.*)$", guides, re.MULTILINE)
    own = r"(call|doctor) .*-- mcp-spar serve|config |scenarios "
    return [shlex.split(line, comments=True) for line in lines if re.match(own, line)]


@pytest.mark.parametrize("words", self_contained_commands(), ids=" ".join)
def test_a_command_of_the_guides_runs(words, tmp_path):
    guide = (ROOT / "docs/scenarios.md").read_text(encoding="utf-8")
    for name, language in (("mine.toml", "toml"), ("notes.py", "python")):
        (tmp_path / name).write_text(re.search(rf"(?s)```{language}\n(.*?)```", guide)[1])
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    done = spar_command(*words, cwd=tmp_path, env={"PATH": path})
    assert (done.returncode, bool(done.stdout)) == (0, True), done.stderr
