"""What checks say beyond pass and fail: what is undecided, whose duty it is, and on what basis."""

import json

import pytest
from msgspec.structs import replace

from mcp_spar.base.redaction import Redactor
from mcp_spar.judge.finding import worst
from mcp_spar.judge.verdicts import judge
from mcp_spar.probe.features import capabilities_in
from mcp_spar.scenarios.model import Step
from tests.reference_client.client import LegacyClient, ReferenceClient
from tests.reference_client.failure import Failure
from tests.reference_client.flaws import connections, errors, replies, sign_in, tools, wire
from tests.reference_client.trials import Trial, judged


def cell_of(client, scenario, transport=None, **more):
    (cell,) = judged([Trial(client, str(scenario), transport, **more)]).values()
    return cell


@pytest.fixture
def own(tmp_path):
    def write(text):
        (path := tmp_path / "own.toml").write_text(text, encoding="utf-8")
        return path

    return write


def found(cell, check):
    """The worst result of that check."""
    results = [result for result in cell.checks if result.id == check]
    return next(r for r in results if r.verdict == worst(r.verdict for r in results))


def with_last_answer(cell, kind="custom", **answer):
    """The same evidence from another kind of client, whose last step came to `answer`."""
    *earlier, last = cell.record.steps
    last = replace(last, answer=replace(last.answer, **answer))
    return judge(replace(cell.record, kind=kind, steps=[*earlier, last]))


def speaking(revision, client):
    class Speaker(client):
        tries_modern = False

        async def exchange(self, method, params):
            asked = {"protocolVersion": revision} if method == "initialize" else {}
            return await super().exchange(method, {**params, **asked})

    return Speaker


@pytest.mark.parametrize(
    ("rule", "verdict", "said"),
    [
        ('when.nth = 9, fault.type = "reset"', "inconclusive", "but asks for nth = 9"),
        ('fault = { type = "patch", remove = ["/no"] }', "inconclusive", "patch had no effect"),
        ('when.era = "modern", fault.type = "reset"', "n/a", "is for the modern era"),
    ],
)
def test_a_rule_that_did_not_act_is_no_pass(own, rule, verdict, said):
    cell = cell_of(LegacyClient, own(f'rules = [{{ when.tool = "hello_read", {rule} }}]'))
    assert cell.verdict == verdict
    assert said in (cell.reason or found(cell, "rule-fired").reason)


def test_a_client_without_the_get_stream_is_not_graded_on_it(own):
    class OnlyPosts(LegacyClient):
        async def listen(self):
            pass

    rule = 'when.http_method = "GET", fault = { type = "http-reply", status = 404 }'
    cell = cell_of(OnlyPosts, own(f"rules = [{{ {rule} }}]"))
    assert (cell.verdict, "optional GET stream" in cell.reason) == ("n/a", True)


@pytest.mark.parametrize(("event", "verdict"), [("start", "inconclusive"), ("fault", "warn")])
def test_silence_counts_once_a_fault_has_struck_the_servers_start(event, verdict):
    record = cell_of(LegacyClient, "success").record
    silence = replace(record.steps[0].answer, outcome="no-answer")
    opening = replace(record.steps[0], first_entry=0, end_entry=1, answer=silence)
    silent = replace(record, kind="host", steps=[opening], trace=[{"event": event, "rule": 1}])
    assert found(judge(silent), "answers").verdict == verdict


def test_only_a_client_with_a_model_is_graded_on_turns():
    record = cell_of(LegacyClient, "success").record
    unreached = replace(record.steps[0].answer, outcome="not-reached")
    turn = replace(record.steps[0], step=Step(turn=True), answer=unreached)
    short = replace(record, steps=[*record.steps, turn])
    assert [judge(replace(short, kind=kind)).verdict for kind in ("sdk", "host")] == ["n/a", "pass"]


@pytest.mark.parametrize("scenario", ["http403-write", "rpc-error"])
def test_checks_follow_a_moved_fault_to_the_step_that_met_it(scenario):
    cell = cell_of(ReferenceClient, scenario, at="connection")
    result = found(cell, "reports-failure")
    assert (result.verdict, cell.record.steps[result.position].step.kind) == ("pass", "connect")


@pytest.mark.parametrize(
    ("client", "scenario", "check", "sign", "otherwise"),
    [
        (
            tools.ReadsOnePage,
            "paged-tools",
            "follows-pagination",
            '{"nextCursor": "from-1"}',
            "warn",
        ),
        (connections.KeepsADeadSession, "session-lost", "new-session", '{"status": 404}', "fail"),
    ],
)
def test_only_an_sdk_may_leave_a_duty_and_only_with_a_sign(
    client, scenario, check, sign, otherwise
):
    cell = cell_of(client, scenario)
    cases = [("sdk", sign), ("sdk", "The session or connection is closed (404)."), ("host", sign)]
    verdicts = [found(with_last_answer(cell, k, seen=seen), check).verdict for k, seen in cases]
    assert verdicts == ["pass", otherwise, otherwise]


@pytest.mark.parametrize(
    ("client", "scenario", "verdict"),
    [
        (errors.RetriesInTheLegacyEra, "write-then-stream-cut", "fail"),
        (errors.RetriesAtOnce, "write-then-stream-cut", "info"),
        (errors.RetriesAtOnce, "write-then-exit", "warn"),
    ],
)
def test_a_repeated_write_is_graded_by_what_the_revision_asks(client, scenario, verdict):
    result = found(cell_of(client, scenario), "not-repeated")
    assert (result.verdict, result.impact, result.facts["ran"]) == (verdict, "write-repeated", 2)


