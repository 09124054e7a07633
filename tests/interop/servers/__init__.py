"""Servers that we did not write. Each has a tool `echo(message)` that answers "Echo: MESSAGE"."""

import os
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from mcp_spar.base import system
from mcp_spar.clients.install import install_folder
from tests.support.command import ROOT, eventually

_HERE = Path(__file__).parent
_EVERYTHING = ROOT / ".tools/npm/node_modules/@modelcontextprotocol/server-everything/dist/index.js"


def _python(version):
    return [
        system.venv_python(str(install_folder(f"python-sdk-{version}"))),
        _HERE / "python_sdk.py",
    ]


# The command that serves each over stdio.
COMMANDS = {
    name: [str(word) for word in words]
    for name, words in {
        "python-sdk": _python("2.4.1"),
        "python-sdk-1": _python("1.30.0"),
        "ts-sdk": ["node", _HERE / "ts_sdk.cjs"],
        "everything": ["node", _EVERYTHING],
    }.items()
}


@contextmanager
def listening(name, transport="http"):
    """Serves over Streamable HTTP, or with `sse` over the old transport, and gives the URL."""
    port = _free_port()  # For `everything` alone, which cannot say what port it was given.
    mode = "streamableHttp" if (name, transport) == ("everything", "http") else transport
    env = {"PATH": os.environ["PATH"], "PORT": str(port)}
    stdout = subprocess.DEVNULL if name == "everything" else subprocess.PIPE
    with subprocess.Popen([*COMMANDS[name], mode], stdout=stdout, text=True, env=env) as server:
        try:
            if server.stdout is None:
                eventually(lambda: _accepts(port))
                yield f"http://127.0.0.1:{port}/{'sse' if transport == 'sse' else 'mcp'}"
            else:
                yield server.stdout.readline().strip()
        finally:
            server.kill()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
