"""The ops server in front of a scripted backend, which records every request that it gets."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jsonschema
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.command import eventually, spar_in_process
from tests.support.peers import PATIENCE, HttpCaller, HttpPeer, StdioPeer, text_of, tool_call
from tests.support.simulator import each_fixture

STATUS = {"serviceId": "payment-gateway", "tenant": "acme"}
ACME = {"tenant": "acme"}
NO_INCIDENTS = b'{"incidents": []}'


def http(status, body=b"", *headers):
    head = [f"HTTP/1.1 {status} Status", f"Content-Length: {len(body)}", *headers, "", ""]
    return "\r\n".join(head).encode() + body


class Scripted(BaseHTTPRequestHandler):
    """Writes the server's `reply`: bytes, or a function that is given this handler."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        reply = self.server.reply
        self.server.requests.append({"target": self.path, "tenant": self.headers["X-Tenant-Id"]})
        self.server.senders.append((self.client_address, self.headers["Cookie"]))
        if callable(reply):
            reply(self)
        else:
            self.wfile.write(reply)


def then_close(data):
    def reply(handler):
        handler.wfile.write(data)
        handler.close_connection = True

    return reply


@pytest.fixture(scope="module")
def scripted():
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.handle_error = lambda *_: None  # The server under test hangs up on purpose.
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def backend(scripted):
    scripted.requests, scripted.senders, scripted.reply = [], [], http(200, NO_INCIDENTS)
    return scripted


@pytest.fixture(scope="module")
def server(scripted):
    with HttpPeer("--toolset", "ops", env={"SIMULATOR_URL": scripted.url + "/"}) as peer:
        yield peer


def failure_of(response):
    result = response["result"]
    assert result["isError"] is True
    assert "structuredContent" not in result
    failure = json.loads(text_of(response))
    assert list(failure) == ["error", "message"]
    return failure


def samples(server):
    page = server.fetch("GET", "/metrics")
    assert page.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    return {
        (sample.name, *(sample.labels[key] for key in sorted(sample.labels))): sample.value
        for family in text_string_to_metric_families(page.body.decode())
        for sample in family.samples
    }


def test_it_introduces_itself_and_has_three_read_only_tools(server):
    opening = HttpCaller(server.url).handshake()["result"]
    assert opening["serverInfo"] == {"name": "ops-operations-server", "version": "1.0.0"}
    assert "read-only" in opening["instructions"]
    assert "approval upstream" in opening["instructions"]
    tools = server.rpc("tools/list")["result"]["tools"]
    assert {tool["name"]: tool["inputSchema"]["required"] for tool in tools} == {
        "get_service_status": ["serviceId", "tenant"],
        "list_recent_incidents": ["tenant"],
        "get_incident": ["tenant", "incidentId"],
    }
    assert all(tool["annotations"]["readOnlyHint"] for tool in tools)
    assert "payment-gateway" in tools[1]["inputSchema"]["properties"]["serviceId"]["description"]


@each_fixture
def test_it_asks_and_reads_as_the_fixture_says(server, backend, fixture):
    body, name = fixture["response"]["body"], fixture["call"]["tool"]
    backend.reply = http(fixture["response"]["status"], json.dumps(body).encode())
    response = server.call(name, fixture["call"]["arguments"])
    assert backend.requests == [fixture["request"]]
    if "toolError" in fixture:
        assert failure_of(response) == fixture["toolError"]
        return
    assert response["result"]["structuredContent"] == json.loads(text_of(response)) == body
    (tool,) = [tool for tool in server.rpc("tools/list")["result"]["tools"] if tool["name"] == name]
    jsonschema.validate(fixture["call"]["arguments"], tool["inputSchema"])
    jsonschema.validate(body, tool["outputSchema"])


