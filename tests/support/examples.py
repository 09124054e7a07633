"""What each client under examples/clients/ must be able to do."""

import json

from tests.support.command import run_cells

STREAMED = {
    "server": {"replies": "sse", "page_size": 1, "instructions": "Call odd first."},
    "tools": [{"name": "odd", "result": "caf\u00e9 \u2028 \U0001f94a"}],
    "steps": [{"list": "tools"}, {"call": "odd", "expect": ["succeeds"]}],
}
UNSUPPORTED = {"transports": ["http"], "steps": [{"call": "hello_read", "parallel": 2}]}


def check_example(command, folder):
    (folder / "mine").mkdir()
    for name, scenario in (("streamed", STREAMED), ("parallel", UNSUPPORTED)):
        (folder / "mine" / f"{name}.json").write_text(json.dumps({"rules": [], **scenario}))
    scenarios = ("tool-error", "http403", "sse-cut", "stdout-noise", folder / "mine")
    words = ("--client-command", command, "--timeout", "60", "--fail-on", "warn")
    cells = run_cells(folder / "run", *scenarios, *words)
    ran = {(c["scenario"], c["transport"]): c for c in cells if c["verdict"] != "n/a"}
    assert {place: cell["verdict"] for place, cell in ran.items()} == {
        ("tool-error", "http"): "pass",
        ("tool-error", "stdio"): "pass",
        ("http403", "http"): "pass",
        ("sse-cut", "http"): "pass",
        ("stdout-noise", "stdio"): "pass",
        ("streamed", "http"): "pass",
        ("streamed", "stdio"): "pass",
    }
    assert set(ran["streamed", "http"]["steps"][0]["tools"]) == {"hello_read", "hello_write", "odd"}
    assert ran["streamed", "http"]["not_observed"] == []
