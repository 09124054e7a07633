"""The oauth group on the wire, and its checks against good and flawed clients."""

import json
import shlex
import sys
from unittest.mock import Mock

import aiohttp
import pytest

from mcp_spar.judge.checks.kinds import refreshes_once
from mcp_spar.scenarios.library import find_one
from mcp_spar.scenarios.loader import load_file
from mcp_spar.server.launch import Launch
from mcp_spar.trace.traffic import Traffic
from mcp_spar.trace.writer import Trace
from tests.support.command import ROOT, run_cells, verdicts_of

RESOURCE = "/.well-known/oauth-protected-resource"
OAUTH, OPENID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
PLACES = [RESOURCE, f"{RESOURCE}/mcp", "/metadata/resource.json", OAUTH, OPENID]
PLACES += [f"{OAUTH}/tenant1", f"{OPENID}/tenant1", f"/tenant1{OPENID}"]
REFRESH = {"event": "oauth", "step": "token", "grant": "refresh_token"}


def run(out, flaw, *scenarios):
    command = shlex.join([sys.executable, str(ROOT / "tests/support/oauth_client.py"), flaw])
    return run_cells(out, *scenarios, "--client-command", command, "--transport", "http")


def test_a_good_client_passes_and_meets_the_refusal_that_each_scenario_is_about(tmp_path):
    refusals = {
        "oauth-sign-in": set(),
        "oauth-token-expiry": {"expired"},
        "oauth-refresh-refused": {"expired", "invalid_grant"},
        "oauth-no-refresh-token": {"expired"},
        "oauth-revoked": {"revoked", "invalid_grant"},
        "oauth-step-up": {"insufficient_scope"},
        "oauth-token-endpoint-down": {"expired", "temporarily_unavailable"},
        "oauth-read-only-account": {"mcp_write_required"},
        "oauth-access-lookup-down": {"mcp_access_unavailable"},
    }
    for cell in run(tmp_path, "none", *refusals):
        trace = json.loads((tmp_path / cell["record"]).read_text())["trace"]
        bodies = [e["payload"] for e in trace if isinstance(e.get("payload"), dict)]
        met = {entry.get("why") or entry.get("error") for entry in (*trace, *bodies)}
        assert met - {None, "no token"} == refusals.pop(cell["scenario"])
        assert cell["verdict"] == "pass", cell
    assert refusals == {}


@pytest.mark.parametrize(
    ("flaw", "scenario", "verdicts"),
    [
        ("lost", "oauth-sign-in", {"signs-in": "fail"}),
        ("no-resource", "oauth-sign-in", {"signs-in": "fail"}),
        ("stubborn", "oauth-token-expiry", {"refreshes-once": "warn", "drops-dead-token": "warn"}),
        ("stubborn", "oauth-step-up", {"signs-in-again": "warn"}),
        ("double-refresh", "oauth-token-expiry", {"refreshes-once": "warn", "recovers": "pass"}),
        ("loops", "oauth-revoked", {"no-sign-in-loop": "warn"}),
    ],
)
def test_each_flaw_is_caught(tmp_path, flaw, scenario, verdicts):
    (cell,) = run(tmp_path, flaw, scenario)
    assert {check: verdicts_of(cell, check)[-1] for check in verdicts} == verdicts


@pytest.mark.parametrize(
    ("entries", "verdict", "said"),
    [
        ([], "warn", "did not use it"),
        ([{"event": "oauth", "step": "register"}], "warn", "register as a new client"),
        ([{**REFRESH, "error": "invalid_client"}], "warn", "refused as invalid_client"),
        ([REFRESH, {**REFRESH, "error": "invalid_grant"}], "warn", "1 with a token already spent"),
        (
            [
                {"event": "http", "exchange": 1, "http": {"path": "/token"}},
                {"event": "fault", "exchange": 1},
            ],
            "info",
            "a fault",
        ),
    ],
)
def test_a_missed_refresh_is_described_as_it_happened(entries, verdict, said):
    trace = [{**REFRESH, "refresh": "issued"}, {"event": "refused", "why": "expired"}, *entries]
    traffic = Traffic(trace)
    step = Mock(outcome="error", earlier=[], traffic=traffic, wire=traffic.exchanges)
    step.done = Mock(first_entry=1, end_entry=len(trace))
    finding = refreshes_once.judge(step)
    assert finding.verdict == verdict and said in finding.reason


@pytest.mark.parametrize(
    ("name", "named", "published"),
    [
        ("openid-only", PLACES[1], [0, 1, 4]),
        ("metadata-at-root", PLACES[0], [0, 3, 4]),
        ("metadata-elsewhere", PLACES[2], [2, 5, 6]),
        ("metadata-under-path", None, [1, 5, 6]),
        ("issuer-with-path", PLACES[1], [0, 1, 5]),
        ("issuer-openid-appended", PLACES[1], [0, 1, 7]),
    ],
)
async def test_each_discovery_variant_publishes_only_where_it_says(name, named, published):
    launch = Launch(scenario=load_file(find_one(f"oauth-{name}")))
    log = Mock(enabled=True)
    async with launch.listening(Trace(), log=log) as listener, aiohttp.ClientSession() as session:
        origin = listener.port.origin
        statuses = [(await session.get(origin + path)).status for path in PLACES]
        challenge = (await session.get(listener.url)).headers["WWW-Authenticate"]
    assert [index for index, status in enumerate(statuses) if status == 200] == published
    assert f'"{origin}{named}"' in challenge if named else "resource_metadata" not in challenge
    if launch.scenario.oauth.issuer_path:  # Where a client looked in vain is in the log too.
        assert set(PLACES[3:]) <= {call.args[0].split()[1] for call in log.line.call_args_list}
