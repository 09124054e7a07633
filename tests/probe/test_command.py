import json
import re
import signal
import subprocess
from datetime import date

import pytest

from mcp_spar.probe.features import FEATURES
from mcp_spar.probe.prompt import assistant_prompt, client_prompt
from mcp_spar.toolsets.builtin.probe import build
from mcp_spar.trace.reader import read_trace
from tests.probe.dialogue import Dialogue
from tests.support.command import ROOT, SPAR, spar_command, spar_in_process
from tests.support.peers import HttpCaller, StdioPeer, request, tool_call


def results_of(report):
    return {id: row["result"] for id, row in report["features"].items()}


def foreign_trace(talk):
    lines = [
        json.dumps({**entry, "ts": "2026-01-02T03:04:05Z"}, ensure_ascii=False)
        for entry in talk.entries
    ]
    return "\r\n".join(lines)


class Guided:
    """`mcp-spar probe`, read up to the point where it waits for the client."""

    def __init__(self, folder, *words, stdin=subprocess.PIPE, typed=None):
        self.folder, self.said = folder, ""
        self.process = subprocess.Popen(
            [*SPAR, "probe", "--http", "0", *words],
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            cwd=folder,
        )
        if typed:
            self.type(typed)
        self.until("Waiting for the client|Going on with")
        self.http = HttpCaller(re.search(r"http://127\S+", self.said)[0])

    def call(self, tool, arguments=None):
        return self.http.ask(tool_call(tool, arguments, modern=True))

    def rpc(self, method):
        return self.http.ask(request(method, modern=True))

    def type(self, line):
        print(line, file=self.process.stdin, flush=True)

    def until(self, pattern):
        while not re.search(pattern, self.said):
            line = self.process.stdout.readline()
            assert line, self.said
            self.said += line

    def result(self):
        self.until("Wrote")
        assert self.process.wait(30) == 0
        page = self.folder / re.search(r"Wrote (\S+)", self.said)[1]
        return json.loads(page.with_suffix(".json").read_text())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


def test_the_smoke_test_passes_and_leaves_the_default_trace_alone(own_cache):
    done = spar_command("probe", "--smoke", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["eras"]) == (0, ["modern", "legacy"])
    assert set(results_of(report).values()) == {"yes", "unknown"}
    assert not own_cache.exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_trace_cut_inside_a_character_loses_only_its_last_line(tmp_path, encoding):
    text = foreign_trace(Dialogue().ask("tools/list").ask("ping", result={"a": "é"}))
    (tmp_path / "t").write_bytes(text[: text.index("é") + 1].encode(encoding)[:-1])
    entries = read_trace(tmp_path / "t", strict=True)
    assert [entry["ts"] for entry in entries] == [1767323045.0] * 3


def test_a_foreign_trace_becomes_a_result_file(tmp_path):
    talk = Dialogue().ask("server/discover")
    talk.pid = 2
    (tmp_path / "t").write_text(foreign_trace(talk.ask("tools/list").ask("ping"))[:-9])
    words = ("--trace", "t", "--client", "My App", "--tester", "qa", "--json")
    report = json.loads(spar_in_process("probe", *words, cwd=tmp_path).stdout)
    found = results_of(report)
    assert (found["tools/list"], found["header-mcp-method"]) == ("yes", "unknown")
    page = tmp_path / "results" / f"my-app-qa-{date.today()}.md"
    assert "| `tools/list` | Lists tools | yes |" in page.read_text()
    assert json.loads(page.with_suffix(".json").read_text()) == report


def test_a_file_without_messages_is_pointed_out(tmp_path):
    (tmp_path / "t").write_text('{"ts": 1, "pi')
    done = spar_in_process("probe", "--trace", tmp_path / "t")
    assert (done.returncode, "holds no message" in done.stderr) == (0, True)


