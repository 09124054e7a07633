"""Every tool is called in every host, the real server gets none of it, and effects are graded."""

import asyncio
import json
import sys
import urllib.error
import urllib.request

import pytest

import mcp_spar
from mcp_spar.clients.answer import Answer
from mcp_spar.mcp_client import HttpTarget, StdioTarget, connect
from mcp_spar.scenarios.model import Scenario
from mcp_spar.server.launch import Launch
from mcp_spar.server.proxy.stand_in import StandInScript
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.trace.writer import Trace
from mcp_spar.workflows.check.formats import render
from tests.workflows.check.stand_in import StandIn, checked, checked_at, tool

TEXT, PRICE = {"type": "string"}, {"type": "number", "multipleOf": 0.01}
OPTIONAL = {"type": ["string", "null"]}


def rehearsed(tools, *hosts):
    return checked(tools, *hosts, rehearses=True)


def shown(report):
    found = [f for f in report.findings if not f.row.routine]
    return [(f.severity, f.kind, f.place.tool, f.place.path) for f in found]


def closed(made, *required):
    made["inputSchema"] |= {"additionalProperties": False, "required": [*required]}
    return made


def test_a_faithful_host_gets_no_finding_and_the_server_no_call():
    tools = [tool("pay", price=PRICE, note=OPTIONAL), closed(tool("ping")), tool("tag", a=TEXT)]
    tools[2]["outputSchema"] = {"type": "object", "required": ["id"], "properties": {"id": TEXT}}
    with mcp_spar.serve({"toolsets": [], "tools": tools}) as server:
        report = checked_at(server.url, rehearses=True)
        assert server.calls() == []
    assert report.findings == []
    assert json.loads(render(report, "json"))["hosts"][0]["rehearsed"] == 3


def test_like_tools_cost_one_call_each_and_the_calls_are_repeatable():
    tools = [tool(f"t{number}", q=TEXT) for number in range(4)]
    first, second = rehearsed(tools), rehearsed(tools)
    assert [*first.hosts[0].rehearsed.values()][1:] == [1, 1, 1]
    assert first.records[0].definition["steps"] == second.records[0].definition["steps"]


def test_a_refused_value_is_traced_to_its_parameter_in_each_tool():
    def strict(name, given):
        is_refused = given.get("price") == 19.99
        return Answer(outcome="error", seen="must be multiple of 0.01") if is_refused else given

    tools = [tool(name, note=TEXT, price=PRICE) for name in ("pay", "refund")]
    report = rehearsed(tools, StandIn(arguments=strict))
    assert shown(report) == [
        ("error", "call-blocked", name, "/price") for name in ("pay", "refund")
    ]
    assert "price = 19.99" in report.findings[0].message
    assert "must be multiple of 0.01" in report.findings[0].message


def test_a_tool_that_ends_the_run_is_named_and_hides_no_other():
    def fragile(name, given):
        return Answer(outcome="crash", seen="TypeError") if "self" in given else given

    tools = [tool("bad", self=TEXT, q=TEXT), tool("good", n={"type": "integer"})]
    report = rehearsed(tools, StandIn(arguments=fragile))
    assert [(f.cause, f.place.tool) for f in report.findings] == [("call-ends-run", "bad")]
    assert "self" in report.findings[0].message
    assert "good" in report.hosts[0].rehearsed


def test_a_run_that_ends_for_its_length_alone_blames_no_tool():
    counts = {}

    def tiring(name, given):
        counts[host.starts] = counts.get(host.starts, 0) + 1
        return Answer(outcome="crash", seen="MaxTurns") if counts[host.starts] > 4 else given

    host = StandIn(arguments=tiring)
    report = rehearsed([tool("a", q=TEXT), tool("b", n={"type": "integer"})], host)
    assert (report.findings, [*report.hosts[0].rehearsed], host.starts > 1) == (
        [],
        ["a", "b"],
        True,
    )


def without_nulls(name, given):
    return {key: value for key, value in given.items() if value is not None}


def parsing(name, given):
    return {k: json.loads(v) if v == '{"a": 1}' else v for k, v in given.items()}


@pytest.mark.parametrize(
    ("made", "change", "severity"),
    [
        (tool("t", p=OPTIONAL | {"default": None}), without_nulls, None),
        (tool("t", p=OPTIONAL), without_nulls, "warning"),
        (closed(tool("t", p=OPTIONAL | {"default": None}), "p"), without_nulls, "error"),
        (tool("t", p={"type": "integer", "default": 9}), lambda n, given: {"p": 9} | given, None),
        (tool("t", p={"type": ["string", "object"]}), parsing, "warning"),
        (tool("t", p=TEXT), parsing, "error"),
    ],
)
def test_a_change_is_graded_by_its_effect(made, change, severity):
    found = shown(rehearsed([made], StandIn(arguments=change)))
    assert found == ([(severity, "arguments-changed", "t", "/p")] if severity else [])


