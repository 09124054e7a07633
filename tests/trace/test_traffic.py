"""Every reader of a trace gives a reply the same meaning."""

import json

import pytest

from mcp_spar.probe.features import capabilities_in
from mcp_spar.server.calls import calls_in
from mcp_spar.trace.traffic import Traffic
from tests.support.close_up import close_up

RESULT = {"content": [{"type": "text", "text": "Long. " * 2000}]}
RESPONSE = json.dumps({"jsonrpc": "2.0", "id": 7, "result": RESULT}, indent=1)
EVENT = "".join(f"data: {line}\r\n" for line in RESPONSE.splitlines()) + "\r\n"


def trace_of(**reply):
    rule = {"when": {"tool": "hello_read"}, "fault": {"type": "http-reply", **reply}}
    with close_up({"rules": [rule]}) as server:
        server.call(id=7)
    return server.trace


@pytest.mark.parametrize("body", [RESPONSE, EVENT], ids=["json", "event"])
def test_a_result_written_as_text_is_the_calls_result(body):
    (call,) = calls_in(trace_of(status=200, body=body))
    assert call.result == RESULT


@pytest.mark.parametrize("status", [302, 500])
def test_a_result_in_a_redirect_or_an_http_error_is_no_result(status):
    trace = trace_of(status=status, json=json.loads(RESPONSE))
    assert [exchange.succeeded for exchange in Traffic(trace).exchanges] == [False]
    assert [(call.status, call.result) for call in calls_in(trace)] == [(status, None)]
    assert capabilities_in(trace).eras == []


def test_without_exchange_numbers_a_reply_goes_to_its_own_process():
    def entry(pid, direction, **message):
        return {"ts": 1, "pid": pid, "direction": direction, "payload": {"id": 1, **message}}

    trace = [entry(pid, "in", method="ping") for pid in "ab"]
    trace += [entry("a", "out", result={"for": "a"})]
    assert [exchange.result for exchange in Traffic(trace).exchanges] == [{"for": "a"}, None]


def test_a_refused_handshake_that_offers_a_modern_revision_is_still_legacy():
    opening = {"id": 1, "method": "initialize", "params": {"protocolVersion": "2026-07-28"}}
    trace = [{"ts": 1, "pid": "a", "direction": "in", "payload": opening}]
    assert Traffic(trace).revision == "2025-11-25"
