"""Each check passes a sound client and catches a flawed one, through `--client-command`."""

import shlex
import sys

import pytest
from msgspec.structs import replace

from mcp_spar.judge.checks.base import worst
from mcp_spar.judge.checks.registry import check_names
from mcp_spar.judge.differences.texts import appears_in
from mcp_spar.judge.verdicts import judge
from mcp_spar.records.run_folder import open_run
from mcp_spar.scenarios.library import builtin_files
from mcp_spar.scenarios.loader import load_file
from mcp_spar.scenarios.model import Step
from tests.support.catalogue import wire_tested
from tests.support.command import ROOT, run_cells

# The flaw, the scenario that brings it out, and the check that catches it with this verdict.
CAUGHT = [
    ("mangles-text", "split-character", "succeeds", "fail"),
    ("invents-results", "empty-json-body", "reports-failure", "fail"),
    ("swallows-502", "http502-html", "reports-failure", "fail"),
    ("first-text-only", "several-texts", "keeps-content", "fail"),
    ("first-text-only", "resource-link-block", "keeps-content", "warn"),
    ("first-text-only", "structured-only", "keeps-content", "warn"),
    ("mangles-text", "malformed-greeting", "succeeds-or-reports", "fail"),
    ("drops-body", "http500", "message-kept", "warn"),
    ("waits-on-202", "http202-to-request", "answers", "warn"),
    ("dies-on-reset", "write-then-reset", "no-crash", "fail"),
    ("replays", "write-then-504", "not-repeated", "warn"),
    ("stays-broken", "html-reply", "recovers", "warn"),
    ("no-restart", "server-exit", "recovers", "warn"),
    ("first-page-only", "paged-tools", "follows-pagination", "warn"),
    ("pages-for-ever", "endless-cursors", "stops-paging", "warn"),
    ("keeps-duplicates", "repeated-cursor", "stops-paging", "warn"),
    ("all-or-nothing", "schema-root-any-of", "keeps-other-tools", "warn"),
    ("all-or-nothing", "schema-local-ref", "keeps-other-tools", "fail"),
    ("caches-tools", "tool-added-on-stdio", "refreshes-tools", "warn"),
    ("keeps-dead-session", "session-lost", "new-session", "fail"),
    ("one-fallback-code", "discover-invalid-params", "falls-back", "warn"),
    ("storms", "http429-lasting", "no-storm", "warn"),
    ("storms", "http429", "honours-retry-after", "warn"),
    ("resumes-at-once", "sse-resume-later", "resumes", "fail"),
    ("never-cancels", "cancelled-call", "cancels", "warn"),
    ("ignores-requests", "server-ping", "answers-requests", "fail"),
    ("asks-for-everything", "tools-only", "keeps-to-capabilities", "fail"),
    ("takes-any-revision", "unknown-revision", "rejects-unknown-revision", "warn"),
    ("no-progress", "quick-progress", "asks-for-progress", "info"),
    ("abandons-child", "outlives-stdin", "ends-child", "warn"),
]
# These would hide other flaws, or be hidden by them, so a second flawed client has them.
APART = {"pages-for-ever", "keeps-duplicates", "one-fallback-code"}
ON_STDIO = {"server-exit", "outlives-stdin", "tool-added-on-stdio"}

OWN = {
    "malformed-greeting": """
        tools = [{ name = "greet", result = "Grüß dich" }]
        rules = [{ when.tool = "greet", fault.type = "duplicate" }]
        steps = [{ call = "greet", expect = ["succeeds-or-reports"] }]""",
    "tool-added-on-stdio": """
        server.capabilities.tools.listChanged = true
        steps = [{ call = "hello_read" }, { list = true, expect = ["refreshes-tools"] }]
        [[rules]]
        when.tool = "hello_read"
        fault = { type = "change-tools", add = [{ name = "new" }] }""",
    # So long a wait that a slow machine cannot make a hasty client look patient.
    "sse-resume-later": """
        rules = [{ when.tool = "hello_read", fault = { type = "park", retry_ms = 4000 } }]
        steps = [{ call = "hello_read", expect = ["resumes"] }]""",
    "quick-progress": """
        rules = [{ when.tool = "hello_read", fault = { type = "progress", seconds = 0 } }]
        steps = [{ call = "hello_read", expect = ["succeeds", "asks-for-progress"] }]""",
    "cp949-reply": """
        tools = [{ name = "greet", result = "안녕, world" }]
        rules = [{ when.tool = "greet", fault = { type = "encoding", charset = "cp949" } }]
        steps = [{ call = "greet", expect = ["succeeds-or-reports"] }]""",
    "session-gone": """
        rules = [{ when.dead_session = true, fault = { type = "http-reply", status = 410 } }]
        steps = [{ action = "forget-sessions" }, { call = "hello_read", expect = ["recovers"] }]""",
    "large-id": """
        steps = [{ call = "order", expect = ["keeps-content"] }]
        [[tools]]
        name = "order"
        result = { content = [], structuredContent = { id = 9007199254740993, name = "first" } }""",
    "never-fires": """
        rules = [{ when = { tool = "hello_read", nth = 3 }, fault.type = "reset" }]""",
    "other-era": """
        rules = [{ when = { tool = "hello_read", era = "modern" }, fault.type = "reset" }]""",
    "nothing-to-act-on": """
        rules = [{ when.tool = "hello_read", fault = { type = "patch", remove = ["/absent"] } }]""",
}
UNDECIDED = ["never-fires", "nothing-to-act-on", "other-era", "get404"]


