"""The scripted model's replies parse in the vendors' own libraries."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import mcp_spar
from mcp_spar.clients.install import PipInstaller
from mcp_spar.scripted_model.environment import model_variables
from tests.support.command import ROOT

PROGRAM = Path(__file__).with_name("vendor_libraries.cjs")
MODULES = os.environ.get("NODE_PATH") or str(ROOT / ".tools" / "npm" / "node_modules")
NEEDS = (PROGRAM.parent / "needs" / "agents.txt").read_text().split()
# Amazon's library would otherwise look for credentials at the address of a cloud's metadata.
ENV = {"PATH": os.environ["PATH"], "NODE_PATH": MODULES, "AWS_EC2_METADATA_DISABLED": "true"}


def output_of(command, model, home):
    env = {**ENV, "HOME": str(home)}
    env |= model_variables(model.url, env)
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("stream", ["", "stream"])
@pytest.mark.parametrize("api", ["chat", "responses", "messages", "gemini", "boto3", "ollama"])
def test_a_conversation_with_single_and_parallel_calls(api, stream, tmp_path):
    program = ["node", PROGRAM]
    if pinned := [word for word in NEEDS if word.startswith(f"{api}==")]:
        program = [PipInstaller.of_library(pinned[0]).python, PROGRAM.with_suffix(".py")]
    with mcp_spar.model(("save", {"n": 1}), [("save", {"n": 2}), ("save", {"n": 3})]) as model:
        assert output_of([*program, api, stream], model, tmp_path) == "Done.\n"
    assert model.told("save") == ["fx_save got 1", "fx_save got 2", "fx_save got 3"]


def test_what_an_agent_asks_beside_the_chat(tmp_path):
    with mcp_spar.model() as model:
        said = output_of(["node", PROGRAM.with_name("vendor_services.cjs")], model, tmp_path)
    assert json.loads(said) == {
        "models": ["scripted", "scripted", "models/scripted", "mine"],
        "conversation": ["Before.", "Go.", "Done."],
        "stored": ["Done.", "Go.", "Long."],
        "like_the_first": [True, False, True],
        "dimensions": [8, 5],
        "flagged": [False, False],
        "counted": [True, True, True],
        "deleted": 404,
        "unknown": "404 The scripted model has no such endpoint: GET /v1/files.",
    }
