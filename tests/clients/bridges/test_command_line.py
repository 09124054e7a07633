import pytest

from mcp_spar.base.errors import InputError
from mcp_spar.clients.bridges.bridge import CommandBridge
from mcp_spar.clients.bridges.command_line import filled_line
from mcp_spar.clients.registry import make_clients

SERVER = ["/my python", "-m", "{port}"]
QUOTED = "'/my python' -m '{port}'"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("b --port {port} -- {command}", ["b", "--port", "81", "--", *SERVER]),
        ('b --stdio "{command}"', ["b", "--stdio", QUOTED]),
        ("b --stdio={command} :{port}", ["b", f"--stdio={QUOTED}", ":81"]),
        ("sh -c 'exec {command} 2>log'", ["sh", "-c", f"exec {QUOTED} 2>log"]),
    ],
)
def test_the_command_is_several_words_only_where_it_stands_alone(line, words):
    assert filled_line(line, {"{port}": "81"}, SERVER) == words


@pytest.mark.parametrize("line", ["b --port {port}", "b {url} {command}"])
def test_a_line_must_name_the_server_in_one_way(line):
    with pytest.raises(InputError, match="where the server goes"):
        CommandBridge(line)


def test_a_built_in_bridge_is_told_to_listen_on_loopback():
    lines = [line for bridge in make_clients(["bridges"]) for line in bridge.lines.values()]
    listening = [line for line in lines if "{port}" in line]
    assert listening and all("--host 127.0.0.1 " in line for line in listening)
