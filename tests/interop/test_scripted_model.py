"""The scripted model's replies parse in the vendors' own libraries."""

import os
import subprocess
from pathlib import Path

import pytest

import mcp_spar
from tests.support.command import ROOT

PROGRAM = Path(__file__).with_name("vendor_libraries.cjs")
MODULES = os.environ.get("NODE_PATH") or str(ROOT / ".tools" / "npm" / "node_modules")


@pytest.mark.parametrize("stream", ["", "stream"])
@pytest.mark.parametrize("api", ["chat", "responses", "messages", "gemini"])
def test_a_conversation_with_single_and_parallel_calls(api, stream):
    with mcp_spar.model(("save", {"n": 1}), [("save", {"n": 2}), ("save", {"n": 3})]) as model:
        env = {"PATH": os.environ["PATH"], "NODE_PATH": MODULES, **model.env}
        command = ["node", PROGRAM, api, stream]
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert done.stdout == "Done.\n", done.stderr
    assert model.told("save") == ["fx_save got 1", "fx_save got 2", "fx_save got 3"]
