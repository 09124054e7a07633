"""Every scenario of the catalogue's groups is decided for a real client."""

from mcp_spar.scenarios.loader import load_file
from tests.support.catalogue import wire_scenarios
from tests.support.command import run_cells

# The Python SDK is the cheapest to run, but it is no host, speaks the modern era and has no tasks.
OTHER_CLIENTS = {
    "modern-only": "ts-sdk@2.6.0",
    "tool-added-before-next-turn": "claude-code",
    "cache-expires-before-next-turn": "claude-code",
    "launcher-grandchild": "ts-sdk@2.6.0",
}
KNOWN = {
    "session-lost": "pass",
    "write-then-reset": "fail",
    "discover-exit": "warn",
    "launcher-grandchild": "warn",
    "wrong-id": "warn",
    "cancelled-call": "pass",
    "discover-invalid-params": "pass",
    "ignores-sigterm": "pass",
    "paged-tools": "pass",
    "sse-resume": "pass",
    "tool-added-before-next-turn": "pass",
}


def test_every_scenario_is_decided(tmp_path):
    runs = {}
    for name, path in wire_scenarios().items():
        transport = "stdio" if load_file(path).why_not_run_on("http") else "http"
        usual = "ts-sdk-auto" if name.startswith("task-") else "python-sdk@2.4.1"
        client = OTHER_CLIENTS.get(name, usual)
        runs.setdefault((client, transport), []).append(name)
    verdicts = {}
    for number, ((client, transport), names) in enumerate(runs.items()):
        cells = run_cells(
            tmp_path / str(number), *names, "--client", client, "--transport", transport
        )
        assert len(cells) == len(names)
        verdicts |= {cell["scenario"]: cell["verdict"] for cell in cells}
    assert [name for name, found in verdicts.items() if found in ("n/a", "inconclusive")] == []
    assert {name: verdicts[name] for name in KNOWN} == KNOWN
