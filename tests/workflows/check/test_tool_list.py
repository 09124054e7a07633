"""What a check finds in the tool list."""

import sys
from unittest import mock

import pytest

from mcp_spar.judge.causes import Cause, table
from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.registry import checks_by_name
from mcp_spar.judge.finding import Finding
from mcp_spar.workflows.check.culprits import MOST_TRIALS, Culprits, find_culprits
from mcp_spar.workflows.check.formats import FORMATS, render
from tests.support import saved_runs
from tests.support.command import spar_in_process
from tests.workflows.check.stand_in import StandIn, checked, found, tool


def each(change):
    return lambda tools: [t | change(t) for t in tools]


def test_a_clean_server_gets_a_short_answer_that_claims_no_calls():
    report = checked([tool("a"), tool("b")], StandIn("one"), StandIn("two"))
    lines = render(report, "terminal").splitlines()
    assert (report.findings, report.exit_status, len(lines)) == ([], 0, 7)
    assert "No errors or warnings in 2 hosts. No tool of the server was called" in lines[-1]


def test_a_host_that_cannot_run_is_named_and_is_not_clean():
    report = checked([tool("a")], StandIn("fine"), StandIn("broken", problem="Node is missing."))
    text = render(report, "terminal")
    assert report.exit_status == 3
    assert "broken was not checked. Node is missing." in text
    assert "in the 1 host that ran. Not checked: broken." in text


def test_one_cause_in_two_hosts_is_one_finding_on_screen():
    hosts = [StandIn(name, tools=lambda tools: tools[:1]) for name in ("one", "two")]
    report = checked([tool("a_b"), tool("a.b")], *hosts)
    assert [finding.place.client for finding in report.findings] == [None, None, "one", "two"]
    assert "a.b is lost in one and two: its name collides with a_b." in render(report, "terminal")


def test_a_cut_description_comes_with_the_part_that_is_lost():
    host = StandIn(tools=each(lambda t: {"description": t["description"][:30]}))
    [finding] = checked([tool("a", "Removes the folder and its files. Ask first.")], host).findings
    assert (finding.kind, finding.lost_text) == ("description-cut", "es. Ask first.")


def test_schema_changes_are_by_parameter_and_routine_ones_stay_off_the_screen():
    pair = {"type": "array", "prefixItems": [{"type": "integer"}] * 2, "items": {}}
    shown = {"point": {"type": "array", "items": {"type": "string"}}, "size": {"type": "integer"}}
    schema = {"type": "object", "properties": shown, "additionalProperties": False}
    host = StandIn(tools=each(lambda t: {"inputSchema": schema}))
    report = checked([tool("a", point=pair, size={"type": "integer", "minimum": 1})], host)
    assert [message for _, _, message in found(report)] == [
        'a gains {"additionalProperties":false} in plain.',
        "a.point is [integer, integer], and the model gets string[] in plain.",
        "a.size loses minimum 1 in plain.",
    ]
    assert "additionalProperties" not in render(report, "terminal")
    assert "additionalProperties" in render(report, "terminal", verbose=True)


def with_parameter(schema):
    shown = {"type": "object", "properties": {"size": schema}}
    return StandIn(tools=each(lambda t: {"inputSchema": shown}))


@pytest.mark.parametrize(
    ("own", "hosts", "expected"),
    [
        ("At most 1800.", "", ["a.size loses maximum 80 in plain."]),
        ("At most 80.", "", []),
        ("How many.", " {maximum: 80}", []),
    ],
)
def test_a_keyword_is_not_lost_if_the_description_has_its_value(own, hosts, expected):
    size = {"type": "integer", "description": own}
    host = with_parameter(size | {"description": own + hosts})
    report = checked([tool("a", size=size | {"maximum": 80})], host)
    assert [f.message for f in report.findings if not f.row.routine] == expected


def test_the_description_of_a_type_is_missed_though_the_parameter_keeps_its_own():
    size = {"anyOf": [{"type": "integer", "description": "In bytes."}], "description": "The size."}
    hosts = [with_parameter({"type": "integer", "description": "The size."}), StandIn("faithful")]
    [finding] = checked([tool("a", size=size)], *hosts).findings
    assert (finding.place.client, finding.place.path, finding.lost_text) == (
        "plain",
        "/size",
        "In bytes.",
    )


def test_a_server_with_no_tools_is_not_clean():
    report = checked([])
    assert (report.exit_status, [f.cause for f in report.findings]) == (1, ["no-tools"])
    assert "The server lists no tools." in render(report, "terminal")


def test_a_request_that_the_api_refuses_is_an_error():
    [_, (severity, kind, message)] = found(checked([tool("a", tags={"type": "array"})]))
    assert (severity, kind) == ("error", "api-refuses")
    assert "no `items` at /properties/tags" in message


def test_the_tool_that_makes_the_host_drop_the_server_is_named():
    host = StandIn(tools=lambda tools: [] if any("Odd" in str(t) for t in tools) else tools)
    report = checked([tool("a"), tool("b"), tool("c", "Odd."), tool("d")], host)
    assert [(f.kind, f.place.tool) for f in report.findings] == [("server-lost", "c")]


