"""The examples in the guides work as they say, and the reference pages are current."""

import re
import runpy
import tomllib

from mcp_spar.faults.registry import fault_names
from mcp_spar.scenarios.model import ACTIONS, InlineTool, Rule, Scenario, ServerSettings, Step, When
from tests.support.close_up import checked, close_up
from tests.support.command import ROOT

PAGES = ("docs/scenarios.md", "docs/reference/scenario-files.md")
GUIDE = "".join((ROOT / page).read_text(encoding="utf-8") for page in PAGES)
EXAMPLES = [*map(tomllib.loads, re.findall(r"(?s)```toml\n(.*?)```", GUIDE))]
QUOTA, _, WEATHER, _, LOST_WRITE, STEPS = EXAMPLES


def test_the_reference_is_current():
    assert runpy.run_path(str(ROOT / "scripts/reference.py"))["main"](["--check"]) is None


def test_the_guide_names_every_key_fault_and_action():
    kinds = (Scenario, ServerSettings, InlineTool, Rule, When, Step)
    keys = [key for kind in kinds for key in kind.__struct_encode_fields__]
    names = [*keys, *fault_names(), *ACTIONS]
    assert [name for name in names if not re.search(rf"`\[*{name}[`\] ]", GUIDE)] == []


def test_the_example_of_a_quota():
    with close_up(QUOTA) as peer:
        replies = [peer.call("hello_write") for _ in range(3)]
    assert [reply.status for reply in replies] == [200, 429, 200]
    assert re.fullmatch(r"[\da-f-]{36}", replies[1].json["correlationId"])


def test_the_example_of_inline_tools():
    with close_up(WEATHER) as peer:
        assert list(peer.tools(cursor="from-2")) == ["forecast.today"]
        assert peer.call("forecast.today").result["structuredContent"] == {"snow": True}


def test_the_example_of_a_lost_write():
    with close_up(LOST_WRITE) as peer:
        cut = peer.call("ledger_append")
        assert (cut.body, cut.ending) == (b"event: message\ndata:", "closed")
        assert "Entries: 1." in peer.call("ledger_read").text


def test_the_example_of_steps():
    assert checked(STEPS).scenario.steps[0].parallel == 3