def test_one_client_is_picked_from_a_shared_trace(tmp_path):
    talk = Dialogue().handshake().ask("tools/list")
    talk.pid = 2
    talk.ask("initialize", {"clientInfo": {"name": "Other"}}).ask("prompts/list")
    (tmp_path / "t").write_text(foreign_trace(talk))
    assert "pools test 1, Other" in spar_in_process("probe", "--trace", tmp_path / "t").stderr
    shown = spar_in_process("probe", "--trace", tmp_path / "t", "--only", "other").stdout
    assert re.search(r"yes +prompts/list", shown)
    assert re.search(r"unknown +tools/list", shown)
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ((), "Stdin is closed"),
        (("--trace", "missing"), "Cannot read missing"),
        (("--trace", "notes"), "is not a trace"),
        (("--trace", "notes", "--client", "x"), "Add --tester"),
        (("--trace", "notes", "--oauth"), "--oauth has no effect with --trace"),
    ],
)
def test_bad_input_gets_one_message(tmp_path, words, problem):
    (tmp_path / "notes").write_text("Not a trace.\n")
    done = spar_in_process("probe", *words, cwd=tmp_path)
    assert done.returncode == 2
    assert problem in done.stderr


def test_the_guide_follows_its_own_server_and_one_that_the_client_launches(tmp_path):
    with Guided(tmp_path, typed="cursor\nsam") as guide:
        assert client_prompt() in guide.said
        reply = guide.http.post(tool_call("show_marker", {"place": "http-plain"}, modern=True))
        guide.call("report_markers", {"markers": [reply.json["message"]]})
        guide.until(r"yes +channel-http-plain")
        entry = json.loads(re.search(r"stdio:\s+(\{.*?\n\})", guide.said, re.S)[1])
        server = entry["mcpServers"]["probe"]
        assert [server["command"], *server["args"][:3]] == [*SPAR, "serve"]
        with StdioPeer(*server["args"][3:]) as launched:
            launched.handshake()
        guide.until(r"yes +initialize")
        guide.type("")
        result = guide.result()
    assert (result["client"], result["transports"]) == ("cursor", ["http", "stdio"])


def test_a_killed_test_goes_on_and_a_finished_one_does_not(tmp_path):
    names = ("--client", "app", "--tester", "qa")
    with Guided(tmp_path, *names) as guide:
        guide.rpc("tools/list")
    with Guided(tmp_path, *names, stdin=subprocess.DEVNULL) as guide:
        guide.until("Stdin is closed")
        guide.rpc("prompts/list")
        guide.process.send_signal(signal.SIGINT)
        found = results_of(guide.result())
    assert found["tools/list"] == found["prompts/list"] == "yes"
    with Guided(tmp_path, *names) as guide:
        guide.type("")
        guide.until("no result was written")
        assert guide.process.wait(30) == 3
    assert len(list((tmp_path / "results").iterdir())) == 2


def test_the_guide_serves_behind_sign_in_and_keeps_the_token_out(tmp_path, own_cache):
    token = "plain-words-token"
    words = ("--client", "app", "--tester", "qa", "--oauth", "--bearer-token", token)
    with Guided(tmp_path, *words) as guide:
        assert guide.http.post(tool_call("echo_meta", modern=True)).status == 401
        guide.http.fetch("GET", "/.well-known/oauth-protected-resource/mcp")
        guide.http.headers["Authorization"] = f"Bearer {token}"
        guide.call("echo_meta")
        guide.type("expire")
        guide.until("tokens have expired")
        guide.type("")
        found = results_of(guide.result())
    assert found["bearer-token"] == found["oauth-resource-metadata"] == "yes"
    written = [*(tmp_path / "results").iterdir(), own_cache / "trace.ndjson"]
    assert token not in guide.said + "".join(path.read_text() for path in written)


def test_the_prompts_cover_every_tool():
    assert [tool for tool in build({}).tools if tool not in client_prompt()] == []
    printed = spar_in_process("probe", "--assistant-prompt").stdout
    assert printed.strip() == assistant_prompt()
    assert client_prompt().splitlines()[-1] in printed
    assert "{" not in printed


def test_the_manual_names_every_row():
    manual = (ROOT / "docs/reference/probe.md").read_text(encoding="utf-8")
    named = [id.removeprefix("channel-") for id in FEATURES]
    assert [name for name in named if f"`{name}`" not in manual] == []