def test_no_tool_is_blamed_by_a_host_that_takes_none():
    report = checked([tool("a"), tool("b")], StandIn(tools=lambda tools: []))
    assert [(f.kind, f.place.tool) for f in report.findings] == [("server-lost", None)]


@pytest.mark.parametrize(
    ("refuses", "suspects", "expected", "most_trials"),
    [
        (lambda part: "77" in part, ["77"], Culprits(["77"], True), 2),
        (lambda part: "77" in part, [], Culprits(["77"], True), 18),
        (lambda part: {"3", "150"} & {*part}, ["9"], Culprits(["3", "150"], True), 33),
        (lambda part: {"3", "150"} <= {*part}, [], Culprits(), 3),
        (lambda part: True, [], Culprits(), MOST_TRIALS),
    ],
    ids=["a suspect", "any one", "two", "only together", "always"],
)
async def test_the_search_for_culprits(refuses, suspects, expected, most_trials):
    async def loads(part):
        trials.append(part)
        return not refuses(part)

    trials, tools = [], [str(number) for number in range(200)]
    culprits = await find_culprits(tools, [tools[int(name)] for name in suspects], loads)
    assert (sorted(culprits.tools), culprits.are_all) == (sorted(expected.tools), expected.are_all)
    assert len(trials) <= most_trials


@pytest.mark.parametrize(
    ("command", "fix"),
    [
        ([sys.executable, "-Sc", "import no_such_package"], "A Python module is missing"),
        (["no-such-program"], "Install"),
    ],
)
def test_a_server_that_does_not_start_gets_the_doctors_diagnosis(command, fix):
    done = spar_in_process("check", "--", *command)
    assert done.returncode == 1
    assert f"Fix: {fix}" in done.stdout
    assert done.stdout.endswith("No host was checked.\n")


@pytest.mark.parametrize("kind", ["server-lost", "tool-lost"])
def test_a_loss_is_traced_to_its_keyword_in_either_schema(kind):
    def picky(tools):
        kept = [t for t in tools if "minLength" not in str(t.get("outputSchema"))]
        return kept if kind == "tool-lost" or kept == tools else []

    odd = tool("odd", q={"type": "string", "minLength": 1})
    parts = {"id": {"type": "string"}, "ref": {"type": "string", "title": "R", "minLength": 2}}
    odd["outputSchema"] = {"type": "object", "properties": parts}
    [finding] = checked([tool("fine"), odd], StandIn(tools=picky)).findings
    assert (finding.kind, finding.place.path) == (kind, "/ref")
    assert "`minLength` 2 on ref in its outputSchema" in finding.message


def test_a_loss_that_no_trial_repeats_is_not_guessed_at():
    host = StandIn(tools=lambda tools: [t for t in tools if t["name"] != "b" or len(tools) == 2])
    [finding] = checked([tool("a"), tool("b"), tool("c")], host).findings
    assert "the cause is not known" in finding.message


def without(keyword):
    def change(tools):
        for made in tools:
            made["inputSchema"]["properties"]["due"].pop(keyword, None)
        return tools

    return StandIn(tools=change)


@pytest.mark.parametrize(
    ("own", "of_the_tool", "severities"),
    [
        ("Due date.", "Adds.", ["warning"]),
        ("As YYYY-MM-DD.", "Adds.", []),
        ("When.", "Adds a task. Give due as ISO 8601.", []),
    ],
)
def test_a_date_needs_its_layout_and_not_the_word(own, of_the_tool, severities):
    made = tool("add", of_the_tool, due={"type": "string", "format": "date", "description": own})
    assert [f.severity for f in checked([made], without("format")).findings] == severities


@pytest.mark.parametrize(("words", "count"), [("Adds.", 1), ("Adds. The last day to pay.", 0)])
def test_text_that_is_in_the_tools_description_too_is_seen(words, count):
    made = tool("add", words, due={"type": "string", "description": "The last day to pay."})
    assert len(checked([made], without("description")).findings) == count


def test_a_new_cause_takes_one_row_and_one_check_and_appears_in_both_commands(tmp_path):
    def judge(step):
        return Finding.of("shouts", count=3)

    row = Cause(
        verdict="warn",
        reason="It shouts {count} times.",
        kind="schema-changed",
        severity="warning",
        fix="Whisper.",
    )
    with (
        mock.patch.dict(table(), shouts=row),
        mock.patch.dict(checks_by_name(), shouts=Check(judge, scope="cell")),
        mock.patch("mcp_spar.judge.verdicts.find_check", checks_by_name().__getitem__),
    ):
        found_by_check = checked([tool("a")])
        for name in FORMATS:
            assert "shouts 3 times" in render(found_by_check, name)
        folder = saved_runs.save(tmp_path, found_by_check.records)
        for name in FORMATS:
            assert "shouts 3 times" in saved_runs.report(folder, "--format", name).stdout
