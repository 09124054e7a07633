import json

import pytest

from mcp_spar.runner.server_offer import OfferFollower
from tests.support.command import ROOT, run_cells

PROBE = ROOT / "src/mcp_spar/scenarios/catalogue/probe/probe.toml"


@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_following_a_trace_gives_what_reading_it_afresh_does(transport, tmp_path):
    run_cells(tmp_path, PROBE, "--client", "python-sdk", "--transport", transport)
    (saved,) = tmp_path.glob("records/*.json")
    so_far = []
    follower = OfferFollower(so_far.copy)
    for entry in json.loads(saved.read_text())["trace"]:
        so_far.append(entry)
        assert follower.offer() == OfferFollower(so_far.copy).offer()
    assert follower.offer().calls_taken >= 12
    assert "echo_meta" in follower.offer().tools
