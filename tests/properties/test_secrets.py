"""No secret, and no value that merely looks like one, changes a finding or gets out."""

import base64
import json
import os
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_spar.judge.verdicts import judge
from mcp_spar.workflows.check.flow import FlowStep
from mcp_spar.workflows.check.formats import FORMATS, render
from tests.workflows.check.stand_in import StandIn, checked, tool

SECRET = "plantedQ7x-secret9"
LOOK_ALIKES = ["USDC-2", "sk-learn-upgrade", "customer_id", "wordpress", "sha256:0123456789ab"]
FORMS = ["{}", "Created {}", '{{"token": "{}"}}', "API_KEY={} is set", "x" * 70 + " {} " + "y" * 70]
HOSTS = {
    "faithful": str,
    "cuts": lambda text: text[:-4],
    "upper": str.upper,
    "drops": lambda text: "Nothing.",
}
VARIABLES = {"SHOP_TOKEN": SECRET, "PARTITION_KEY": "customer_id", "DB_PASSWORD": "wordpress"}


def outcome(value, form, host, variables):
    text = form.format(value)
    tools = [tool("wordpress_posts", result=text, customer_id={"type": "string", "default": value})]
    steps = [FlowStep(call="wordpress_posts", contains=(value[3:], value + "!"))]
    with mock.patch.dict(os.environ, variables):
        report = checked(tools, StandIn(text=HOSTS[host]), steps=steps)
    [record] = report.records
    cell = judge(record)
    return (
        report,
        record,
        (
            report.exit_status,
            [(f.kind, f.cause, f.severity, f.place.tool, f.place.path) for f in report.findings],
            [(d.cause, d.verdict, d.sent_size, d.got_size) for d in cell.differences],
            [call.summary for call in report.hosts[0].calls],
        ),
    )


@settings(max_examples=40)
@given(st.sampled_from([SECRET, *LOOK_ALIKES]), st.sampled_from(FORMS), st.sampled_from([*HOSTS]))
def test_a_check_finds_the_same_as_with_an_innocent_value(value, form, host):
    innocent = value.translate(str.maketrans("hks", "jqz"))
    plain = form.replace("token", "title").replace("API_KEY", "ANY_ROW")
    assert outcome(value, form, host, VARIABLES)[2] == outcome(innocent, plain, host, {})[2]


def test_a_known_secret_is_in_no_format_of_a_check():
    blob = base64.b64encode(f"a {SECRET}".encode()).decode()
    described = {"type": "string", "default": SECRET, "description": "x" * 130 + SECRET}
    tools = [tool("log_in", result=f"Basic {blob} and {SECRET}", region=described)]
    steps = [
        FlowStep(call="log_in", contains="z" * 65 + SECRET),
        FlowStep(call="log_in", contains=SECRET, fails_with=SECRET),
    ]
    bare = lambda listed: [{**t, "inputSchema": {"properties": {"region": {}}}} for t in listed]  # noqa: E731
    with mock.patch.dict(os.environ, VARIABLES):
        hosts = StandIn(text=lambda text: text[:-5]), StandIn("bare", tools=bare)
        report = checked(tools, *hosts, steps=steps)
        records = report.records
    assert report.exit_status == 1
    texts = [render(report, name, verbose=True) for name in FORMATS]
    shown = json.dumps(texts) + repr(records)
    assert "planted" not in shown and blob[4:-4] not in shown