BAD_IDS = ["", "a", "a" * 65, "-ab", "Ab", "a/b", "..", "ab\n", "ab ", "\xe9b", "\ud800b", 12, None]
BAD_TENANTS = [
    "",
    "acme\n",
    "a\r\nX-Other: 1",
    " acme",
    "caf\xe9",
    "a\0",
    "a" * 65,
    7,
    ["acme"],
    None,
]
BAD_ARGUMENTS = [
    *(("get_service_status", "serviceId", {**STATUS, "serviceId": bad}) for bad in BAD_IDS),
    *(("get_service_status", "tenant", {**STATUS, "tenant": bad}) for bad in BAD_TENANTS),
    ("get_service_status", "serviceId", ACME),
    ("get_service_status", "verbose", {**STATUS, "verbose": True}),
    ("list_recent_incidents", "tenant", {}),
    *(
        ("list_recent_incidents", name, {**ACME, name: bad})
        for name, values in {
            "limit": [0, 101, -1, 2.5, True, "20", None, 1e300, 10**30],
            "severity": ["SEV0", "SEV5", "sev1", "SEV1\n", "", 1],
            "serviceId": ["ab\n", ""],
        }.items()
        for bad in values
    ),
    *(
        ("get_incident", "incidentId", {**ACME, "incidentId": bad})
        for bad in ["inc-", "inc-A1", "inc-1\n", "xinc-1", "inc-1/..", "inc-\u0663", 1]
    ),
]


@pytest.mark.parametrize("revision", [None, "2024-11-05"])
def test_bad_arguments_cause_no_backend_request(server, backend, revision):
    caller = HttpCaller(server.url)
    if revision:
        caller.handshake(revision)
    for tool, culprit, arguments in BAD_ARGUMENTS:
        failure = failure_of(caller.ask(tool_call(tool, arguments, modern=caller.modern)))
        assert failure["error"] == "INVALID_ARGUMENT", arguments
        assert culprit in failure["message"] or "surrogate" in failure["message"]
    assert backend.requests == []


def test_the_edges_of_what_is_valid_get_through(server, backend):
    for arguments, query in [
        ({"limit": 20.0, "serviceId": None, "severity": None}, "limit=20"),
        ({"limit": 1, "serviceId": "0-"}, "limit=1&serviceId=0-"),
        ({"limit": 100, "serviceId": "a" * 64}, f"limit=100&serviceId={'a' * 64}"),
    ]:
        assert "isError" not in server.call("list_recent_incidents", ACME | arguments)["result"]
        assert backend.requests[-1]["target"] == f"/sim/v1/incidents?{query}"


REPLIES = {
    "400": (http(400, b"SELECT secret"), "UPSTREAM_ERROR"),
    "502": (http(502), "UPSTREAM_ERROR"),
    "redirect": (http(302, b"", "Location: /secret"), "UPSTREAM_ERROR"),
    "no content": (http(204), "UPSTREAM_ERROR"),
    "null": (http(200, b"null"), "UPSTREAM_ERROR"),
    "other shape": (http(200, b'{"incidents": [{"secret": 1}]}'), "UPSTREAM_ERROR"),
    "html": (http(200, b"<h1>secret</h1>"), "UPSTREAM_ERROR"),
    "not utf-8": (http(200, b'{"\xff": "\xff"}'), "UPSTREAM_ERROR"),
    "deep": (http(200, b'{"secret":' + b"[" * 100_000), "UPSTREAM_ERROR"),
    "huge": (http(200, NO_INCIDENTS + b" " * 5 * 2**20), "UPSTREAM_ERROR"),
    "not http": (then_close(b"secret nonsense\r\n\r\n"), "UPSTREAM_ERROR"),
    "503": (http(503, b"secret", "Retry-After: 0"), "UPSTREAM_UNAVAILABLE"),
    "closed": (then_close(b""), "UPSTREAM_UNAVAILABLE"),
    "cut": (then_close(http(200, NO_INCIDENTS)[:-5]), "UPSTREAM_UNAVAILABLE"),
}


@pytest.mark.parametrize("name", REPLIES)
def test_a_bad_answer_gets_its_code_with_no_retry_and_no_leak(server, backend, name):
    server.call("list_recent_incidents", ACME)  # A pooled connection is what invites a retry.
    backend.requests, (backend.reply, code) = [], REPLIES[name]
    failure = failure_of(server.call("list_recent_incidents", ACME))
    assert (failure["error"], len(backend.requests)) == (code, 1)
    for word in ("secret", "127.0.0.1", "/sim", "acme"):
        assert word not in failure["message"]


