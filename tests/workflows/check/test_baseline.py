"""A baseline lets known findings through, and stops a release that got worse."""

import json

import pytest

from mcp_spar.base.errors import InputError
from mcp_spar.workflows.check.baseline import Gate
from mcp_spar.workflows.check.flow import FlowStep
from mcp_spar.workflows.check.formats import render
from tests.workflows.check.stand_in import StandIn, checked, found, tool

RELEASE = [tool("search"), tool("tag", tags={"type": "array"})]


@pytest.fixture
def path(tmp_path):
    report = Gate(tmp_path / "baseline.json", True, 10, "error").apply(checked(RELEASE))
    assert report.exit_status == 0
    return tmp_path / "baseline.json"


def gated(path, tools, percent=10):
    return Gate(path, False, percent, "error").apply(checked(tools))


def failing(report):
    return [finding.message for finding in report.findings if report.fails(finding)]


def test_only_a_finding_that_is_not_listed_fails(path):
    assert gated(path, RELEASE).exit_status == 0
    [_, message] = failing(gated(path, [*RELEASE, tool("mark", marks={"type": "array"})]))
    assert message.startswith("mark can fail every request")


def test_what_is_accepted_is_shown_once(path):
    written = render(Gate(path, True, 10, "error").apply(checked(RELEASE)), "terminal")
    assert "tag can fail every request" in written
    assert "No new errors or warnings" in written
    assert "tag can fail" not in render(gated(path, RELEASE), "terminal")


def test_a_release_that_drops_a_tool_fails(path):
    assert failing(gated(path, RELEASE[1:])) == ["search breaks its callers: The tool is gone."]


def test_growth_past_the_threshold_fails_and_names_the_tool(path):
    grown = [tool("search", "Finds a note by its words. " * 30), RELEASE[1]]
    report = gated(path, grown)
    assert (report.exit_status, found(report)[-1][1]) == (1, "context-grew")
    assert "the limit is 10%): search +" in failing(report)[0]
    assert gated(path, grown, percent=1000).exit_status == 0


def test_a_fixed_finding_is_pointed_out_and_does_not_fail(path):
    report = gated(path, [tool("search"), tool("tag", tags={"type": "array", "items": {}})])
    assert report.exit_status == 0
    assert report.notes[0].startswith("2 accepted findings did not come up")


def test_a_call_that_was_not_made_is_not_taken_for_fixed(path):
    steps = [FlowStep(call="search", expect="fails")]
    Gate(path, True, 10, "error").apply(checked(RELEASE, steps=steps))
    assert gated(path, RELEASE).notes == []


def test_a_skipped_host_keeps_its_entries(path):
    before = json.loads(path.read_text())
    report = checked([tool("search"), tool("tag")], StandIn(problem="No Node."), StandIn("other"))
    assert Gate(path, True, 10, "error").apply(report).exit_status == 3
    after = json.loads(path.read_text())
    assert (after["findings"], after["hosts"]["plain"]) == (
        [entry for entry in before["findings"] if entry["client"]],
        before["hosts"]["plain"],
    )


@pytest.mark.parametrize("content", ["{", '{"format": 1, "findings": []}', '{"format": 2}'])
def test_another_file_is_never_overwritten(content, tmp_path):
    (path := tmp_path / "other.json").write_text(content)
    with pytest.raises(InputError, match=r"other\.json"):
        Gate(path, True, 10, "error")


def failing_with(message):
    return {"content": [{"type": "text", "text": message}], "isError": True}


@pytest.mark.parametrize(
    ("result", "contains", "status"),
    [
        ("quota reached after 31 s", "Eggs", 0),
        ("database is corrupt", "Eggs", 1),
        ("quota reached after 12 s", "Milk", 1),
    ],
)
def test_an_entry_accepts_one_fault_and_not_a_step(path, result, contains, status):
    def report(message, text):
        tools = [tool("search", result=failing_with(message)), RELEASE[1]]
        return checked(tools, steps=[FlowStep(call="search", contains=text)])

    Gate(path, True, 10, "error").apply(report("quota reached after 12 s", "Eggs"))
    assert Gate(path, False, 10, "error").apply(report(result, contains)).exit_status == status


@pytest.mark.parametrize(
    "partial",
    [
        lambda: checked(RELEASE),
        lambda: checked([]),
        lambda: checked(RELEASE, StandIn(), StandIn("new", problem="No Node.")),
    ],
)
def test_a_partial_check_drops_nothing_from_the_baseline(path, partial):
    steps = [FlowStep(call="search", expect="fails")]
    Gate(path, True, 10, "error").apply(checked(RELEASE, steps=steps))
    before = path.read_text()
    Gate(path, True, 10, "error").apply(partial())
    assert path.read_text() == before


@pytest.mark.parametrize("word", ["content", "text", "type"])
def test_the_protocols_envelope_contains_nothing(word):
    wrapping = StandIn(text=lambda text: json.dumps({"content": [{"type": "text", "text": text}]}))
    assert checked(
        RELEASE[:1], wrapping, steps=[FlowStep(call="search", contains=word)]
    ).exit_status


def test_an_accepted_break_of_an_output_schema_hides_no_second_one(tmp_path):
    def release(**content):
        made = tool("sum", result={"content": [], "structuredContent": content})
        made["outputSchema"] = {"type": "object", "additionalProperties": {"type": "integer"}}
        return checked([made], steps=[FlowStep(call="sum")])

    Gate(path := tmp_path / "baseline.json", True).apply(release(total="many"))
    assert Gate(path).apply(release(total="many")).exit_status == 0
    assert Gate(path).apply(release(total="many", count="few")).exit_status == 1


def test_an_accepted_error_with_a_look_alike_of_a_secret_hides_no_other(tmp_path):
    def release(words):
        result = {"content": [{"type": "text", "text": words}], "isError": True}
        return checked([tool("get", result=result)], steps=[FlowStep(call="get")])

    Gate(path := tmp_path / "baseline.json", True).apply(release("Bad token=expired"))
    assert Gate(path).apply(release("Bad token=expired")).exit_status == 0
    assert Gate(path).apply(release("Bad token=corrupted")).exit_status == 1
