from contextlib import contextmanager, suppress

import psutil

from tests.support.catalogue import READ, assert_exits, assert_healthy, over_stdio
from tests.support.command import eventually
from tests.support.peers import initialize


@over_stdio("stderr-flood")
def test_a_call_floods_stderr(start):
    assert_healthy(peer := start())
    assert len(peer.stderr) > 1_000_000


@over_stdio("stderr-flood-at-start")
def test_stderr_is_flooded_before_any_request(start):
    peer = start()
    eventually(lambda: len(peer.stderr) > 1_000_000)
    assert_healthy(peer)


@over_stdio(("exit-at-start", b""), ("exit-on-handshake", initialize()), columns="message")
def test_the_server_exits_early_and_says_why(start, message):
    peer = start()
    peer.send(message)
    assert_exits(peer, 3)
    assert "GREETING_DB" in peer.stderr


@over_stdio("exit-when-idle")
def test_the_server_exits_after_a_call(start):
    assert_healthy(peer := start())
    assert_exits(peer, 0)
    assert_healthy(start())


@over_stdio("stdout-closed")
def test_the_server_closes_stdout_and_runs_on(start):
    peer = start()
    peer.send(READ)
    assert (peer.line(), peer.process.poll()) == (b"", None)


@contextmanager
def lingering(start, grandchild):
    """Gives the server's process, which has outlived its stdin and any launcher."""
    assert_healthy(peer := start())
    peer.process.stdin.close()
    server = psutil.Process(eventually(lambda: start.events("lingering"))[0]["pid"])
    try:
        assert (server.ppid() if grandchild else server.pid) == peer.process.pid
        if grandchild:
            peer.stop()
            assert server.status() != "zombie"
        yield server
    finally:
        with suppress(psutil.NoSuchProcess):
            server.kill()


@over_stdio(("outlives-stdin", False), ("launcher-grandchild", True), columns="grandchild")
def test_a_lingering_server_ends_on_sigterm(start, grandchild):
    with lingering(start, grandchild) as server:
        server.terminate()
        assert start.peers[0].line() == b""


@over_stdio(
    ("ignores-sigterm", False), ("launcher-grandchild-ignores-sigterm", True), columns="grandchild"
)
def test_a_lingering_server_ignores_sigterm(start, grandchild):
    with lingering(start, grandchild) as server:
        server.terminate()
        eventually(lambda: start.events("sigterm-ignored"))
        assert server.status() != "zombie"
