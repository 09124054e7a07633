"""The TypeScript SDK under faults, and all four SDKs at sign-in."""

from tests.support.command import run_cells, verdicts_of
from tests.support.sdk_behaviour import CLIENTS, assert_as_known


def test_both_typescript_lines_behave_as_known(tmp_path):
    assert_as_known(tmp_path, CLIENTS[2:])


def test_every_sdk_signs_in_and_is_measured_on_an_expired_token(tmp_path):
    words = [word for client in CLIENTS for word in ("--client", client)]
    cells = run_cells(tmp_path, "oauth-token-expiry", "--transport", "http", *words)
    checks = ("signs-in", "refreshes-once", "recovers")
    measured = {c["version"]: [verdicts_of(c, check)[0] for check in checks] for c in cells}
    assert measured == {
        "2.4.1": ["pass", "pass", "pass"],
        "1.30.0": ["pass", "warn", "pass"],  # It signs in again in place of refreshing.
        "2.6.0": ["pass", "pass", "pass"],
        "1.32.3": ["pass", "pass", "pass"],
    }


def test_the_sdks_are_given_a_client_and_the_whole_redirect(tmp_path):
    scenarios = ("oauth-iss-wrong", "oauth-client-document", "oauth-pre-registered-secret")
    words = ("--client", "python-sdk", "--client", "ts-sdk-auto", "--transport", "http")
    cells = run_cells(tmp_path, *scenarios, "oauth-issuer-changed", *words)
    assert [(c["client"], c["scenario"]) for c in cells if c["verdict"] != "pass"] == []


def test_the_sdks_subscribe_and_follow_a_task_where_they_can(tmp_path):
    words = ("--client", "python-sdk", "--client", "ts-sdk-auto", "--transport", "http")
    cells = run_cells(tmp_path, "cache-invalidated", "task-needs-input", *words)
    others = [(c["client"], c["scenario"], c["verdict"]) for c in cells if c["verdict"] != "pass"]
    assert others == [("python-sdk", "task-needs-input", "n/a")]
