"""A web client in a real browser: CORS, a sign-in, and the probe's MCP App."""

import os
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import Error, expect

import mcp_spar
from mcp_spar.probe.features import capabilities_in
from tests.support.command import ROOT, eventually
from tests.support.peers import HttpCaller, HttpPeer

MODULES = ROOT / ".tools/npm/node_modules"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The port of the web client's own site."""
    folder = tmp_path_factory.mktemp("site")
    source = ROOT / "tests/fixtures/web_host.mjs"
    bundle = [MODULES / ".bin/esbuild", source, "--bundle", f"--outfile={folder}/host.js"]
    subprocess.run(bundle, check=True, env={**os.environ, "NODE_PATH": str(MODULES)})
    (folder / "index.html").write_text('<!doctype html><body><script src="host.js"></script>')
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def host(tab, method, *arguments):
    return tab.evaluate("([method, given]) => host[method](...given)", [method, list(arguments)])


def test_only_an_allowed_origin_gets_in_and_it_can_read_a_refusal(tab, site):
    # Chromium takes any name under .localhost for loopback, and the server does not.
    with HttpPeer("http403-write", "--allow-origin", f"http://mine.localhost:{site}") as server:
        tab.goto(f"http://other.localhost:{site}/")
        with pytest.raises(Error, match="Failed to fetch"):
            host(tab, "connect", server.url)
        tab.goto(f"http://mine.localhost:{site}/")
        host(tab, "connect", server.url)
        assert host(tab, "call", "hello_read")["content"][0]["text"] == "Hello."
        with pytest.raises(Error, match="no MCP write access"):
            host(tab, "call", "hello_write")


def test_a_page_signs_in_and_refreshes_its_token(tab, site):
    tab.goto(f"http://localhost:{site}/")
    with mcp_spar.serve(oauth=True) as server:
        visit = urlsplit(host(tab, "connect", server.url))
        back = HttpCaller(server.url).fetch("GET", f"{visit.path}?{visit.query}")
        answer = dict(parse_qsl(urlsplit(back.headers["Location"]).query))
        assert host(tab, "finishSignIn", server.url, answer) == "AUTHORIZED"
        host(tab, "connect", server.url)
        server.act("expire-tokens")
        assert host(tab, "call", "hello_read")["content"][0]["text"] == "Hello."
        assert "refresh_token" in [entry.get("grant") for entry in server.trace()]


@pytest.mark.parametrize(("with_result", "gets_result"), [(True, "yes"), (False, "no")])
def test_the_probes_app_runs_in_the_official_bridge(tab, site, with_result, gets_result):
    tab.goto(f"http://localhost:{site}/")
    with mcp_spar.serve("probe") as server:
        host(tab, "connect", server.url)
        host(tab, "showApp", "show_app", {"withResult": with_result})
        page = tab.frame_locator("iframe")
        expect(page.locator("#host")).to_have_text("This page runs in web-host.")
        expect(page.locator("#server")).to_have_text("The server has heard from this page.")
        eventually(lambda: len(server.calls("app_report")) == 1 + with_result)
        assert tab.evaluate("host.bridge.teardownResource({})") == {}
        features = capabilities_in(server.trace()).features
    found = {name: row.result for name, row in features.items() if name.startswith("app-")}
    expected = dict.fromkeys(("app-declared", "app-fetched", "app-runs"), "yes")
    assert found == expected | {"app-gets-result": gets_result}
