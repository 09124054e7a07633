"""The reply that skips aiohttp's head must act as aiohttp's own would."""

import json
import re
import socket
from contextlib import suppress

import pytest

from tests.support.peers import MODERN, HttpPeer, text_of, tool_call


@pytest.fixture(scope="module")
def http():
    with HttpPeer() as peer:
        yield peer


def post(version="1.1", extra=""):
    body = json.dumps(tool_call("hello_read", modern=True, id=1))
    return (
        f"POST /mcp HTTP/{version}\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        f"MCP-Protocol-Version: {MODERN}\r\nMcp-Method: tools/call\r\nMcp-Name: hello_read\r\n"
        f"Content-Length: {len(body)}\r\n{extra}\r\n{body}"
    ).encode()


def test_it_has_the_bytes_of_the_ordinary_reply(http):
    both = http.raw(post() + post(extra="Connection: close\r\n"))
    undated = re.sub(rb"\w{3}, \d\d \w{3} \d{4} \d\d:\d\d:\d\d GMT", b"now", both)
    _, usual, ordinary = undated.split(b"HTTP/1.1 200 OK\r\n")
    assert b"Date: now\r\n" in usual
    assert b"Hello." in usual
    assert ordinary == usual.replace(b"\r\n\r\n", b"\r\nConnection: close\r\n\r\n")


def test_an_http_10_client_gets_its_own_version_and_a_close(http):
    assert http.raw(post("1.0")).startswith(b"HTTP/1.0 200 OK\r\n")


def test_a_peer_that_never_reads_is_not_read_from(http):
    batch, sent, far_past_any_buffer = post() * 100, 0, 100 * 2**20
    with socket.create_connection(("127.0.0.1", http.port), 1) as deaf, suppress(TimeoutError):
        while sent < far_past_any_buffer:
            deaf.sendall(batch)
            sent += len(batch)
    assert sent < far_past_any_buffer
    assert text_of(http.call("hello_read")) == "Hello."
