"""HTTPS from `serve` and the fixture, as our own commands meet it."""

import ssl
import sys
from urllib.error import HTTPError
from urllib.request import HTTPSHandler, ProxyHandler, build_opener

import pytest

import mcp_spar
from tests.support.command import ROOT, run_cells, spar_in_process
from tests.support.peers import HttpPeer

BAD = {"untrusted": "issuer", "expired": "has expired", "wrong-name": "mismatch"}


def get(url, ca_file):
    handler = HTTPSHandler(context=ssl.create_default_context(cafile=ca_file))
    return build_opener(ProxyHandler({}), handler).open(url, timeout=30)


def words_of(done):
    return " ".join((done.stdout + done.stderr).split())


@pytest.fixture(scope="module")
def server():
    with mcp_spar.serve(tls=True) as server:
        yield server


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_call_trusts_the_ca_file(server, host):
    url = server.url.replace("127.0.0.1", host)
    done = spar_in_process("call", "hello_read", "--url", url, "--ca-file", server.ca_file)
    assert (url[:8], done.returncode, done.stdout.strip()) == ("https://", 0, "Hello.")


def test_the_doctor_trusts_the_ca_file(server):
    done = spar_in_process("doctor", "--url", server.url, "--ca-file", server.ca_file)
    assert done.returncode == 0, done.stdout


def test_without_it_the_way_to_give_one_is_named(server):
    assert "--ca-file" in words_of(spar_in_process("call", "--url", server.url))


@pytest.mark.parametrize("command", ["call", "doctor"])
@pytest.mark.parametrize("certificate", BAD)
def test_a_bad_certificate_is_named(command, certificate):
    with mcp_spar.serve(f"tls-{certificate}") as server:
        done = spar_in_process(command, "--url", server.url, "--ca-file", server.ca_file)
        assert server.calls() == []
    assert done.returncode != 0
    assert "certificate is not trusted" in words_of(done) and BAD[certificate] in words_of(done)


@pytest.mark.parametrize(("text", "complaint"), [(None, "Cannot read"), ("x", "no certificate")])
def test_a_ca_file_that_is_none_is_refused(server, tmp_path, text, complaint):
    if text is not None:
        (tmp_path / "ca.pem").write_text(text)
    done = spar_in_process("call", "--url", server.url, "--ca-file", tmp_path / "ca.pem")
    assert (done.returncode, complaint in done.stderr) == (2, True)


def test_sign_in_names_https_addresses():
    with mcp_spar.serve(tls=True, oauth=True) as server, pytest.raises(HTTPError) as refused:
        get(server.url, server.ca_file)
    assert 'resource_metadata="https://127.0.0.1:' in refused.value.headers["WWW-Authenticate"]
    refused.value.close()


def test_only_a_new_server_can_change_its_certificate(server):
    with pytest.raises(mcp_spar.InputError, match="only a new server"):
        server.switch("tls-expired")


def test_serve_saves_its_authority(tmp_path):
    with HttpPeer("--tls", "--save-ca", tmp_path / "ca.pem", "--no-control") as peer:
        done = spar_in_process("call", "--url", peer.url, "--ca-file", tmp_path / "ca.pem")
    assert "hello_read" in done.stdout


def test_a_run_trusts_the_ca_file_for_its_upstream(server, tmp_path):
    client = f"{sys.executable} {ROOT / 'tests/reference_client/reference.py'}"
    words = ("--url", server.url, "--ca-file", server.ca_file, "--tool", "hello_read")
    cells = run_cells(tmp_path, "--client-command", client, *words)
    assert [cell["verdict"] for cell in cells] == ["pass", "pass"]
