"""`--sign-in`, against our own authorization server. A function stands in for the browser."""

import json
import stat
import urllib.error
import urllib.request
from contextlib import suppress
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest

import mcp_spar
from tests.support.command import spar_in_process


@pytest.fixture
def pages(monkeypatch, tmp_path):
    """The pages that the browser was asked to open."""
    opened = []

    def browse(url):
        opened.append(url)
        urllib.request.urlopen(url, timeout=30).close()

    monkeypatch.setattr("webbrowser.open", browse)
    monkeypatch.setenv("MCP_SPAR_CACHE", str(tmp_path))
    return opened


@pytest.fixture
def server():
    with mcp_spar.serve(oauth={"auto_approve": True}) as server:
        yield server


def call(server, *words):
    return spar_in_process("call", "hello_read", "--url", server.url, *words)


def test_without_a_token_the_refusal_says_how_to_sign_in(server, pages):
    done = call(server)
    assert (done.returncode, pages) == (1, [])
    assert "--sign-in" in done.stderr


def test_one_sign_in_serves_later_commands(server, pages):
    runs = [call(server, "--sign-in"), call(server), call(server, "--sign-in")]
    assert [(done.returncode, done.stdout) for done in runs] == [(0, "Hello.\n")] * 3
    [query] = [parse_qs(urlsplit(page).query) for page in pages]
    assert (query["resource"], query["code_challenge_method"]) == ([server.url], ["S256"])


def test_the_token_is_private_and_goes_to_no_other_server(server, pages, tmp_path):
    done = call(server, "--sign-in", "--transcript")
    [file] = (tmp_path / "sign-in").iterdir()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert json.loads(file.read_text())["access_token"] not in done.stdout + done.stderr
    with mcp_spar.serve() as other:
        call(other)
        assert "authorization" not in json.dumps(other.trace())


def test_an_old_token_is_refreshed_with_no_browser(server, pages, tmp_path):
    call(server, "--sign-in")
    [file] = (tmp_path / "sign-in").iterdir()
    file.write_text(
        json.dumps(json.loads(file.read_text()) | {"access_token": "x", "expires_at": 1})
    )
    assert (call(server).stdout, len(pages)) == ("Hello.\n", 1)


@pytest.mark.parametrize("words", [(), ("--sign-in",)])
def test_a_token_that_expires_early_is_refreshed(words, server, pages, tmp_path):
    call(server, "--sign-in")
    server.act("expire-tokens")
    done = call(server, "--transcript", *words)
    assert (done.returncode, len(pages)) == (0, 1), done.stderr
    [file] = (tmp_path / "sign-in").iterdir()
    assert json.loads(file.read_text())["access_token"] not in done.stdout + done.stderr


def test_a_revoked_sign_in_and_a_given_token_are_not_mended(server, pages):
    call(server, "--sign-in")
    assert call(server, "--bearer", "of-my-own").returncode == 1
    server.act("revoke-tokens")
    done = call(server)
    assert (done.returncode, "--sign-in" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ({"code": "c", "iss": "http://127.0.0.1/other"}, "another issuer"),
        ({"error": "access_denied"}, "said access_denied"),
        ({"code": "wrong"}, "invalid_grant"),
    ],
)
def test_a_sign_in_that_goes_wrong_keeps_nothing(
    answer, reason, server, pages, monkeypatch, tmp_path
):
    def browse(url):
        query = {key: value[0] for key, value in parse_qs(urlsplit(url).query).items()}
        back = {"iss": server.url.removesuffix("/mcp"), **answer}
        for state in ("of-another-sign-in", query["state"]):
            with suppress(urllib.error.HTTPError):
                address = f"{query['redirect_uri']}?{urlencode({**back, 'state': state})}"
                urllib.request.urlopen(address, timeout=30).close()

    monkeypatch.setattr("webbrowser.open", browse)
    done = call(server, "--sign-in")
    assert (done.returncode, list(tmp_path.iterdir())) == (3, [])
    assert reason in done.stderr
