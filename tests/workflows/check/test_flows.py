"""A flow's forms, resources and prompts, and its writes on a server that the hosts share."""

import json

import pytest

import mcp_spar
from mcp_spar.base.errors import InputError
from mcp_spar.clients.answer import Answer
from mcp_spar.workflows.check.flow import FlowStep, load_flow
from mcp_spar.workflows.check.formats import render
from tests.support.command import spar_command
from tests.workflows.check.stand_in import StandIn, checked_at, found

ROOM = {"type": "object", "properties": {"room": {"type": "string"}}, "required": ["room"]}
BOOK = FlowStep(call="book", elicit={"room": "Blue"}, contains="Booked Blue")


@pytest.fixture
def server():
    rooms, notes = mcp_spar.Toolset("rooms"), []

    @rooms.tool(read_only=False)
    def add(title: str) -> str:
        """Adds a note."""
        notes.append(title)
        return f"{len(notes)} notes"

    @rooms.tool(read_only=True)
    def count() -> str:
        """Counts the notes."""
        return f"{len(notes)} notes"

    @rooms.tool
    async def book(context: mcp_spar.Context) -> str:
        """Books a room."""
        answer = await context.elicit("Which room?", ROOM)
        if answer["action"] != "accept":
            raise mcp_spar.ToolError("Nothing was booked.")
        notes.append(answer["content"]["room"])
        return f"Booked {notes[-1]}."

    @rooms.resource("note://first")
    def first() -> str:
        return "Milk"

    @rooms.resource("note://count/{words}")
    def echo(words: str) -> str:
        return f"Of {words}"

    @rooms.prompt
    def greet() -> str:
        return "Say hello."

    with mcp_spar.serve(toolsets=[rooms]) as served:
        served.notes = notes
        yield served


def host(name, **traits):
    made = StandIn(name)
    vars(made).update(traits)
    return made


def test_a_write_is_made_once_and_every_host_gets_its_result(server):
    steps = [
        FlowStep(call="count", contains="0 notes"),
        FlowStep(call="add", arguments={"title": "a"}, contains="1 notes"),
    ]
    report = checked_at(server.url, host("a"), host("b"), host("c"), steps=steps, rehearses=True)
    assert (found(report), server.notes) == ([], ["a"])
    assert [h.calls[1].is_replayed for h in report.hosts] == [False, True, True]


def test_a_write_that_the_first_host_cannot_make_falls_to_the_next(server):
    lacking = StandIn("a", tools=lambda tools: [t for t in tools if t["name"] != "add"])
    report = checked_at(
        server.url,
        lacking,
        host("b"),
        host("c"),
        steps=[FlowStep(call="add", arguments={"title": "a"})],
    )
    assert (server.notes, {f.place.client for f in report.findings}) == (["a"], {"a"})


def test_a_read_only_call_is_real_in_every_host(server):
    checked_at(server.url, host("a"), host("b"), steps=[FlowStep(call="count")])
    assert len(server.calls()) == 2


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_a_replayed_call_asks_its_form_again(server, era):
    careless = host("careless", era=era, form=lambda answer: {"action": "cancel"})
    report = checked_at(server.url, host("a"), host("b", era=era), careless, steps=[BOOK])
    assert server.notes == ["Blue"]
    assert [(f.severity, f.kind, f.place.client) for f in report.findings] == [
        ("error", "form-lost", "careless")
    ]
    assert [h.features for h in report.hosts] == [{"forms": s} for s in ("works", "works", "fails")]


def test_a_form_with_no_answer_is_not_the_authors_error(server):
    [finding] = checked_at(server.url, steps=[FlowStep(call="book")]).findings
    assert (finding.severity, finding.cause) == ("note", "form-unanswered")
    assert finding.fix.endswith('elicit = { "room" = "sample" }')


