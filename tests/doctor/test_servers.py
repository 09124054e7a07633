"""The doctor against real processes and sockets, most of them from our own catalogue."""

import json
import socket
import sys

import psutil
import pytest
from yarl import URL

import mcp_spar
from mcp_spar.doctor import tool_list
from mcp_spar.doctor.draft import ExaminedServer
from mcp_spar.doctor.examination import config_of
from mcp_spar.doctor.explain import slowness
from mcp_spar.doctor.quoting import Quoter
from mcp_spar.host_configs.table import HOSTS
from mcp_spar.mcp_client.oauth_metadata import may_fetch
from mcp_spar.process.child import is_alive
from mcp_spar.protocol.target import HttpTarget, StdioTarget
from tests.support.command import SPAR


def entry(*words, **fields):
    return {"mcpServers": {"a": {"command": words[0], "args": list(words[1:]), **fields}}}


def test_a_healthy_server_shows_the_tools_that_its_filters_leave(doctor):
    text = entry(*SPAR, "serve", excludeTools=["hello_write"])
    report = doctor("--call", "hello_read", host="gemini-cli", text=text)
    assert (report["findings"], report["servers"][0]["tools"]) == ([], ["hello_read"])


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ("exit-at-start", "launch error: The server crashed with exit code"),
        ("stdout-banner", "handshake warning: The server wrote"),
        ("unknown-revision", "handshake error: No common protocol revision"),
        ("modern-only", "speaks only 2026-07-28"),
        ("schema-root-any-of", "discovery error: The tool list is invalid"),
        ("output-schema-broken-ref", "leads nowhere (#/$defs/Missing)"),
        ("schema-boolean-legacy", "true or false for a property's schema"),
        ("null-cursor", "`nextCursor` is null"),
        ("no-cache-hints", "requires ttlMs and cacheScope"),
        ("repeated-cursor", "never ends"),
        ("tool-error", "call error: hello_read ran and reported an error"),
    ],
)
def test_the_catalogue_over_stdio(doctor, scenario, expected):
    text = entry(*SPAR, "serve", scenario)
    assert expected in doctor("--call", "hello_read", host="gemini-cli", text=text)["said"]


@pytest.mark.parametrize("scenario", ["schema-recursive", "schema-ref-in-any-of", "schema-boolean"])
def test_an_odd_but_legal_schema_is_no_finding(doctor, scenario):
    assert doctor("--", *SPAR, "serve", scenario)["said"] == ""


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (b'\xef\xbb\xbf{"jsonrpc":"2.0"}', "byte-order mark"),
        (b'{"jsonrpc":"2.0","method":"\xb3"}', "is not UTF-8"),
        (b'ready{"jsonrpc":"2.0"}', "ran into a message"),
    ],
)
def test_a_spoilt_message_is_told_from_a_log_line(doctor, line, expected):
    code = f"import os; os.write(1, {line!r} + bytes([10]))"
    assert expected in doctor("--", sys.executable, "-S", "-c", code)["said"]


def test_a_silent_server_is_named_and_ended(doctor, tmp_path):
    code = "import os, time; open('pid', 'w').write(str(os.getpid())); time.sleep(600)"
    said = doctor("--timeout", "3", "--", sys.executable, "-S", "-c", code)["said"]
    assert "handshake error: The server was silent" in said
    pid = int((tmp_path / "pid").read_text())
    assert not (psutil.pid_exists(pid) and is_alive(psutil.Process(pid)))


def test_a_start_past_the_hosts_limit(doctor):
    text = f"[mcp_servers.a]\ncommand = '{SPAR[0]}'\nargs = ['-m', 'mcp_spar', 'serve']\n"
    said = doctor("--timeout", "60", host="codex", text=text + "startup_timeout_ms = 1")["said"]
    assert "raise `startup_timeout_ms`" in said


@pytest.mark.parametrize(
    ("fields", "seconds", "expected"),
    [
        ({}, 9, []),
        ({}, 11, ["warning"]),
        ({}, 31, ["error"]),
        ({"startup_timeout_sec": 20}, 11, []),
    ],
)
def test_a_limit_that_only_older_versions_have_is_a_doubt(fields, seconds, expected):
    config = config_of(StdioTarget(("server",)), HOSTS["codex"])
    draft = ExaminedServer(config.entries[0], config, Quoter())
    draft.fields |= fields
    slowness(draft, seconds)
    assert [finding.severity for finding in draft.findings] == expected


@pytest.mark.parametrize(
    ("target", "expected"),
    [(HttpTarget("http://127.0.0.1/mcp"), ["error"]), (StdioTarget(("server",)), [])],
)
def test_a_start_up_limit_depends_on_the_transport(target, expected):
    config = config_of(target, HOSTS["qwen-code"])
    slowness(draft := ExaminedServer(config.entries[0], config, Quoter()), 8)
    assert [finding.severity for finding in draft.findings] == expected


