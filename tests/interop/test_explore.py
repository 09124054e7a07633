"""The whole proof of `explore`, which takes too long for `make test`."""

import pytest

from tests.reference_client.client import ReferenceClient
from tests.reference_client.rare_flaws import CAUSES
from tests.support.exploring import assert_found_once, explored


def test_the_good_client_gets_no_finding_in_ten_thousand_cases(tmp_path):
    (client,) = explored(tmp_path, ReferenceClient, cases=10_000).exploration.clients
    assert (client.cases, client.findings, client.unconfirmed) == (10_000, [], [])
    assert client.untried == {}


@pytest.mark.parametrize("flaw", CAUSES)
def test_a_default_run_finds_each_rare_flaw_once(flaw, tmp_path):
    assert_found_once(flaw, tmp_path)
