"""Real clients of both eras fill the capability report, over each transport on its own."""

import json

import pytest

from mcp_spar.probe.features import capabilities_in
from tests.support.command import run_cells

IN_BOTH_ERAS = {
    *("tools/list", "tools/call", "resources/list", "resources/read", "prompts/list"),
    *("prompts/get", "handle", "structured-result", "tool-error", "resource-link"),
    *("resource-template", "search-fetch", "elicitation/create", "sampling/createMessage"),
    *("roots/list", "declared-vs-used"),
}
MODERN = {"modern-era", "server/discover", "per-request-capabilities", "input-required-retry"}
LEGACY = {"legacy-era", "initialize", "notifications/initialized"}
OVER_HTTP = {
    *("header-mcp-protocol-version", "bearer-token", "oauth-resource-metadata", "oauth-pkce"),
    *("oauth-registration", "oauth-resource-parameter", "oauth-refresh", "oauth-step-up"),
    *("oauth-refresh-early", "oauth-pre-registered", "oauth-client-document"),
}


def probed(out, client, transport):
    """The IDs of the rows, by result."""
    run_cells(out, "probe", "--client", client, "--transport", transport)
    saved = [json.loads(path.read_text()) for path in out.rglob("*.json")]
    rows = capabilities_in(*(record["trace"] for record in saved if "trace" in record)).features
    return {
        result: {id for id, row in rows.items() if row.result == result}
        for result in ("yes", "partial", "no", "unknown")
    }


@pytest.mark.parametrize("transport", ["http", "stdio"])
@pytest.mark.parametrize(
    ("client", "spoken", "unspoken", "headers"),
    [
        ("python-sdk@2.4.1", MODERN, LEGACY, {"header-mcp-name", "header-mcp-param"}),
        ("ts-sdk@2.6.0", LEGACY, MODERN, {"header-mcp-session-id", "get-stream"}),
    ],
)
def test_an_sdk_earns_the_rows_of_its_era(tmp_path, transport, client, spoken, unspoken, headers):
    rows = probed(tmp_path, client, transport)
    assert rows["yes"] >= IN_BOTH_ERAS | spoken
    assert rows["unknown"] >= unspoken
    assert rows["yes" if transport == "http" else "unknown"] >= OVER_HTTP | headers
    assert rows["no"] == rows["partial"] == set()


def test_a_host_carries_a_handle_and_lacks_only_what_it_does_not_declare(tmp_path):
    rows = probed(tmp_path, "claude-code", "stdio")
    assert rows["yes"] >= {"handle", "elicitation/create", "roots/list", "list-changed", *MODERN}
    assert rows["no"] == {"sampling/createMessage"}