def test_calls_share_a_connection_but_no_cookie_and_no_unknown_field(server, backend):
    backend.reply = http(200, b'{"incidents": [], "debug": "SELECT"}', "Set-Cookie: tenant=acme")
    for tenant in ("acme", "globex", "acme"):
        assert (
            text_of(server.call("list_recent_incidents", {"tenant": tenant})) == '{"incidents":[]}'
        )
    (sender,) = set(backend.senders)
    assert sender[1] is None


def test_a_slow_backend_call_delays_no_other(backend):
    def held(handler):
        release.wait(PATIENCE)
        handler.wfile.write(http(200, NO_INCIDENTS))

    release, backend.reply = threading.Event(), held
    words = ("--option", f"simulator-url={backend.url}", "--option", "read-timeout=60")
    with StdioPeer("--toolset", "ops", *words, "--option", "request-timeout=60") as server:
        server.send(slow := tool_call("list_recent_incidents", ACME, modern=True))
        eventually(lambda: backend.requests)
        backend.reply = http(200, NO_INCIDENTS)
        quick = server.call("list_recent_incidents", ACME)
        assert quick["id"] != slow["id"]
        release.set()
        late = server.receive()
    assert (late["id"], late["result"]) == (slow["id"], quick["result"])


def test_an_answer_that_trickles_is_ended_by_the_whole_requests_timeout(backend):
    def trickle(handler):
        handler.wfile.write(http(200, b" " * 1000)[:-1000])
        for _ in range(1000):
            handler.wfile.write(b" ")
            threading.Event().wait(0.05)

    backend.reply = trickle
    env = {"SIMULATOR_URL": backend.url, "SIMULATOR_REQUEST_TIMEOUT": "0.3"}
    with StdioPeer("--toolset", "ops", env=env) as server:
        failure = failure_of(server.call("get_service_status", STATUS))
    assert failure == {"error": "UPSTREAM_UNAVAILABLE", "message": "The backend timed out."}


def test_metrics_count_each_outcome_and_the_log_has_codes_but_no_arguments(server, backend):
    before, tool, private = samples(server), "list_recent_incidents", {"tenant": "private-name"}
    server.call(tool, private)
    server.call(tool, {**private, "severity": "private-value"})
    backend.reply = http(503)
    server.call("get_incident", {**private, "incidentId": "inc-abc123"})
    grown = {key: value - before[key] for key, value in samples(server).items()}
    assert {key: value for key, value in grown.items() if value and "_total" in key[0]} == {
        ("mcp_tool_calls_total", "success", tool): 1,
        ("mcp_tool_calls_total", "INVALID_ARGUMENT", tool): 1,
        ("mcp_tool_errors_total", "INVALID_ARGUMENT", tool): 1,
        ("mcp_tool_calls_total", "UPSTREAM_UNAVAILABLE", "get_incident"): 1,
        ("mcp_tool_errors_total", "UPSTREAM_UNAVAILABLE", "get_incident"): 1,
    }
    assert grown["simulator_request_duration_seconds_bucket", "+Inf"] == 2
    eventually(lambda: "WARNING get_incident failed with UPSTREAM_UNAVAILABLE" in server.stderr)
    assert f"WARNING {tool} failed with INVALID_ARGUMENT" in server.stderr
    assert not any(word in server.stderr for word in ("private", "abc123", "Traceback"))


@pytest.mark.parametrize(
    "option",
    ["simulator-url=user:hunter2@127.0.0.1", "read-timeout=0", "connect-timeout=nan"],
)
def test_a_bad_setting_is_refused_at_the_start(option):
    done = spar_in_process("serve", "--http", 0, "--toolset", "ops", "--option", option)
    assert done.returncode == 2
    assert f"{option.partition('=')[0]} must be" in done.stderr
    assert "hunter2" not in done.stderr
