import json
import signal
import subprocess
import sys

import psutil
import pytest
from click.testing import CliRunner

from mcp_spar.base.errors import InputError
from mcp_spar.call.script import CallStep, parse_script
from mcp_spar.cli.commands.call import command
from mcp_spar.process.child import is_alive
from tests.mcp_client.test_stdio import ODD_SERVER
from tests.support.command import SPAR, eventually, spar_command
from tests.support.in_process import served

SECRET = "hunter2hunter"


def call(*words, **options):
    return CliRunner().invoke(
        command, list(map(str, words)), standalone_mode=False, catch_exceptions=False, **options
    )


def returning(result, *options):
    """Calls a tool that gives `result`."""
    done = call("echo", json.dumps(result), *options, "--", *ODD_SERVER)
    return done.return_value, done.stdout, done.stderr.partition("The server sent a line")[0]


@pytest.fixture(scope="module")
def url():
    with served("--toolset", "workbench", "--toolset", "conformance") as server:
        yield server.url


def test_with_no_tool_it_lists_what_the_server_offers(url):
    text = call("--url", url).stdout
    assert 'list_tasks(query?: string, status?: "open" | "in_progress" | "done")' in text
    assert "workbench://tasks (tasks, application/json)" in text
    assert "Resource templates (" in text
    assert "test_prompt_with_arguments(arg1, arg2)" in text
    assert json.loads(call("--url", url, "--json").stdout)["revision"] == "2026-07-28"


def test_reads_a_resource_and_gets_a_prompt(url):
    assert len(json.loads(call("--url", url, "--resource", "workbench://tasks").stdout)) == 3
    done = call("--prompt", "test_prompt_with_arguments", '{"arg1":"x1","arg2":"y"}', "--url", url)
    assert done.stdout.startswith("user: ")
    assert "x1" in done.stdout


def test_arguments_come_from_a_file_or_stdin(url, tmp_path):
    (file := tmp_path / "arguments.json").write_text('{"id": "T-102"}\r\n', encoding="utf-16")
    assert "importer" in call("get_task", f"@{file}", "--url", url).stdout
    assert "importer" in call("get_task", "-", "--url", url, input=file.read_bytes()).stdout


def test_the_kinds_of_outcome_differ(url):
    assert returning({"content": []}) == (0, "", "Success, with no content.\n")
    refusal = {"content": [{"type": "text", "text": "No."}], "isError": True}
    assert returning(refusal) == (1, "", "Tool error: No.\n")
    assert returning({"structuredContent": {"a": 1}}) == (0, '{\n  "a": 1\n}\n', "")
    status, _, said = returning({})
    assert (status, 'no "content" array' in said) == (1, True)
    done = call("get_tsk", "--url", url)
    assert done.return_value == 1
    assert "Protocol error -32602" in done.stderr
    assert "Did you mean 'get_task'?" in done.stderr
    assert json.loads(call("get_tsk", "--url", url, "--json").stdout)["error"]["code"] == -32602


def test_input_required_is_shown_with_its_question():
    question = {"method": "elicitation/create", "params": {"message": "Which city?"}}
    status, _, said = returning({"resultType": "input_required", "inputRequests": {"q": question}})
    assert status == 1
    assert 'q: elicitation/create "Which city?"' in said


@pytest.mark.parametrize("options", [[], ["--transcript"], ["--json"]])
@pytest.mark.parametrize("is_error", [False, True])
def test_server_text_cannot_act_on_the_terminal(options, is_error):
    text = "a\x1b]0;title\x07\x9b2J\r\u202e\ud800z"
    result = {"content": [{"type": "text", "text": text}], "isError": is_error}
    _, out, err = returning(result, *options)
    assert "\\u001b]0;title\\u0007\\u009b2J" in out + err
    assert (out + err).replace("\n", "").isprintable()


def test_the_transcript_has_the_handshake_and_no_credential(url):
    words = ["get_task", json.dumps({"id": SECRET + "2", "password": "swordfish"}), "--transcript"]
    words += ["--url", f"{url}?key={SECRET}1", "-H", f"X-Key: {SECRET}2", "--revision", "legacy"]
    said = call(*words, env={"MCP_SPAR_BEARER": SECRET + "3"}).output
    assert '> {"jsonrpc":"2.0","id":1,"method":"initialize"' in said
    assert '< {"jsonrpc":"2.0","id":1,"result":' in said
    assert ">   authorization: Bearer sha256:" in said
    assert SECRET not in said
    assert "swordfish" not in said


def test_a_crash_shows_stderr_without_the_secrets_that_the_server_was_given():
    code = "import os, sys; sys.exit('Bad key ' + os.environ['SHOP_API_KEY'])"
    done = call("--", sys.executable, "-Sc", code, env={"SHOP_API_KEY": SECRET})
    assert done.return_value == 1
    assert "exited with code 1" in done.stderr
    assert "Bad key sha256:" in done.stderr


def test_a_script_goes_on_after_errors_and_prints_a_json_line_for_each_step(url):
    script = (
        '# A comment\r\ncall get_task {"id": "T-9"}\r\n\r\n{"method": "tools/list"}\r\n{"cut": \r\n'
        '{"jsonrpc": "2.0", "id": "mine", "method": "ping"}\r\nnotifications/roots/list_changed'
    )
    done = call("--script", "-", "--json", "--revision", "legacy", "--url", url, input=script)
    assert done.return_value == 1
    assert [(row["line"], row["outcome"]) for row in map(json.loads, done.stdout.splitlines())] == [
        (2, "tool-error"),
        (4, "result"),
        (5, "protocol-error"),
        (6, "result"),
        (7, "sent"),
    ]


