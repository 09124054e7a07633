"""Every format tells the same story, and none lets a server's text act on it."""

import json
from contextlib import closing
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from mcp_spar.base.errors import InputError
from mcp_spar.workflows.check.formats import FORMATS, open_folder, render, save
from mcp_spar.workflows.repro.workflow import find_target
from tests.workflows.check.stand_in import StandIn, checked, tool

ODD = "<img src=x>\x1b[2J"


@pytest.fixture(scope="module")
def report():
    def flawed(tools):
        return [tools[0] | {"description": tools[0].get("description", "")[:26]}]

    tools = [tool("keep", f"Keeps a note for a while. {ODD} Never twice."), tool(ODD)]
    return checked(tools, StandIn("flawed", tools=flawed), StandIn("absent", problem="No Node."))


@pytest.mark.parametrize("name", FORMATS)
def test_the_finding_its_fix_and_the_skipped_host_are_there(report, name):
    text = render(report, name)
    for words in ("is lost in flawed", "Shorten it to that size", "absent", "No Node"):
        assert words in text
    assert "\x1b[2J" not in text


def test_repro_opens_the_folder_and_it_holds_only_the_latest_check(tmp_path):
    for name in ("earlier", "later"):
        host = StandIn(name, tools=lambda tools: tools[:1])
        with closing(open_folder(tmp_path, 1)) as folder:
            save(checked([tool("keep"), tool("drop")], host), folder)
    assert find_target(tmp_path, "later", None, None, None, "drop").finding.cause == "tool-lost"
    assert len([*tmp_path.glob("records/*")]) == 1
    (tmp_path / "check.json").unlink()
    with pytest.raises(InputError, match="holds a saved run"):
        open_folder(tmp_path, 1)


def test_a_tool_is_not_the_largest_because_only_a_wordy_host_offers_it():
    def wordy(tools):
        return [t | {"description": t["description"] + " Be brief." * 200} for t in tools]

    tools = [tool("lost"), tool("essay", "Says much. " * 20), *map(tool, "abc")]
    hosts = StandIn("wordy", tools=wordy), StandIn("loses", tools=lambda tools: tools[1:])
    assert "Largest tools: essay" in render(checked(tools, *hosts), "terminal")


def test_json(report):
    document = json.loads(render(report, "json"))
    [host] = document["hosts"]
    assert (host["client"], host["tools"]) == ("flawed", {"served": 2, "offered": 1})
    assert host["tokens"]["up_front"] == host["tokens"]["loaded"] > 10
    assert [(f["client"], f["tool"], f["kind"], f["severity"]) for f in document["findings"]] == [
        ("flawed", ODD, "tool-lost", "error"),
        (None, ODD, "server-problem", "warning"),
        ("flawed", "keep", "description-cut", "warning"),
    ]


def test_junit_has_a_failure_for_the_error_and_an_error_for_the_skipped_host(report):
    root = ElementTree.fromstring(render(report, "junit"))
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["7", "1", "1"]


def test_markup_from_the_server_stays_text(report):
    assert "<img" not in render(report, "html") + MarkdownIt().render(render(report, "markdown"))


def test_the_page_marks_what_the_model_never_sees(report):
    assert "Never twice.</del>" in render(report, "html")
