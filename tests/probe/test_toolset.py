import base64
import json
import os
import zlib

import jsonschema
import pytest

from mcp_spar.base.errors import InputError
from mcp_spar.base.markers import MARKER
from mcp_spar.probe.features import capabilities_in
from mcp_spar.toolsets import probe_files
from mcp_spar.toolsets.builtin.probe import build
from mcp_spar.toolsets.content import ToolError
from mcp_spar.toolsets.probe import documents, handles
from mcp_spar.trace.reader import read_trace
from tests.support.peers import HttpPeer, StdioPeer, text_of, tool_call


@pytest.fixture(scope="module")
def peer(tmp_path_factory):
    with HttpPeer("probe", env={"MCP_SPAR_CACHE": str(tmp_path_factory.mktemp("cache"))}) as peer:
        yield peer


def data_of(response):
    return response["result"]["structuredContent"]


def test_echo_meta_shows_the_request_and_masks_credentials(peer):
    call = tool_call("echo_meta", {"message": "hi"}, modern=True, capabilities={"roots": {}})
    call["params"]["_meta"] |= {"apiKey": "hunter2", "mine": 1}
    reply = peer.post(call, {"Authorization": "Bearer hunter2", "X-Odd": "hunter2"})
    seen = data_of(reply.json)
    assert seen["arguments"] == {"message": "hi"}
    assert seen["_meta"]["mine"] == 1
    assert seen["clientCapabilities"] == {"roots": {}}
    assert seen["transport"]["headers"]["mcp-name"] == "echo_meta"
    assert seen["transport"]["headers"]["authorization"].startswith("Bearer sha256:")
    assert b"hunter2" not in reply.body


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("structured_result", {}),
        ("structured_result", {"label": "two words"}),
        ("create_handle", {"target": "notes"}),
        ("search", {"query": "handle"}),
        ("fetch", {"id": "eras"}),
    ],
)
def test_structured_results_match_their_schema_and_their_text(peer, tool, arguments):
    listed = {t["name"]: t for t in peer.rpc("tools/list")["result"]["tools"]}
    response = peer.call(tool, arguments)
    jsonschema.validate(data_of(response), listed[tool]["outputSchema"])
    assert json.loads(text_of(response)) == data_of(response)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("tool_error", {}),
        ("fetch", {"id": "none"}),
        ("use_handle", {"handle": "h_" + "0" * 20, "query": "q"}),
        ("use_handle", {"handle": "../trace.ndjson", "query": "q"}),
    ],
)
def test_failures_are_tool_errors(peer, tool, arguments):
    result = peer.call(tool, arguments)["result"]
    assert result["isError"] is True
    assert "structuredContent" not in result


def test_search_ranks_by_the_query():
    def ids(query):
        return [hit.id for hit in documents.search(query).results]

    assert ids("OAuth token")[0] == "sign-in"
    assert ids("HANDLE")[0] == "handles"
    assert ids("zebra") == ids("") == []


def test_the_link_can_be_read(peer):
    link = peer.call("resource_link_result")["result"]["content"][1]
    read = peer.rpc("resources/read", {"uri": link["uri"]})["result"]["contents"][0]
    assert (link["type"], read["text"]) == ("resource_link", "You have read the linked resource.")


def test_the_form_is_asked_for_until_it_is_answered(peer):
    def call(**more):
        forms = {"elicitation": {}}
        message = tool_call("needs_form_input", {"topic": "tea"}, modern=True, capabilities=forms)
        message["params"] |= more
        return peer.ask(message)["result"]

    assert call()["resultType"] == call(inputResponses={})["resultType"] == "input_required"
    done = call(inputResponses={"form": {"action": "accept", "content": {"answer": "green"}}})
    assert done["structuredContent"]["content"] == {"answer": "green"}


def test_the_header_parameter_must_be_mirrored(peer):
    call = tool_call("header_param", {"region": "north"}, modern=True)
    assert peer.post(call).status == 400
    assert text_of(peer.post(call, {"Mcp-Param-Region": "north"}).json) == "The region is north."


def test_the_image_is_a_png_with_ink_in_it(peer):
    block = peer.call("show_marker", {"place": "image"})["result"]["content"][0]
    png = base64.b64decode(block["data"])
    width, height = int.from_bytes(png[16:20]), int.from_bytes(png[20:24])
    pixels = zlib.decompress(png[png.index(b"IDAT") + 4 :])
    assert len(pixels) == (width + 1) * height
    assert pixels.count(0) > 10 * height


def test_handles_markers_and_the_default_trace_outlive_the_process(own_cache):
    with StdioPeer("--toolset", "probe") as first:
        handle = data_of(first.call("create_handle", {"target": "notes"}))["handle"]
        marker = MARKER.search(text_of(first.call("show_marker", {"place": "text"})))[0]
        assert str(own_cache / "trace.ndjson") in first.stderr
    with StdioPeer("probe") as second:
        used = second.call("use_handle", {"handle": handle, "query": "q"})
        second.call("report_markers", {"markers": [marker]})
    assert data_of(used)["target"] == "notes"
    rows = capabilities_in(read_trace(own_cache / "trace.ndjson")).features
    assert rows["handle"].result == rows["channel-text"].result == "yes"


def test_a_handle_expires():
    store = handles.Handles(-1)
    with pytest.raises(ToolError, match="expired"):
        store.target_of(store.create("notes"))


def test_the_oldest_handles_make_room(monkeypatch, own_cache):
    monkeypatch.setattr(handles, "MOST_HANDLES", 10)
    store = handles.Handles(3600)
    for number in range(25):
        newest = store.create(str(number))
        os.utime(own_cache / "handles" / newest, (number, number))
    assert {store.target_of(file.name) for file in (own_cache / "handles").iterdir()} == {
        str(number) for number in range(15, 25)
    }


def test_a_large_default_trace_is_moved_aside(monkeypatch, own_cache):
    monkeypatch.setattr(probe_files, "TRACE_BYTES", 3)
    probe_files.default_trace()
    (own_cache / "trace.ndjson").write_text("four")
    assert not os.path.exists(probe_files.default_trace())
    assert (own_cache / "trace.ndjson.old").read_text() == "four"


@pytest.mark.parametrize("seconds", ["soon", "0", "nan"])
def test_a_bad_lifetime_is_refused(seconds):
    with pytest.raises(InputError, match="handle-seconds"):
        build({"handle-seconds": seconds})
