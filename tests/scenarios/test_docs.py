"""The examples in the guides work as they say, and the reference pages are current."""

import gzip
import json
import re
import runpy
import tomllib

import pytest

from mcp_spar.faults.registry import fault_names
from mcp_spar.scenarios.model import ACTIONS, InlineTool, Rule, Scenario, ServerSettings, Step, When
from tests.support.close_up import checked, close_up
from tests.support.command import ROOT, eventually
from tests.support.peers import StdioPeer, text_of, tool_call

GUIDE = (ROOT / "docs/scenarios.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```toml\n(.*?)```", GUIDE, re.DOTALL)
RECIPES = dict(
    re.findall(
        r"### ([^\n]*)\n.*?```toml\n(.*?)```",
        (ROOT / "docs/scenario-recipes.md").read_text(encoding="utf-8"),
        re.DOTALL,
    )
)


def test_the_reference_is_current():
    assert runpy.run_path(str(ROOT / "scripts/reference.py"))["main"](["--check"]) is None


def test_the_guide_names_every_key_fault_and_action():
    kinds = (Scenario, ServerSettings, InlineTool, Rule, When, Step)
    keys = [key for kind in kinds for key in kind.__struct_encode_fields__]
    names = [*keys, *fault_names(), *ACTIONS]
    assert [name for name in names if not re.search(rf"`\[*{name}[`\] ]", GUIDE)] == []


def test_the_examples_of_the_guide():
    quota, weather, lost_write, steps = map(tomllib.loads, EXAMPLES)
    with close_up(quota) as peer:
        replies = [peer.call("hello_write") for _ in range(3)]
        assert [reply.status for reply in replies] == [200, 429, 200]
        assert re.fullmatch(r"[\da-f-]{36}", replies[1].json["correlationId"])
    with close_up(weather) as peer:
        assert list(peer.tools(cursor="from-2")) == ["forecast.today"]
        assert peer.call("forecast.today").result["structuredContent"] == {"snow": True}
    with close_up(lost_write) as peer:
        cut = peer.call("ledger_append")
        assert (cut.body, cut.ending) == (b"event: message\ndata:", "closed")
        assert "Entries: 1." in peer.call("ledger_read").text
    assert checked(steps).scenario.steps[0].parallel == 3


def blocks_agent(peer):
    agents = [{"user-agent": "python-httpx/1"}, {"User-Agent": "node"}, {}]
    return [peer.call(headers=agent).status for agent in agents] == [403, 200, 200]


def too_long(peer):
    sent = peer.call()
    return sent.headers["content-length"] == "9999" and sent.text == "Hello."


def other_protocol(peer):
    with peer.start(tool_call("hello_read", modern=True)) as connection:
        return connection.makefile("rb").read() == b"SSH-2.0-OpenSSH_9.6\r\n"


def goes_down(peer):
    sent = peer.call()
    assert (sent.text, sent.ending) == ("Hello.", "end")
    eventually(lambda: len(peer.events("action")) == 2)
    assert [event["action"] for event in peer.events("action")] == ["server-down", "server-up"]
    return True


def cannot_resume(peer):
    assert peer.legacy().call().messages == []
    resumed = peer.look(verb="GET", headers={"Last-Event-ID": "post1-0"})
    return (resumed.status, peer.look(verb="GET", until=b"data").status) == (400, 200)


def progress_only(peer):
    sent = peer.call(meta={"progressToken": 7}, until=b'"progress":2')
    return sent.ending == "open" and [m["params"]["progress"] for m in sent.messages] == [1, 2]


def gone(peer):
    assert peer.legacy().call().status == 200
    peer.act("forget-sessions")
    return [peer.call().status, peer.call().status, peer.legacy().call().status] == [410, 410, 200]


def pushed(peer):
    """The one message that waits on the GET stream."""
    (message,) = peer.look(verb="GET", until=b"jsonrpc").messages
    return message


def pings(peer):
    assert pushed(peer.legacy()) == {"jsonrpc": "2.0", "id": "ping-1", "method": "ping"}
    answered = peer.look({"jsonrpc": "2.0", "id": "ping-1", "result": {}})
    return (answered.status, peer.call().text) == (400, "Hello.")