def adding_a_parameter(tools):
    for each in tools:
        each["inputSchema"]["properties"]["wait"] = {"type": "boolean"}
    return tools


def test_a_parameter_that_a_host_adds_counts_only_where_it_is_passed_on_and_forbidden():
    tools = [tool("open", q=TEXT), closed(tool("shut", q=TEXT)), closed(tool("shut_too", q=TEXT))]
    passing = StandIn(tools=adding_a_parameter)
    assert shown(rehearsed(tools, passing)) == [
        ("warning", "arguments-changed", name, "/wait") for name in ("shut", "shut_too")
    ]
    keeping = StandIn(
        tools=adding_a_parameter, arguments=lambda n, a: {k: a[k] for k in a if k != "wait"}
    )
    assert shown(rehearsed(tools, keeping)) == []


def test_a_tool_with_no_possible_call_is_named():
    odd = closed(tool("odd", p={"type": "string", "pattern": "^a$", "minLength": 2}), "p")
    report = rehearsed([odd, tool("fine")])
    assert ("note", "not-rehearsed", "odd", "") in shown(report)
    assert [*report.hosts[0].rehearsed] == ["fine"]


class Asking(StandIn):
    instead_of_asking = "refused"
    annotations_that_run = ({"readOnlyHint": True},)

    def approval(self, made):
        return "runs" if made.get("annotations", {}).get("readOnlyHint") else "asks"


def test_approval_is_shown_and_only_a_tool_with_no_annotations_is_warned_of():
    hints = {"reads": {"readOnlyHint": True}, "writes": {"readOnlyHint": False}}
    tools = [tool("bare"), *(tool(name) | {"annotations": own} for name, own in hints.items())]
    report = rehearsed(tools, Asking())
    [host] = json.loads(render(report, "json"))["hosts"]
    assert host["approval"] == {"bare": "asks", "reads": "runs", "writes": "asks"}
    assert host["unattended"] == {"bare": "refused", "reads": "runs", "writes": "refused"}
    assert host["would_run_with"] == {"bare": [{"readOnlyHint": True}]}
    assert shown(report) == [("warning", "needs-approval", "bare", "")]


CALL = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": "hello_write"}}
SMUGGLED = [
    json.dumps(CALL),
    json.dumps([CALL]),
    json.dumps({key: CALL[key] for key in CALL if key != "id"}),
    json.dumps(CALL | {"params": []}),
    json.dumps(CALL | {"jsonrpc": "1.0"}),
    json.dumps(CALL | {"method": "tools/Call"}),
    json.dumps(CALL)[:-1] + ', "method": "ping"}',
    json.dumps(CALL) + "}",
]


async def test_no_message_that_could_be_a_call_passes_a_stand_in():
    def post(url, body):
        headers = {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }
        try:
            urllib.request.urlopen(urllib.request.Request(url, body.encode(), headers)).close()
        except urllib.error.HTTPError as refusal:
            refusal.close()

    seen = []
    (trace := Trace()).listen(seen.append)
    async with Launch(scenario=Scenario()).listening(trace) as real:
        upstream = Upstream(HttpTarget(real.url), stand_in=StandInScript())
        async with Launch(scenario=Scenario(toolsets=()), upstream=upstream).listening(
            Trace()
        ) as proxy:
            for body in SMUGGLED:
                await asyncio.to_thread(post, proxy.url, body)
    assert '"ping"' in json.dumps(seen)
    assert "tools/call" not in json.dumps(seen).lower()


async def test_a_stand_in_answers_over_stdio_too(tmp_path):
    real = [sys.executable, "-m", "mcp_spar", "serve", "--trace", str(tmp_path / "real.ndjson")]
    launch = Launch(
        scenario=Scenario(toolsets=()),
        upstream=Upstream(StdioTarget(real), stand_in=StandInScript()),
    )
    (scenario := tmp_path / "scenario.json").write_bytes(launch.scenario_file())
    async with connect(
        StdioTarget(launch.command(scenario, tmp_path / "t", tmp_path / "s"))
    ) as server:
        assert await server.list_all("tools")
        assert (await server.call_tool("hello_write"))["content"][0]["text"] == "Done."
    assert "tools/call" not in (tmp_path / "real.ndjson").read_text()


def test_a_tool_that_must_be_a_task_is_blocked_where_a_plain_call_arrives():
    host = StandIn()
    host.era = "legacy"
    patch = {"type": "patch", "set": {"/tools/0/execution": {"taskSupport": "required"}}}
    rules = [{"when": {"method": "tools/list"}, "fault": patch}]
    report = checked([tool("slow")], host, rules=rules, rehearses=True)
    assert shown(report) == [("error", "call-blocked", "slow", "")]


def test_a_parameter_that_never_arrives_is_shown_with_an_ordinary_value():
    [finding] = rehearsed(
        [tool("t", config=TEXT)], StandIn(arguments=lambda name, given: {})
    ).findings
    assert 'the model sends "sample", and the server gets nothing' in finding.message