def run(folder, flaws, scenarios, *options):
    """The saved record of each scenario, from a client with these flaws."""
    folder.mkdir(exist_ok=True)
    files = []
    for name in dict.fromkeys(scenarios):
        text = OWN.get(name) or open(builtin_files()[name], encoding="utf-8").read()  # noqa: SIM115
        only = "stdio" if name in ON_STDIO else "http"
        files.append(folder / f"{name}.toml")
        files[-1].write_text(f'transports = ["{only}"]\n{text}', encoding="utf-8")
    client = [sys.executable, "-S", str(ROOT / "tests/support/flawed_client.py"), *sorted(flaws)]
    run_cells(folder / "out", *files, "--client-command", shlex.join(client), *options)
    return {r.scenario: r for r in open_run(folder / "out").records if not r.skipped}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    scenarios = [*(row[1] for row in CAUGHT), *UNDECIDED, "cp949-reply", "large-id", "session-gone"]
    return run(tmp_path_factory.mktemp("sound"), (), scenarios)


@pytest.fixture(scope="module")
def flawed(tmp_path_factory):
    records = {}
    for is_apart in (False, True):
        rows = [row for row in CAUGHT if (row[0] in APART) == is_apart]
        flaws, scenarios = {row[0] for row in rows}, [row[1] for row in rows]
        records |= run(tmp_path_factory.mktemp("flawed"), flaws, scenarios)
    return records


def verdict(record, check):
    return worst(found.verdict for found in judge(record).checks if found.id == check)


def basis(record, check):
    return next(found.basis for found in judge(record).checks if found.id == check)


def reasons(record):
    return " ".join(found.reason for found in judge(record).checks)


def as_host(record, **answer):
    """The same evidence from a host, whose last step came to `answer`."""
    *earlier, last = record.steps
    return replace(
        record, kind="host", steps=[*earlier, replace(last, answer=replace(last.answer, **answer))]
    )


def test_each_check_catches_its_flaw(flawed):
    assert [(*row[:3], verdict(flawed[row[1]], row[2])) for row in CAUGHT] == CAUGHT
    assert "It ran 2 times" in reasons(flawed["write-then-504"])


def test_each_check_passes_the_sound_client(sound):
    found = {row[1]: verdict(sound[row[1]], row[2]) for row in CAUGHT}
    assert found == dict.fromkeys(found, "pass")


def test_no_other_check_blames_the_sound_client(sound):
    blamed = {name: reasons(r) for name, r in sound.items() if judge(r).verdict in ("warn", "fail")}
    # A server that refuses only a dead session is healthy, and this client knows only 404.
    assert "healthy again, but the next request failed" in blamed.pop("session-gone")
    assert blamed == {}


def test_evidence_that_does_not_decide_is_never_a_pass(sound):
    cells = {name: judge(sound[name]) for name in UNDECIDED}
    assert [cell.verdict for cell in cells.values()] == ["inconclusive"] * 2 + ["n/a"] * 2
    assert "It selected 2 requests, but asks for nth = 3" in reasons(sound["never-fires"])
    assert "patch had no effect: the reply has no /absent" in reasons(sound["nothing-to-act-on"])
    assert "GET" in cells["get404"].reason


def test_an_sdk_may_leave_the_next_page_to_its_application_but_a_host_may_not(flawed):
    first_page = flawed["paged-tools"]
    last = first_page.steps[-1]
    handed = replace(
        first_page,
        steps=[
            *first_page.steps[:-1],
            replace(last, answer=replace(last.answer, seen='{"nextCursor": "from-1"}')),
        ],
    )
    assert verdict(handed, "follows-pagination") == "pass"
    assert verdict(as_host(handed), "follows-pagination") == "warn"