def test_a_description_that_the_host_cuts():
    config = config_of(StdioTarget(("server",)), HOSTS["claude-code"])
    draft = ExaminedServer(config.entries[0], config, Quoter())
    sizes = {"brief": 1_000, "wordy": 20_000}
    tool_list.check_lengths(draft, [{"name": n, "description": "x" * sizes[n]} for n in sizes])
    (finding,) = draft.findings
    assert finding.message == "The description of wordy is too long for Claude Code."


def test_a_result_with_broken_blocks_is_an_error(doctor):
    broken = mcp_spar.Patch(set={"/content": [None, 5]})
    rule = mcp_spar.Rule(when=mcp_spar.When(tool="hello_read"), fault=broken)
    with mcp_spar.serve(rules=[rule]) as server:
        said = doctor("--url", server.url, "--call", "hello_read")["said"]
    assert "call error: The result of hello_read is invalid: `content[0]`" in said


def test_a_variable_that_the_host_withholds(doctor, monkeypatch):
    monkeypatch.setenv("NOTES_KEY", "plum-sentinel")
    args = json.dumps(["-c", "import os; os.environ['NOTES_KEY']"])
    report = doctor(host="codex", text=f"[mcp_servers.a]\ncommand = '{SPAR[0]}'\nargs = {args}")
    assert "Add it to `env_vars`" in report["said"]
    assert "sentinel" not in report["raw"]


def test_no_secret_is_printed_even_when_the_server_echoes_it(doctor):
    code = "import os, sys; sys.exit(str([os.environ['A'], os.environ['B_TOKEN'], *sys.argv]))"
    args = ["--api-key", "one-sentinel", "--token=two-sentinel", "db://u:three-sentinel@h/x"]
    text = entry(
        SPAR[0], "-c", code, *args, env={"A": "four-sentinel", "B_TOKEN": "sentinel", "N": 1}
    )
    text["mcpServers"]["b"] = {
        "url": "http://u:five-sentinel@127.0.0.1:1/mcp?k=six-sentinel",
        "headers": {"X-Thing": "seven-sentinel"},
    }
    report = doctor("--server", "a", host="claude-code", text=text)
    assert "The end of its stderr:\n['<hidden>', '<hidden>'" in report["said"]
    assert "sentinel" not in report["raw"]
    assert "sentinel" not in doctor("--no-launch", host="claude-code", text=text)["raw"]


def test_the_wrong_transport_and_the_wrong_path(doctor):
    with mcp_spar.serve("success") as server:
        text = {"mcpServers": {"a": {"url": server.url}}}
        assert 'Set "type": "streamableHttp"' in doctor(host="cline", text=text)["said"]
        assert f"Use {server.url}," in doctor("--url", server.url.replace("/mcp", "/x"))["said"]
        assert doctor("--url", server.url)["said"] == ""
        assert doctor("--url", server.url.replace("/mcp", "/sse"))["said"] == ""


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ("handshake-html", "not an MCP endpoint"),
        ("redirect301", "redirects (HTTP 301)"),
        ("redirect307", "/mcp/, which answers"),
        ("no-content-type", "The handshake worked, so the URL is right"),
        ("connection-closed", "The handshake worked, so the URL is right"),
        ("http401-list", "Sign-in is required"),
        ("http403-list", "discovery error: POST"),
        ("oauth-sign-in", "chain is in order"),
        ("oauth-openid-only", "chain is in order"),
        ("oauth-issuer-openid-appended", "chain is in order"),
        ("oauth-metadata-elsewhere", "chain is in order"),
    ],
)
def test_the_catalogue_over_http(doctor, scenario, expected):
    with mcp_spar.serve(scenario) as server:
        assert expected in doctor("--url", server.url, "--call", "hello_read")["said"]


def test_a_redirect_that_adds_a_slash_and_leaves_the_origin(doctor, scenario_file):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        headers = {"Location": f"http://127.0.0.1:{closed.getsockname()[1]}/mcp/"}
        fault = {"type": "http-reply", "status": 307, "headers": headers}
        with mcp_spar.serve(scenario_file(rules=[{"when": {}, "fault": fault}])) as server:
            said = doctor("--url", server.url)["said"]
    assert "did not follow it" in said
    assert "try /mcp/ in the entry" in said


def test_a_refused_token_and_a_broken_chain(doctor, scenario_file):
    rule = {
        "when": {"path": "/.well-known/oauth-authorization-server"},
        "fault": {"type": "http-reply", "status": 200, "json": {"issuer": "other"}},
    }
    with mcp_spar.serve(scenario_file(oauth={}, rules=[rule])) as server:
        report = doctor("--url", server.url, "--bearer", "old-sentinel")
    assert "refused the token" in report["said"]
    assert "gives its `issuer` as other" in report["said"]
    assert "sentinel" not in report["raw"]


def test_the_rule_on_where_a_server_may_send_the_doctor():
    """Only the rule is asked. Nothing is fetched."""
    public = URL("https://mcp.example.com/mcp")
    assert may_fetch(public, URL("https://auth.example.com/x"))
    for address in ("http://auth.example.com/x", "https://localhost/x", "https://10.0.0.1/x"):
        assert not may_fetch(public, URL(address))
