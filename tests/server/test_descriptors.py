"""A server that may open few files."""

import socket
import subprocess
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

from tests.support.command import SPAR, eventually
from tests.support.peers import HttpCaller, tool_call


@contextmanager
def crowded(ulimit, log):
    """A server under a shell's `ulimit`, and 100 open connections to it."""
    command = ["sh", "-c", f'ulimit {ulimit} && exec "$@"', "sh", *SPAR, "serve", "--http", "0"]
    with ExitStack() as stack:
        stderr = stack.enter_context(log.open("w"))
        process = stack.enter_context(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True)
        )
        stack.callback(process.terminate)
        url = process.stdout.readline().strip()
        address = ("127.0.0.1", urlsplit(url).port)
        yield url, [stack.enter_context(socket.create_connection(address, 30)) for _ in range(100)]


def status_on(connection):
    connection.sendall(b"GET /none HTTP/1.1\r\nHost: localhost\r\n\r\n")
    return connection.recv(12)[-3:]


def test_the_soft_limit_is_raised(tmp_path):
    with crowded("-S -n 64", tmp_path / "log") as (_, connections):
        assert set(map(status_on, connections)) == {b"404"}


def test_past_the_hard_limit_connections_are_turned_away_and_it_is_said_once(tmp_path):
    with crowded("-n 64", tmp_path / "log") as (url, connections):
        assert connections[-1].recv(12) == b"HTTP/1.1 503"
        assert status_on(connections[0]) == b"404"
        for connection in connections:
            connection.close()
        eventually(lambda: is_served(url))
    log = (tmp_path / "log").read_text()
    assert (log.count("may open only 64 files"), log.count("Traceback")) == (1, 0)


def is_served(url):
    try:
        return HttpCaller(url).post(tool_call("hello_read", modern=True)).status == 200
    except ConnectionError:
        return False
