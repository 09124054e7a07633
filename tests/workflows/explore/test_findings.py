"""`explore` spares a good client, and finds each rare flaw once.

`tests/interop/test_explore.py` has all the flaws, and the good client in 10,000 cases.
"""

import json

import pytest

from mcp_spar.clients.base import ClientUnusable
from mcp_spar.generate.features import FEATURES
from tests.reference_client import rare_flaws as flaws
from tests.reference_client.client import ReferenceClient
from tests.support.exploring import assert_found_once, explored


def test_the_good_client_meets_every_feature_and_gets_no_finding(tmp_path):
    (client,) = explored(tmp_path, ReferenceClient).exploration.clients
    assert (client.findings, client.unconfirmed, client.untried) == ([], [], {})
    assert sum(area.tried for area in client.coverage.values()) == len(FEATURES)
    assert client.conversations <= 20
    assert not (tmp_path / "cases").exists()
    assert json.loads((tmp_path / "results.json").read_text())["cells"] == []


@pytest.mark.parametrize(
    "flaw",
    [flaws.ParsesTexts, flaws.BreaksOnAstralCharacters, flaws.StopsListingAtAnExclusiveBound],
)
def test_a_flaw_is_one_finding_and_casts_no_doubt_on_other_cases(flaw, tmp_path):
    assert assert_found_once(flaw, tmp_path).unconfirmed == []


class ThreeFlaws(
    flaws.LosesTheListOnATypeList, flaws.PassesArgumentsAsKeywords, flaws.UnescapesHtml
):
    pass


def test_a_lost_list_and_a_crash_hide_no_other_bug(tmp_path):
    flawed, good = explored(tmp_path, ThreeFlaws, ReferenceClient).exploration.clients
    by_cause = {finding.cause: finding for finding in flawed.findings}
    assert len(flawed.findings) == 3
    assert "null-argument" in by_cause["server-lost"].catalogue
    assert by_cause["no-crash"].catalogue == ["parameter-named-self"]
    assert [finding.right_in for finding in flawed.findings] == [["ReferenceClient"]] * 3
    assert good.findings == []
    case = json.loads((tmp_path / "cases" / f"{by_cause['no-crash'].name}.json").read_text())
    assert [tool["inputSchema"]["properties"] for tool in case["tools"]] == [
        {"self": {"type": "string"}}
    ]
    assert [step.get("arguments") for step in case["steps"]] == [None, {"self": "sample"}]


class FailsOnlyInCombination(ReferenceClient):
    """It needs a required parameter, an array and an output schema in one tool."""

    def usable(self, tools):
        def is_too_much(tool):
            schema = tool["inputSchema"]
            return "outputSchema" in tool and "required" in schema and "items" in json.dumps(schema)

        return [tool for tool in super().usable(tools) if not is_too_much(tool)]


def test_a_combination_is_shrunk_to_the_parts_that_matter(tmp_path):
    (client,) = explored(tmp_path, FailsOnlyInCombination, cases=330).exploration.clients
    (finding,) = client.findings
    assert finding.name.startswith("combined-")
    (tool,) = json.loads((tmp_path / "cases" / f"{finding.name}.json").read_text())["tools"]
    assert len(tool["inputSchema"]["properties"]) == 1
    assert len(json.dumps(tool)) < 300


class TakesFiveCalls(flaws.WrapsAt32Bits):
    """Our driver gives up on it, as on an agent that has reached its own limit on steps."""

    calls = 0

    async def call(self, name, arguments):
        self.calls += 1
        if self.calls > 5:
            raise ClientUnusable("It reached its limit on steps.")
        return await super().call(name, arguments)


def test_a_limit_on_steps_hides_no_case(tmp_path):
    (client,) = explored(tmp_path, TakesFiveCalls).exploration.clients
    assert client.untried == {}
    assert [finding.seen_in[0] for finding in client.findings] == ["argument-numbers"]


class TiresAfterTwentyCalls(ReferenceClient):
    calls = 0

    async def call(self, name, arguments):
        self.calls += 1
        return await super().call(name, {} if self.calls == 20 else arguments)


def test_what_does_not_show_again_alone_is_no_finding(tmp_path):
    (client,) = explored(tmp_path, TiresAfterTwentyCalls, cases=60).exploration.clients
    assert client.findings == []
    assert client.unconfirmed
