"""The toolsets that the docs show do what the docs say."""

import json
import re

from tests.support.command import ROOT, eventually
from tests.support.dialogue import OverStdio
from tests.support.peers import MODERN, StdioPeer, text_of
from tests.support.simulator import SimulatorProcess


def example_in(page):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.search(r"```python\n(.*?)```", text, re.DOTALL)[1]


def test_the_notes_example(tmp_path):
    (file := tmp_path / "notes.py").write_text(example_in("scenarios.md"))
    with StdioPeer("--toolset", str(file)) as server:
        talk, note = OverStdio(server).begin(MODERN), {"uri": "note://milk"}
        assert talk.call("save", name="milk", text="Buy milk.")["structuredContent"]["count"] == 1
        assert talk.result("resources/read", note)["contents"][0]["text"] == "Buy milk."
        response, _ = talk.answering(
            "tools/call", {"name": "clear"}, lambda _: {"action": "accept"}
        )
        assert text_of(response) == "Deleted."
        assert talk.error("resources/read", note)["message"] == "Resource not found"


def test_the_backend_example(tmp_path):
    def health(service="payment-gateway"):
        return json.loads(text_of(server.call("health", {"service": service, "tenant": "acme"})))

    with SimulatorProcess() as simulator:
        code = example_in("../examples/labs/ops.md").replace("http://127.0.0.1:8082", simulator.url)
        (file := tmp_path / "mine.py").write_text(code)
        with StdioPeer("--toolset", f"{file}:mine") as server:
            assert health() == {"health": "degraded"}
            assert health("../fault")["error"] == "INVALID_ARGUMENT"
            simulator.switch("empty")
            assert health()["error"] == "UPSTREAM_ERROR"
            eventually(lambda: "WARNING health failed with UPSTREAM_ERROR" in server.stderr)
