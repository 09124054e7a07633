"""The oauth group on the wire, and the words of its checks."""

from unittest.mock import Mock

import aiohttp
import pytest

from mcp_spar.judge.checks.kinds import refreshes_once
from mcp_spar.scenarios.library import find_one
from mcp_spar.scenarios.loader import load_file
from mcp_spar.server.launch import Launch
from mcp_spar.trace.traffic import Traffic
from mcp_spar.trace.writer import Trace
from tests.reference_client.catalogue import reference_trial
from tests.reference_client.trials import judged

RESOURCE = "/.well-known/oauth-protected-resource"
OAUTH, OPENID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
PLACES = [RESOURCE, f"{RESOURCE}/mcp", "/metadata/resource.json", OAUTH, OPENID]
PLACES += [f"{OAUTH}/tenant1", f"{OPENID}/tenant1", f"/tenant1{OPENID}"]
REFRESH = {"event": "oauth", "step": "token", "grant": "refresh_token"}


def test_a_good_client_meets_the_refusal_that_each_scenario_is_about():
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
    met = {}
    for trial, cell in judged(map(reference_trial, refusals)).items():
        trace = cell.record.trace
        bodies = [e["payload"] for e in trace if isinstance(e.get("payload"), dict)]
        found = {entry.get("why") or entry.get("error") for entry in (*trace, *bodies)}
        met[trial.scenario] = found - {None, "no token"}
    assert met == refusals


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
    step.recorded = Mock(first_entry=1, end_entry=len(trace))
    finding = refreshes_once.judge(step)
    assert finding.verdict == verdict and said in finding.reason


@pytest.mark.parametrize(
    ("name", "named", "published"),
    [
        ("openid-only", PLACES[1], [0, 1, 4]),
        ("metadata-at-root", PLACES[0], [0, 3, 4]),
        ("metadata-elsewhere", PLACES[2], [2, 3, 4]),
        ("metadata-under-path", None, [1, 3, 4]),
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
