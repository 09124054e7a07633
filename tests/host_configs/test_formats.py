import json
import sys
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mcp_spar.doctor.examination import Examination
from mcp_spar.doctor.quoting import Quoter
from mcp_spar.host_configs import loose_json
from mcp_spar.host_configs.config import parse_config
from mcp_spar.host_configs.render import fields_for, render
from mcp_spar.host_configs.resolve import resolve
from mcp_spar.host_configs.table import ANY_HOST, HOSTS
from mcp_spar.protocol.target import HttpTarget, StdioTarget
from tests.support.command import spar_command

QUICK = settings(max_examples=150, derandomize=True, deadline=None, database=None)
WITH_FILES = [host for host in HOSTS.values() if host.places]
KEYS = st.sampled_from(["command", "args", "env", "url", "type", "cwd", "headers", "transport"])
LEAVES = st.none() | st.integers(-9, 9) | st.text('a /\\~${}"\0\t-', max_size=6)
VALUES = st.recursive(LEAVES, lambda v: st.lists(v) | st.dictionaries(KEYS, v), max_leaves=4)
PIECES = st.sampled_from([*'{}[]:,"\\\n#=“a1', "//", '"command"', "[mcp_servers.a]"])


@QUICK
@given(VALUES)
def test_strict_json_reads_as_the_standard_library_reads_it(value):
    quirks = []
    assert (loose_json.parse(json.dumps(value), quirks), quirks) == (value, [])


@QUICK
@given(st.binary() | st.lists(PIECES).map(lambda pieces: "".join(pieces).encode()))
def test_any_bytes_get_a_report(data):
    report = Examination(parse_config(data, Path("/none/x")), Quoter()).report()
    assert report.findings or report.servers


@QUICK
@given(st.dictionaries(KEYS, VALUES), st.sampled_from(WITH_FILES))
@example({"args": [None], "url": "x"}, HOSTS["claude-code"])
@example({"command": ["", 1]}, HOSTS["zed"])
@example({"command": '"" x'}, HOSTS["zed"])
@example({"command": "~\ud800 x"}, HOSTS["zed"])
def test_any_entry_gets_a_report(fields, host):
    data = json.dumps({host.keys[0][0]: {"a": fields}}).encode()
    exam = Examination(parse_config(data, Path("/none/x"), host), Quoter())
    assert [server.name for server in exam.report().servers] == ["a"]


@pytest.mark.parametrize("host", WITH_FILES, ids=lambda host: host.name)
def test_a_rendered_entry_reads_back_with_no_finding(host):
    words = (sys.executable, "-m", "x", "C:\\a b", 'é"')
    config = parse_config(render(host, "a.b", StdioTarget(words)).encode(), Path("/none/x"), host)
    assert tuple(resolve(config.entries[0], host).command) == words
    assert Examination(config, Quoter()).report().all_findings == []


def test_config_makes_paths_absolute_and_changes_nothing(tmp_path):
    done = spar_command("config", "cursor", "--data", "d.json", "--trace", "t", cwd=tmp_path)
    args = json.loads(done.stdout)["mcpServers"]["spar"]["args"]
    assert {str(tmp_path / "d.json"), str(tmp_path / "t")} < set(args)
    assert "mcp.json" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_config_keeps_an_upstream_command(tmp_path):
    (tmp_path / "s.py").touch()
    done = spar_command("config", "zed", "tool-error", "--", sys.executable, "s.py", cwd=tmp_path)
    args = json.loads(done.stdout)["context_servers"]["spar"]["args"]
    assert args[3:] == ["tool-error", "--", sys.executable, str(tmp_path / "s.py")]


def test_config_takes_a_pasted_serve_line_and_refuses_a_scenario_as_the_upstream():
    assert '"serve", "tool-error"]' in spar_command("config", "codex", "serve", "tool-error").stdout
    refused = spar_command("config", "codex", "--", "tool-error")
    assert refused.returncode == 2
    assert "a scenario and options go before it" in refused.stderr


def test_an_unknown_host_is_given_the_common_key_for_a_url():
    url = "http://127.0.0.1:1/mcp"
    assert fields_for(ANY_HOST, HttpTarget(url)) == {"type": "http", "url": url}
    assert fields_for(HOSTS["gemini-cli"], HttpTarget(url)) == {"httpUrl": url}
