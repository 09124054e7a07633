"""An upstream command's life, and the command line that names it."""

import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import mcp_spar
from mcp_spar.process.child import is_alive
from mcp_spar.server.proxy import command
from tests.support.command import eventually, spar_command
from tests.support.peers import HttpCaller, HttpPeer, StdioPeer, text_of, tool_call

ODD = [sys.executable, "-S", str(Path(__file__).parent / "fixtures" / "odd.py")]


def family(response):
    return [psutil.Process(int(pid)) for pid in text_of(response).split()]


def all_end(processes):
    return eventually(lambda: not any(map(is_alive, processes)))


@pytest.mark.parametrize("ending", ["stdin", "terminate", "kill", "fault"])
def test_no_process_outlives_the_stdio_proxy(ending, scenario_file):
    rules = [{"when": {"tool": "crash"}, "fault": {"type": "exit"}}]
    with StdioPeer(scenario_file(rules=rules), "--", *ODD) as client:
        processes = [*family(client.call("pids")), *psutil.Process(client.process.pid).children()]
        {
            "stdin": client.process.stdin.close,
            "terminate": client.process.terminate,
            "kill": client.process.kill,
            "fault": lambda: client.send(tool_call("crash")),
        }[ending]()
        client.process.wait(30)
        assert all_end(processes)


def test_noise_passes_and_a_death_is_told_to_the_client_and_the_user():
    with StdioPeer("--", *ODD) as client:
        client.send(tool_call("noise"))
        assert client.line() == b"Listening!\n"
        processes = family(client.receive())
        assert "exited with status 7" in client.call("die")["error"]["message"]
        assert client.process.wait(30) == 3
        assert "out of cheese" in client.stderr and "exited with status 7" in client.stderr
        assert all_end(processes)


def test_each_http_session_has_a_process_that_ends_with_it(monkeypatch):
    monkeypatch.setattr(command, "UPSTREAM_PROCESSES", 3)
    with mcp_spar.serve(upstream=ODD) as proxy:
        clients = evicted, deleted, dying, last = [HttpCaller(proxy.url) for _ in range(4)]
        families = [family(client.handshake()) for client in clients]
        assert len({processes[0] for processes in families}) == 4
        assert evicted.post(tool_call("pids")).status == 404
        deleted.fetch("DELETE")
        assert dying.post(tool_call("die")).status == 502
        gone = dying.post(tool_call("pids"))
        assert gone.status == 404 and "status 7" in gone.json["error"]["message"]
        assert all_end([process for processes in families[:3] for process in processes])
        assert family(last.ask(tool_call("pids"))) == families[3]
    assert all_end(families[3])


def test_a_scenario_for_our_tools_is_pointed_at_the_upstreams():
    with HttpPeer("http403-write", "--tool", "noise", "--", *ODD) as client:
        processes = family(client.handshake())
        assert client.post(tool_call("noise")).status == 403
        assert client.post(tool_call("pids")).status == 200
        client.stop()
        assert all_end(processes)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--", "no-such-program-here"], "there is no such program"),
        (["--"], "command after --"),
        (["--upstream", "localhost:3001"], "http:// or https://"),
        (["--upstream", "http://127.0.0.1:1/mcp", "--", "x"], "Give one of them"),
        (["--toolset", "hello", "--", *ODD], "brings its own tools"),
        (["--tool", "x"], "is for an upstream"),
    ],
)
def test_bad_usage(words, complaint):
    done = spar_command("serve", *words)
    assert done.returncode == 2 and complaint in done.stderr


def test_a_server_that_dies_of_the_modern_probe_ends_the_proxy_in_silence():
    """A client starts such a server again, and would not after an error."""
    dying = [sys.executable, "-c", "input(); raise SystemExit(1)"]
    with subprocess.Popen(
        [sys.executable, "-m", "mcp_spar", "serve", "--", *dying],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as proxy:
        proxy.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "server/discover"}\n')
        proxy.stdin.flush()
        assert proxy.stdout.read() == b""
