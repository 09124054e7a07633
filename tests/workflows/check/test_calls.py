"""Calls and flows."""

import pytest

from mcp_spar.base.errors import InputError
from mcp_spar.workflows.check.flow import FlowStep, load_flow
from tests.workflows.check.stand_in import StandIn, checked, found, tool


def text(words, **fields):
    return {"content": [{"type": "text", "text": words}], **fields}


LONG = "".join(f"Line {number} of the log.\n" for number in range(100)) + "The end."
TOTAL = {"type": "object", "properties": {"total": {"type": "integer"}}}
TOOLS = [
    tool("fine", result='{"id": "n-1"}'),
    tool("long", result=LONG),
    tool("fails", result=text("The disk is full.", isError=True)),
    tool("raises", result="Traceback (most recent call last):\n  File x\nKeyError: 'a'"),
    tool("odd", result=text("x", structuredContent={"total": "x"})) | {"outputSchema": TOTAL},
]
CUTTER = StandIn(text=lambda seen: seen if len(seen) < 500 else f"{seen[:500]}[truncated]")


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (FlowStep(call="fine", contains="n-1", expect="arrives-whole"), []),
        (FlowStep(call="fails", fails_with="disk is full"), []),
        (FlowStep(call="fails"), [("error", "server-error")]),
        (FlowStep(call="fails", fails_with="no such file"), [("error", "other-error")]),
        (FlowStep(call="fine", expect="fails"), [("error", "did-not-fail")]),
        (FlowStep(call="fine", contains="n-2"), [("error", "text-missing")]),
        (FlowStep(call="raises"), [("error", "unflagged-error")]),
        (FlowStep(call="long"), [("warning", "result-cut")]),
        (FlowStep(call="long", expect="arrives-whole"), [("error", "result-cut")]),
        (
            FlowStep(call="long", contains="The end."),
            [("error", "text-missing"), ("warning", "result-cut")],
        ),
        (FlowStep(call="odd"), [("error", "output-schema")]),
    ],
    ids=str,
)
def test_each_expectation_can_fail(step, expected):
    report = checked(TOOLS, CUTTER, steps=[step])
    assert [(finding.severity, finding.cause) for finding in report.findings] == expected


def test_the_words_of_a_host_are_not_the_text_that_a_step_looks_for():
    host = StandIn(text=lambda seen: f"Script completed\n{seen.replace(': ', ':')}")
    step = FlowStep(call="fine", contains=["completed", '"id":"n-1"'])
    assert [f.message for f in checked(TOOLS, host, steps=[step]).findings] == [
        'Call 1, fine, did not give the model "completed" in plain: the server did not send it.'
    ]


def test_a_server_that_breaks_off_has_not_failed_as_expected():
    rules = [{"when": {"method": "tools/call"}, "fault": {"type": "reset"}}]
    report = checked(TOOLS, steps=[FlowStep(call="fine", expect="fails")], rules=rules)
    assert [(f.severity, f.cause) for f in report.findings] == [("error", "server-failed")]
    assert report.hosts[0].calls[0].summary == "no answer"


def test_a_call_says_what_was_sent_and_what_the_model_got():
    [host] = checked(TOOLS, CUTTER, steps=[FlowStep(call="long")]).hosts
    assert host.calls[0].summary == (
        "1,998 characters sent; 500 reached the model, and it was told of the cut"
    )


def test_a_step_whose_earlier_value_is_missing_fails():
    steps = [FlowStep(call="fine")]
    steps += [
        FlowStep(call="fine", arguments={"a": f"{{step1/content/0/text/{k}}}"})
        for k in ("id", "no")
    ]
    [(severity, kind, message)] = found(checked(TOOLS, steps=steps))
    assert (severity, kind) == ("error", "call-failed")
    assert message.startswith("Call 3, fine, failed in plain. Step 1 did not give")


def test_a_tool_that_the_server_lacks_is_refused_before_any_host_starts():
    with pytest.raises(InputError, match="Did you mean 'fine'"):
        checked(TOOLS, StandIn(problem="It must not be started."), steps=[FlowStep(call="fin")])


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "it has no steps"),
        ('[[steps]]\ncall = "a"\ncontain = "x"', "steps.1.: unknown key 'contain'"),
        ('[[steps]]\ncall = "a"\nexpect = ["succeed"]', "Did you mean 'succeeds'"),
        ('[[steps]]\ncall = "a"\ncontains = ""', "an empty text is in every answer"),
        ('[[steps]]\ncall = "a"\nexpect = "succeeds"\nfails_with = "x"', "both succeed and fail"),
        ('[[steps]]\ncall = "a"\narguments.id = "{step1/id}"', "must name an earlier step"),
        ('format = 2\n[[steps]]\ncall = "a"', "Upgrade mcp-spar"),
    ],
)
def test_a_mistake_in_a_flow(content, complaint, tmp_path):
    (path := tmp_path / "flow.toml").write_text(content)
    with pytest.raises(InputError, match=complaint):
        load_flow(path)