OVER_HTTP = {
    "A dead session": gone,
    "The GET stream": lambda peer: (
        (peer.legacy().look(verb="GET").ending, peer.look(verb="GET").status) == ("closed", 409)
    ),
    "A ping": pings,
    "The old SSE": lambda peer: (
        ((s := peer.look(verb="GET", path="/sse", until=b"ping")).body, s.ending)
        == (b": ping\n\n", "open")
    ),
    "A tool asks": lambda peer: (
        peer.call("hello_write").result["resultType"] == "input_required"
        and peer.rpc("tools/call", {"name": "hello_write", "requestState": "asked"}).text
        == "Confirmed."
    ),
    "A call gets": lambda peer: (peer.legacy().call(id=7).status, pushed(peer)["id"]) == (202, 7),
    "Each listing": lambda peer: (
        peer.legacy().rpc("tools/list").kind == "application/json"
        and pushed(peer)["method"] == "notifications/tools/list_changed"
    ),
    "Resources": lambda peer: (
        len(peer.rpc("resources/list").result["resources"]) == 1
        and peer.rpc("resources/templates/list").error["code"] == -32601
    ),
    "An id": lambda peer: b":9007199254740993}" in peer.call("order").body,
    "A firewall": blocks_agent,
    "Every third": lambda peer: [n for n in range(1, 8) if peer.call().status == 502] == [3, 6],
    "A healthy reply": lambda peer: (
        (s := peer.call()).text == "Hello." and {"set-cookie", "mcp-session-id"} <= s.headers.keys()
    ),
    "An event stream": lambda peer: (
        ((s := peer.call()).kind, s.body[:6]) == ("application/json", b"event:")
    ),
    "Content-Length": too_long,
    "A proxy": lambda peer: (
        "content-encoding" not in (s := peer.call()).headers
        and b"Hello." in gzip.decompress(s.body)
    ),
    "The port": other_protocol,
    "An error page": lambda peer: (
        ((s := peer.call()).status, s.pieces) == (503, [b"Back ", b"soon."])
    ),
    "The server restarts": lambda peer: [peer.legacy().call().status for _ in "ab"] == [404, 200],
    "The server goes down": goes_down,
    "A stream cannot": cannot_resume,
    "A number": lambda peer: b'{"mean":NaN}' in peer.call("mean").body,
    "A text": lambda peer: peer.call().text == "Hello \ud83d",
    "The id": lambda peer: peer.call(id=4).json["id"] == "4",
    "A lone reply": lambda peer: [text_of(reply) for reply in peer.call().json] == ["Hello."],
    "The server lists": lambda peer: len(peer.tools()) == 500,
    "Progress": progress_only,
}


def output(peer):
    """All that the server writes for one call."""
    peer.send(tool_call("hello_read", modern=True))
    peer.process.stdin.close()
    return b"".join(iter(peer.line, b""))


def framed(peer):
    head, _, body = output(peer).partition(b"\r\n\r\n")
    return head == b"Content-Length: %d" % len(body) and body.endswith(b"}")


def dies(peer):
    peer.handshake()
    return peer.receive()["params"]["data"] == "No key." and peer.process.wait(30) == 2


OVER_STDIO = {
    "Replies have": framed,
    "Replies are": lambda peer: (
        (data := output(peer)).count(b"\n") > 5 and text_of(json.loads(data)) == "Hello."
    ),
    "A shell": lambda peer: "Hello." in output(peer).decode("utf-16"),
    "A progress bar": lambda peer: output(peer).startswith(b"\r 50% {"),
    "The server logs": dies,
}


@pytest.mark.parametrize("title", RECIPES)
def test_a_recipe_does_what_its_title_says(title, scenario_file):
    (start,) = filter(title.startswith, (*OVER_HTTP, *OVER_STDIO))
    if start in OVER_HTTP:
        with close_up(tomllib.loads(RECIPES[title])) as peer:
            assert OVER_HTTP[start](peer)
            assert not peer.events("fault-skipped")
    else:
        with StdioPeer(scenario_file(RECIPES[title])) as peer:
            assert OVER_STDIO[start](peer)
