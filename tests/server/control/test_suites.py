"""What a test suite in another language needs of `serve`."""

import json
import subprocess

from tests.support.command import SPAR
from tests.support.peers import PATIENCE, HttpCaller, tool_call


def test_it_prints_its_addresses_and_ends_with_its_stdin():
    command = [*SPAR, "serve", "session-lost", "--http", "0", "--json", "--until-stdin-closes"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes, text=True) as process:
        try:
            addresses = json.loads(process.stdout.readline())
            state = HttpCaller(addresses["api"]).fetch("GET", "/api/state").json
            assert (state["url"], addresses["pid"]) == (addresses["url"], process.pid)
            _, stderr = process.communicate(timeout=PATIENCE)
        finally:
            process.kill()
    assert process.returncode == 0
    assert "the action forget-sessions, which serve does not take by itself" in stderr


def test_one_request_resets_calls_counts_and_lasting_actions(api, client):
    api("PUT", "scenario", {"scenario": "http401-then-ok"})
    for _ in range(2):
        assert [client.post(tool_call("hello_read")).status for _ in range(2)] == [401, 200]
        assert api("GET", "verify") == {"ok": True, "problems": []}
        api("POST", "actions/server-down")
        state = api("POST", "reset")
        assert (state["scenario"], state["fired"], state["up"]) == ("http401-then-ok", [0], True)
        assert api("GET", "calls")["calls"] == []
        assert api("GET", "verify")["ok"] is False


def test_verify_gives_the_nearest_miss(api, client):
    api("POST", "reset", {"scenario": "http403-write"})
    client.call("hello_read")
    (problem,) = api("GET", "verify")["problems"]
    assert 'never fired. The nearest request was tools/call hello_read: tool is "' in problem


def test_the_transcript_starts_at_the_last_reset(api, client):
    client.call("hello_read")
    api("POST", "reset", {"scenario": "http403-write"})
    client.post(tool_call("hello_write"))
    transcript = api("GET", "transcript")["transcript"]
    assert "! rule 1 fires: http-reply" in transcript
    assert "hello_read" not in transcript
