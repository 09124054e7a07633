"""The real Python SDK, installed by the run itself."""

from tests.support.command import run_cells, verdicts_of
from tests.support.sdk_behaviour import CLIENTS, assert_as_known

SDK = ("--client", "python-sdk", "--transport", "http")


def test_both_lines_behave_as_known(tmp_path):
    assert_as_known(tmp_path, CLIENTS[:2])


def test_it_keeps_the_message_only_in_a_jsonrpc_body(tmp_path):
    (cell,) = run_cells(tmp_path, "http403", "--error-body", "jsonrpc", *SDK)
    assert verdicts_of(cell, "message-kept") == ["pass", "pass"]


def test_it_signs_in_and_refreshes_an_expired_token(tmp_path):
    (cell,) = run_cells(tmp_path, "oauth-token-expiry", *SDK)
    assert cell["verdict"] == "pass" and verdicts_of(cell, "refreshes-once") == ["pass"]
    saved = "".join(path.read_text() for path in tmp_path.rglob("*.*"))
    assert "sha256:" in saved
    for start_of_a_token in ("eyJ", "spar_refresh_", "spar_code_", "spar_secret_"):
        assert start_of_a_token not in saved