def outcomes(script, *server):
    done = call("--script", "-", "--json", *server, input=script)
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_a_pasted_conversation_makes_its_own_handshake(url):
    params = {"protocolVersion": "2025-03-26", "clientInfo": {"name": "mine", "version": "1"}}
    script = json.dumps({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params})
    script += '\n{"jsonrpc": "2.0", "method": "notifications/initialized"}\nping'
    said = call("--script", "-", "--transcript", url, input=script).stdout
    assert '< {"jsonrpc":"2.0","id":0,"result":{"protocolVersion":"2025-03-26"' in said
    assert '"clientInfo":{"name":"mine"' in said
    assert said.count("notifications/initialized") == 1
    with pytest.raises(InputError, match="has no initialize"):
        outcomes(script, "--revision", "modern", url)


def test_a_script_with_ping_takes_the_legacy_era_if_there_is_one(url):
    listed, pinged = outcomes("list\nping", url)
    assert (listed["result"]["revision"], pinged["outcome"]) == ("2025-11-25", "result")
    listed, pinged = outcomes("list\nping", "--", *SPAR, "serve", "--revision", "2026-07-28")
    assert (listed["result"]["revision"], pinged["error"]["code"]) == ("2026-07-28", -32601)


def test_a_natural_slip_gets_its_next_step(url):
    assert "name no tool" in call("tools/list", url).stderr
    assert "--script" in call("ping", url).stderr
    assert "--resource" in call(url, "workbench://tasks").stderr
    assert "many end in /mcp" in call(url.removesuffix("/mcp")).stderr
    assert "leave out the quotes" in call("--", "python server.py").stderr


def test_a_script_stops_when_the_server_is_gone():
    done = call("--script", "-", "--", *ODD_SERVER, input="call dies\nping\n")
    assert "nothing from line 2 on was sent" in done.stderr
    assert "out of luck" in done.stderr


def test_a_raw_line_keeps_its_spaces():
    assert parse_script("raw  a ", "s") == [CallStep("raw", data=b" a ", text="raw  a", line=1)]


@pytest.mark.parametrize("line", ["cal x", "call x {a}", "wait soon", "ping []", "initialize"])
def test_a_bad_script_names_its_line(line):
    with pytest.raises(InputError, match=r"steps\.txt, line 2: "):
        parse_script(f"ping\n{line}", "steps.txt")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Name one server"),
        (["--url", "URL", "--", "x"], "Name one server"),
        (["t", "{a: 1}", "--", "x"], "not valid JSON"),
        (["--", ""], "command is empty"),
        (["t", "[]", "--", "x"], "must be a JSON object"),
        (["t", "--resource", "r", "--", "x"], "only one of"),
        (["--bearer", "t", "--", "x"], "is for HTTP"),
        (["--url", "URL", "-H", "nothing"], "Name: value"),
    ],
)
def test_bad_usage(words, message, url):
    with pytest.raises(InputError, match=message):
        call(*(url if word == "URL" else word for word in words))


def test_takes_a_server_by_name_from_a_config_file(tmp_path):
    entry = {"command": SPAR[0], "args": [*SPAR[1:], "serve"]}
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": {"a": entry, "b": entry}}))
    home = {"PATH": "", **dict.fromkeys(("HOME", "USERPROFILE", "XDG_CONFIG_HOME"), str(tmp_path))}
    for words in (["--config", ".mcp.json"], ["--host", "cursor"]):
        done = spar_command("call", "hello_read", "--server", "b", *words, cwd=tmp_path, env=home)
        assert (done.returncode, done.stdout) == (0, "Hello.\n"), done.stderr
        (tmp_path / ".cursor").mkdir(exist_ok=True)
        (tmp_path / ".cursor/mcp.json").write_bytes((tmp_path / ".mcp.json").read_bytes())


def test_a_signal_leaves_no_server_behind():
    words = [
        *SPAR,
        "call",
        "--transcript",
        "--",
        sys.executable,
        "-Sc",
        "import time;time.sleep(60)",
    ]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as caller:
        caller.stdout.readline()
        children = psutil.Process(caller.pid).children()
        caller.terminate()
        assert caller.wait(30) == 128 + signal.SIGTERM
    assert children
    eventually(lambda: not any(map(is_alive, children)))


@pytest.mark.parametrize(
    ("scenario", "transport", "status", "words"),
    [
        ("tool-error", "stdio", 1, "Tool error: "),
        ("rpc-error", "stdio", 1, "Protocol error -32603"),
        ("server-exit", "stdio", 1, "The server exited with code"),
        ("stdout-noise", "stdio", 0, "not JSON-RPC"),
        ("http401", "http", 1, "--bearer"),
        ("http503", "http", 1, "retry-after"),
        ("html-reply", "http", 1, "text/html"),
        ("connection-reset", "http", 1, "The connection ended before the answer"),
        ("sse-cut", "http", 1, "The connection ended before the answer"),
    ],
)
def test_says_what_the_catalogue_s_broken_servers_did(scenario, transport, status, words):
    if transport == "stdio":
        done = call("hello_read", "--", *SPAR, "serve", scenario)
    else:
        with served(scenario) as server:
            done = call("hello_read", "--url", server.url)
    assert (done.return_value, words in done.stderr) == (status, True), done.output


def test_a_list_that_failed_is_not_called_empty():
    done = call("--", *SPAR, "serve", "always-error", "--init-ok")
    assert done.stdout == "Error-Test-Server 1.0 (2024-11-05, stdio)\n"
    assert done.stderr.startswith("tools/list failed.")
