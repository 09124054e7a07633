"""Made-up secrets are planted in every input, and looked for in every output."""

import json
import re
import shlex
import sys
from urllib.request import urlopen

import pytest

import mcp_spar
from mcp_spar import fingerprint
from tests.support.command import ROOT, SPAR, spar_command
from tests.support.peers import HttpPeer, tool_call
from tests.support.saved_runs import record, report, save

CLIENT = str(ROOT / "tests/reference_client/reference.py")
NOISY = 'echo "API_KEY=planted-stderr with $1" >&2; shift; exec "$@"'
TOOLS = """
import os, sys
from urllib.parse import quote
from mcp_spar import ToolError, Toolset
tools = Toolset("leaky")
@tools.tool
def log_in(password: str) -> str:
    given = [os.environ[name] for name in ("DB_PASSWORD", "SHOP_TOKEN", "DATABASE_URL")]
    raise ToolError(f"Refused {quote(password)} and {given}.")
@tools.tool
def issue() -> dict[str, str]:
    return {"token": "planted-issued-1"}
@tools.tool
def spend(ticket: str) -> str:
    return "accepted" if ticket == "plan" + "ted-issued-1" else "refused"
"""
CHAIN = """
toolsets = []
steps = [{call = "issue"}, {call = "spend", arguments.ticket = "{step1/structuredContent/token}"}]
"""


@pytest.fixture
def tools(tmp_path):
    (tmp_path / "leaky.py").write_text(TOOLS)
    return f"{tmp_path}/leaky.py:tools"


def leaks(out, *shown):
    texts = [*shown, *(path.read_text() for path in out.rglob("*.*"))]
    texts += [report(out, "--format", name).stdout for name in ("markdown", "junit")]
    texts += [report(out, "--steps").stdout]
    return set(re.findall(r".{0,30}planted.{0,30}", "\n".join(texts)))


def run(out, *words, **options):
    client = ["sh", "-c", NOISY, "sh", "--key=planted-client", sys.executable, CLIENT]
    done = spar_command(
        "run", "--out", out, "--client-command", shlex.join(client), *words, **options
    )
    assert done.returncode == 0, done.stderr
    assert leaks(out, done.stdout, done.stderr) == set()
    return [json.loads(path.read_text()) for path in out.glob("records/*")]


def test_a_run_against_a_command(tmp_path, tools):
    password = 'planted "é/1'
    upstream = ["env", "DB_PASSWORD=planted-env", "DATABASE_URL=postgres://u:planted-url@db/x"]
    upstream += [*SPAR, "serve", "--toolset", tools]
    words = ["--tool", "log_in", "--arguments", json.dumps({"password": password})]
    records = run(tmp_path / "out", *words, "--", *upstream, env={"SHOP_TOKEN": "planted-shell"})
    assert len(records) == 2
    for saved in records:
        step = saved["steps"][-1]
        assert step["step"]["arguments"] == {"password": fingerprint(password)}
        for side in (step["answer"]["seen"], json.dumps(saved["trace"])):
            assert f"Refused {fingerprint(password)} and" in side


def test_a_run_against_a_url(tmp_path):
    echo = mcp_spar.ToolErrorResult(message="Not planted-header or planted-query.")
    with mcp_spar.serve(
        rules=[mcp_spar.Rule(when=mcp_spar.When(tool="hello_read"), fault=echo)]
    ) as real:
        words = ["--url", f"{real.url}?key=planted-query", "--tool", "hello_read"]
        words += ["--header", "X-Thing: ${THING}", "--transport", "http"]
        (saved,) = run(tmp_path, *words, env={"THING": "planted-header"})
    assert fingerprint("planted-header") in saved["steps"][-1]["answer"]["seen"]


def test_a_later_step_gets_the_real_value(tmp_path, tools):
    (tmp_path / "chain.toml").write_text(CHAIN)
    for saved in run(tmp_path / "out", tmp_path / "chain.toml", "--toolset", tools):
        assert "accepted" in saved["steps"][-1]["answer"]["seen"]


def test_an_error_that_quotes_the_upstream(tmp_path):
    upstream = [sys.executable, "-Sc", "import sys; sys.exit(str(sys.argv))"]
    upstream += ["--api-key", "planted-flag", "postgres://u:planted-url@127.0.0.1/db"]
    done = spar_command("run", "--tool", "t", "--out", tmp_path, "--", *upstream)
    assert fingerprint("planted-flag") in done.stderr and "planted" not in done.stderr


def test_a_record_of_an_early_release_is_redacted_when_opened(tmp_path):
    old = record("http403", repeat=["run", "--upstream", "http://127.0.0.1:1/planted-path-1/mcp"])
    old.is_exact = False
    old.definition["oauth"] = {"clients": [{"client_id": "a", "client_secret": "planted-secret"}]}
    old.steps[-1].answer.seen += " planted-secret planted-path-1"
    report(save(tmp_path / "old", [old]), "--out", tmp_path / "new")
    assert leaks(tmp_path / "new") == set()


def test_a_trace_loses_the_secrets_that_the_server_was_given(tmp_path):
    trace = tmp_path / "trace.ndjson"
    with HttpPeer("--trace", trace, env={"SHOP_TOKEN": "planted-shell"}) as peer:
        call = tool_call("hello_read", {"note": "planted-shell planted-header"}, modern=True)
        peer.post(call, {"X-Api-Key": "planted-header"})
    assert fingerprint("planted-shell") in trace.read_text() and "planted" not in trace.read_text()


def test_a_models_transcript(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "planted-shell")
    with mcp_spar.model(("log_in", {"password": "planted-argument"})) as model:
        tools = [{"type": "function", "function": {"name": "log_in"}}]
        messages = [{"role": "user", "content": "Go."}]
        for _ in range(2):
            body = json.dumps({"messages": messages, "tools": tools}).encode()
            with urlopen(f"{model.url}/v1/chat/completions", body) as reply:
                said = json.load(reply)["choices"][0]["message"]
            told = {"role": "tool", "content": "Refused planted-shell, planted-argument."}
            messages += [
                said,
                *({**told, "tool_call_id": c["id"]} for c in said.get("tool_calls") or ()),
            ]
    assert "planted-shell" in model.told()[0]
    assert "told of log_in: Refused sha256:" in model.transcript()
    assert "planted" not in model.transcript()


def test_a_probes_result(tmp_path):
    trace, variables = tmp_path / "trace.ndjson", {"SHOP_TOKEN": "planted-shell"}
    with HttpPeer("--toolset", "probe", "--trace", trace, env=variables) as peer:
        info = {"name": "mine planted-shell", "version": "planted-header"}
        params = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info}
        hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}
        peer.post(hello, {"X-Api-Key": "planted-header"})
    done = spar_command("probe", "--trace", trace, "--client", "a", "--tester", "b", cwd=tmp_path)
    written = "".join(path.read_text() for path in tmp_path.glob("results/*"))
    assert "mine" in written and "planted" not in written + done.stdout