def test_a_lost_link_is_graded_by_the_kind_of_client(sound, flawed):
    link = sound["resource-link-block"]
    assert (
        verdict(as_host(link, seen="The report is ready. [a resource]"), "keeps-content") == "info"
    )
    assert verdict(replace(flawed["resource-link-block"], kind="sdk"), "keeps-content") == "fail"


def test_replaced_bytes_are_no_clean_pass(sound):
    garbled = as_host(sound["cp949-reply"], seen="\ufffd\ufffd, world", outcome="result")
    assert verdict(garbled, "succeeds-or-reports") == "info"


def test_a_rounded_number_is_named(sound):
    rounded = as_host(sound["large-id"], seen='{"id": 9007199254740992, "name": "first"}')
    assert 'The value "9007199254740993" of the structured' in reasons(rounded)


def test_a_step_that_never_happened_does_not_pass(sound):
    assert judge(as_host(sound["large-id"], outcome="not-offered")).verdict == "inconclusive"


def test_a_host_that_falls_silent_after_a_fault_at_start_has_met_it(sound):
    opening = replace(sound["large-id"].steps[0], first_entry=0, end_entry=1)
    silent = as_host(replace(sound["large-id"], steps=[opening]), outcome="no-answer")
    for event, expected in (("start", "inconclusive"), ("fault", "warn")):
        assert verdict(replace(silent, trace=[{"event": event, "rule": 1}]), "answers") == expected


def test_only_a_host_is_graded_on_turns(sound):
    opening = replace(sound["large-id"].steps[0], first_entry=0, end_entry=1)
    turn = replace(
        opening, step=Step(turn=True), answer=replace(opening.answer, outcome="not-reached")
    )
    short = replace(sound["large-id"], steps=[*sound["large-id"].steps, turn])
    assert [judge(replace(short, kind=k)).verdict for k in ("sdk", "host")] == ["n/a", "pass"]


def test_a_session_renewed_before_the_call_leaves_no_failure_to_report(sound):
    renewed = sound["session-lost"]
    *earlier, last = renewed.steps
    spared = replace(last, step=replace(last.step, expect=("reports-failure",)))
    assert verdict(replace(renewed, steps=[*earlier, spared]), "reports-failure") == "pass"


def test_a_verdict_claims_a_should_only_where_the_specification_has_one(flawed):
    orphaned = flawed["outlives-stdin"]
    launcher = load_file(builtin_files()["launcher-grandchild"]).to_json()
    assert basis(orphaned, "ends-child") == "SHOULD"
    assert basis(replace(orphaned, definition=launcher), "ends-child") == "advice"
    stuck = flawed["discover-invalid-params"]
    waiting = as_host(replace(stuck, steps=stuck.steps[:1]), outcome="no-answer")
    assert (basis(stuck, "falls-back"), basis(waiting, "falls-back")) == ("SHOULD", "advice")


def test_the_names_that_a_host_offers_must_fit_its_model(sound):
    listing = replace(sound["schema-local-ref"], steps=sound["schema-local-ref"].steps[:2])
    for names, expected in (
        (["fx_ship", "mcp__fx.ship_too"], "pass"),
        (["fx_admin.users"], "info"),
        (["fx_" + "a" * 62], "info"),
        (["fx_List users"], "warn"),
        (["fx_files_read", "fx_files_read"], "warn"),
    ):
        offered = {str(index): {"name": name} for index, name in enumerate(names)}
        assert verdict(as_host(listing, details={"offered": offered}), "fits-model-api") == expected


def test_a_value_that_only_the_trace_masked_is_not_lost():
    assert appears_in("key sha256:0123456789ab is wrong", "Error: key USDC is wrong")
    assert not appears_in("key sha256:0123456789ab is wrong", "key USDC")


def test_checks_follow_a_moved_fault_to_the_step_that_met_it(tmp_path):
    # The first fails for good. The second fails only the probe, which the client gets past.
    records = run(tmp_path, (), ["http403-write", "rpc-error"], "--at", "connection")
    assert verdict(records["http403-write"], "message-kept") == "pass"
    assert "recovers" not in str(records["http403-write"].definition)
    for record in records.values():
        cell = judge(record)
        assert cell.verdict == "pass", reasons(record)
        kept = [found.position for found in cell.checks if found.id == "reports-failure"]
        assert [record.steps[position].step.kind for position in kept] == ["connect"]


def test_every_check_that_the_catalogue_uses_is_proven_here():
    scenarios = map(load_file, wire_tested().values())
    used = {check for scenario in scenarios for step in scenario.steps for check in step.expect}
    assert used <= {row[2] for row in CAUGHT} | {"fits-model-api"} <= set(check_names())
