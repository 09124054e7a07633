import json

from mcp_spar.runner.server_offer import OfferFollower
from tests.support.command import run_cells


def test_following_a_trace_gives_what_reading_it_afresh_does(tmp_path):
    run_cells(tmp_path, "probe", "--client", "python-sdk")
    records = [json.loads(path.read_text()) for path in tmp_path.glob("*/*.json")]
    assert len(records) == 2
    for record in records:
        so_far = []
        follower = OfferFollower(so_far.copy)
        for entry in record["trace"]:
            so_far.append(entry)
            assert follower.offer() == OfferFollower(so_far.copy).offer()
        assert follower.offer().calls_taken >= 12
        assert "echo_meta" in follower.offer().tools
