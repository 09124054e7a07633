"""The token estimate, against a real tokenizer on the tool lists of real servers."""

import json
import shutil
import subprocess

import pytest

from mcp_spar.workflows.check.tokens import definition_text, estimate
from tests.support.command import ROOT, SPAR, spar_command

NPM = ROOT / ".tools/npm"
NODE = shutil.which("node") or "node"
OFFICIAL = NPM / "node_modules/@modelcontextprotocol"
SERVERS = {
    "everything": [NODE, OFFICIAL / "server-everything/dist/index.js", "stdio"],
    "filesystem": [NODE, OFFICIAL / "server-filesystem/dist/index.js", ROOT / "docs"],
    "memory": [NODE, OFFICIAL / "server-memory/dist/index.js"],
    "ops": [*SPAR, "serve", "--toolset", "ops"],
}
COUNT = """
const tokenizer = require("js-tiktoken").getEncoding("o200k_base");
const texts = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(texts.map(text => tokenizer.encode(text).length)));
"""


def definitions_of(command):
    tools = json.loads(spar_command("call", "--json", "--", *command).stdout)["tools"]
    return "".join(definition_text(tool | {"schema": tool["inputSchema"]}) for tool in tools)


def test_the_estimate_is_within_15_percent_of_o200k():
    texts = [definitions_of(command) for command in SERVERS.values()]
    counts = subprocess.check_output([NODE, "-e", COUNT], input=json.dumps(texts).encode(), cwd=NPM)
    real = dict(zip(SERVERS, json.loads(counts), strict=True))
    assert min(real.values()) > 300
    assert dict(zip(SERVERS, map(estimate, texts), strict=True)) == pytest.approx(real, rel=0.15)