def test_a_step_that_one_host_cannot_take_is_na_there_and_the_others_run(server):
    steps = [
        FlowStep(read="note://first", contains="Milk"),
        FlowStep(prompt="greet"),
        BOOK,
        FlowStep(call="count"),
    ]
    report = checked_at(
        server.url, host("poor", cannot=("read", "elicit")), host("rich"), steps=steps
    )
    poor, rich = json.loads(render(report, "json"))["hosts"]
    assert [call["outcome"] for call in poor["calls"]] == ["n/a", "result", "n/a", "result"]
    assert poor["features"] == {"forms": "n/a", "prompts": "works", "resources": "n/a"}
    assert set(rich["features"].values()) == {"works"}
    assert [(f.severity, f.kind) for f in report.findings] == [("note", "form-lost")]
    assert "Step 1, resource note://first" in render(report, "html")


def test_a_resource_that_lacks_its_text_fails_the_step(server):
    [finding] = json.loads(
        render(
            checked_at(server.url, steps=[FlowStep(read="note://first", contains="Eggs")]), "json"
        )
    )["findings"]
    assert (finding["kind"], finding["resource"], finding["step"]) == (
        "call-failed",
        "note://first",
        1,
    )


@pytest.mark.parametrize("step", [{}, {"call": "a", "read": "b"}, {"prompt": "a", "elicit": {}}])
def test_a_step_must_be_of_one_kind(tmp_path, step):
    (path := tmp_path / "flow.json").write_text(json.dumps({"steps": [step]}))
    with pytest.raises(InputError, match=r"steps\[1\]"):
        load_flow(path)


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_call_answers_a_form(server, era):
    words = ("call", "book", "--url", server.url, "--revision", era, "--elicit")
    assert "Booked Red." in spar_command(*words, '{"room": "Red"}').stdout
    assert "Nothing was booked" in spar_command(*words, "decline").stderr


def add(title):
    return FlowStep(call="add", arguments={"title": title})


def test_a_step_that_the_first_host_refuses_is_made_once_and_in_its_turn(server):
    def picky(name, given):
        return Answer(outcome="error", seen="No.") if given == {"title": "a"} else given

    steps = [add("a"), add("b"), FlowStep(call="count", contains="2 notes")]
    report = checked_at(server.url, StandIn("picky", arguments=picky), host("b"), steps=steps)
    assert server.notes == ["a", "b"]
    assert [(f.place.client, f.place.step) for f in report.findings] == [("picky", 1)]


def test_steps_after_one_that_is_na_wait_for_a_host_that_can_make_it(server):
    steps = [add("a"), BOOK, FlowStep(call="count", contains="2 notes")]
    report = checked_at(server.url, host("poor", cannot=("elicit",)), host("rich"), steps=steps)
    assert (server.notes, [f.severity for f in report.findings]) == (["a", "Blue"], ["note"])


@pytest.mark.parametrize("count", [1, 2])
def test_a_step_that_no_host_can_take_is_a_warning_and_blames_no_later_one(server, count):
    hosts = [host(f"poor{n}", cannot=("elicit",)) for n in range(count)]
    steps = [add("a"), BOOK, FlowStep(call="count", contains="2 notes")]
    report = checked_at(server.url, *hosts, steps=steps)
    assert [(f.severity, f.cause) for f in report.findings if f.severity != "note"] == [
        ("warning", "step-untested")
    ]
    assert server.notes == ["a"]


def test_a_tool_that_no_longer_asks_fails_its_step(server):
    step = FlowStep(call="add", arguments={"title": "a"}, elicit={"action": "decline"})
    assert [f.cause for f in checked_at(server.url, steps=[step]).findings] == ["form-not-asked"]


def test_a_uri_takes_a_value_from_an_earlier_step(server):
    steps = [add("a"), FlowStep(read="note://count/{step1/content/0/text}", contains="Of 1 notes")]
    assert found(checked_at(server.url, host("a"), host("b"), steps=steps)) == []