@pytest.mark.parametrize(
    ("revision", "transport", "basis", "page"),
    [
        ("2025-06-18", "http", "SHOULD", "basic/transports#sending-messages-to-the-server"),
        ("2024-11-05", "http", "advice", "basic/utilities/cancellation#cancellation-flow"),
    ],
)
def test_cancelling_is_cited_from_the_revision_spoken(revision, transport, basis, page):
    client = speaking(revision, replies.NeverCancels)
    result = found(cell_of(client, "cancelled-call", transport), "cancels")
    assert (result.level, result.link.partition("specification/")[2]) == (
        basis,
        f"{revision}/{page}",
    )


@pytest.mark.parametrize(
    ("revision", "basis"), [("2025-11-25", "SHOULD"), ("2025-06-18", "advice")]
)
def test_giving_a_model_a_tools_error_is_a_should_in_later_revisions(revision, basis):
    cell = cell_of(speaking(revision, errors.DropsToolErrorText), "tool-error")
    assert found(with_last_answer(cell, "host"), "message-kept").level == basis


@pytest.mark.parametrize(("revision", "verdict"), [("2025-06-18", "fail"), ("2025-03-26", "pass")])
def test_a_must_on_the_wire_counts_only_in_revisions_that_have_it(revision, verdict):
    assert cell_of(speaking(revision, wire.SendsNoVersionHeader), "success").verdict == verdict


def test_a_broken_must_is_said_once_in_a_cell_and_has_one_cause_in_all():
    cells = judged(Trial(wire.SendsNoVersionHeader, name) for name in ("success", "http500"))
    blamed = [[c.cause for c in cell.checks if c.verdict != "pass"] for cell in cells.values()]
    assert blamed == [["no-version-header"]] * 2


@pytest.mark.parametrize(
    ("client", "scenario", "stage"),
    [
        (sign_in.IgnoresTheChallengesAddress, "oauth-metadata-elsewhere", "resource"),
        (sign_in.AppendsToTheIssuersPath, "oauth-issuer-with-path", "issuer"),
    ],
)
def test_a_failed_sign_in_names_its_stage(client, scenario, stage):
    assert found(cell_of(client, scenario), "signs-in").facts == {"stage": stage}


def test_trouble_with_an_issuers_path_shows_only_where_that_is_the_subject():
    cell = cell_of(sign_in.AppendsToTheIssuersPath, "oauth-metadata-elsewhere")
    assert cell.verdict == "pass"


def test_a_client_that_refreshes_by_its_clock_lacks_only_the_early_refresh():
    client, names = sign_in.RefreshesOnlyByItsClock, ("oauth-token-runs-out", "oauth-token-expiry")
    on_time, early = judged(Trial(client, name) for name in names).values()
    assert found(on_time, "refreshes-once").verdict in ("pass", "info")
    assert found(early, "refreshes-once").cause == "no-refresh-on-401"
    traces = [list(map(Redactor().entry, cell.record.trace)) for cell in (on_time, early)]
    rows = capabilities_in(*traces).features
    assert (rows["oauth-refresh"].result, rows["oauth-refresh-early"].result) == ("yes", "no")


def test_a_probe_cell_is_never_a_pass():
    class FailsOnceItsTokenHasGone(ReferenceClient):
        async def meet_challenge(self, failure, tokens):
            if tokens:
                raise Failure("client", "The token has expired.")
            return await super().meet_challenge(failure, tokens)

    good, bad = (cell_of(c, "probe-oauth") for c in (ReferenceClient, FailsOnceItsTokenHasGone))
    assert [(c.verdict, c.impact) for c in (good, bad)] == [
        ("info", "none"),
        ("info", "call-failed"),
    ]
    assert "1 of 4 steps gave a result" in found(bad, "records-features").reason


@pytest.mark.parametrize(
    "body",
    [
        {"detail": "No <b>room</b>."},
        {"detail": [{"loc": ["body"], "msg": "No <b>room</b>."}]},
        {"error": "No <b>room</b>."},
        {"error": "full", "error_description": "No <b>room</b>."},
        {"error": {"Message": "No <b>room</b>."}},
        {"errors": [{"title": "Full", "detail": "No <b>room</b>."}]},
        {"type": "about:blank", "title": "No <b>room</b>."},
        "No <b>room</b>.",
        "<html><style>h1 { color: rebeccapurple }</style><p>No &lt;b&gt;room&lt;/b&gt;.</p></html>",
    ],
    ids=str,
)
def test_an_error_body_is_read_as_servers_write_it(own, body):
    text = json.dumps(body if isinstance(body, str) else json.dumps(body))
    fault = f'{{ type = "http-reply", status = 409, body = {text} }}'
    scenario = own(f"""
        rules = [{{ when.tool = "*", fault = {fault} }}]
        steps = [{{ call = "hello_read", expect = ["message-kept"] }}]""")
    cell = cell_of(ReferenceClient, scenario)
    assert found(cell, "message-kept").verdict == "pass"
    lost = found(with_last_answer(cell, seen="HTTP 409"), "message-kept")
    assert 'The server said "No <b>room</b>.", which did not reach' in lost.reason
