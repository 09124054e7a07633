"""A fault that cannot act is refused when its file loads, or reported when it happens."""

import pytest

from mcp_spar.base.errors import InputError
from mcp_spar.scenarios.loader import load_file
from tests.support.close_up import checked, close_up
from tests.support.peers import StdioPeer, text_of

CALLS = {"method": "tools/call"}
GET = {"http_method": "GET"}


def fault(kind, **fields):
    return {"type": kind, **fields}


def one_rule(when, *faults):
    return {"rules": [{"when": when, "fault": list(faults)}]}


@pytest.mark.parametrize(
    ("when", "faults", "words"),
    [
        ({"method": "notifications/initialized"}, [fault("rpc-error")], "which has no reply"),
        (GET, [fault("patch", remove=["/a"])], "patch cannot act on GET"),
        (GET, [fault("headers", status=500)], "headers cannot act on GET"),
        (GET, [fault("send", after=[{}])], "To send on the GET stream"),
        ({"method": "tool/call"}, [fault("silence")], "Did you mean 'tools/call'?"),
        ({"not_method": "Initialize"}, [fault("silence")], "Did you mean 'initialize'?"),
        ({"http_method": "DELET"}, [fault("silence")], "Did you mean 'DELETE'?"),
        (CALLS, [fault("action", action="server-down", arguments={"second": 1})], "'seconds'?"),
        (CALLS, ["silence"], 'Write {"type": "silence"}'),
        (CALLS, [fault("patch", remove="/a")], "square brackets"),
        ({"start": True}, [fault("tool-error")], "start selects none"),
        ({"start": True, "tool": "hello_read"}, [fault("exit")], "only selectors that count"),
        ({"start": True}, [fault("reset")], "no one transport"),
        (CALLS, [fault("linger", grandchild=True)], "needs when.start to be true"),
        ({"method": "tools/list", "tool": "hello_read"}, [fault("silence")], "only tools/call"),
        ({"first": 2, "after": 2}, [fault("silence")], "first must exceed after"),
        (CALLS, [fault("rpc-error"), fault("http-reply")], "discards the reply that rpc-error"),
        (CALLS, [fault("silence"), fault("sse")], "discards the reply that sse makes"),
        (CALLS, [fault("trickle"), fault("raw", text="x")], "discards what trickle did"),
        (CALLS, [fault("http-reply"), fault("reset")], "discards what http-reply did"),
        (CALLS, [fault("park"), fault("sse")], "a stream of its own"),
        (CALLS, [fault("change-id"), fault("tool-error")], "discards what change-id did"),
        (CALLS, [fault("action", action="server-dwon")], "server-down"),
        (CALLS, [fault("change-tools", remove=["hello_wrote"])], "hello_write"),
        (CALLS, [fault("change-tools", add=[{"title": "x"}])], "needs a name"),
        (CALLS, [fault("encoding", charset="klingon")], "not a charset"),
        (CALLS, [fault("headers", set={"Bad Name": "x"})], "cannot be sent as a header"),
        (CALLS, [fault("split", at=1, inside="a")], "only one of"),
        (CALLS, [fault("pad", size=9, at="tools")], "not a JSON Pointer"),
        (CALLS, [fault("noise", text="x" * 100, repeat=1_000_000)], "over the limit"),
    ],
)
def test_a_rule_that_could_never_act_is_refused(when, faults, words):
    with pytest.raises(InputError, match=r"mine\.json: rules\[1\]") as refusal:
        checked(one_rule(when, *faults))
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    ("idle", "words"),
    [
        (fault("patch", remove=["/absent"]), "has no /absent"),
        (fault("replace", old="absent", text=""), "does not hold the text"),
        (fault("split"), "no such place"),
        (fault("send", standalone=True, after=[{}]), "only a legacy session"),
        (fault("encoding", charset="latin-1"), "the same in latin-1"),
        (fault("pad", size=3, at="/content/0/text"), "shorter than size"),
        (fault("pad", size=3, at="/content/7/text"), "no place"),
        (fault("change-id", stringify=True), "a string already"),
    ],
)
def test_a_reply_that_gives_a_fault_nothing_goes_out_healthy_and_is_reported(idle, words):
    with close_up(one_rule(CALLS, idle)) as peer:
        assert peer.call(id="a").text == "Hello."
        (skipped,) = peer.events("fault-skipped")
        assert words in skipped["reason"]


@pytest.mark.parametrize("method", ["acme/status", "tasks/update", "tool/call*"])
def test_a_method_of_the_users_own_is_no_typo(method):
    assert checked(one_rule({"method": method}, fault("silence"))).scenario.rules


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\n", "is empty"),
        ("name =\u00a0'a'", "no-break space"),
        ("```toml\nname = 'a'\n```", "Markdown fence"),
        ('{\n  // mine\n  "name": "a"\n}', "// comment"),
        ("name = null", "TOML has no null"),
        ("[[rules]]\nfault = { type = 'result', value.a = [nan] }", "JSON has no nan"),
        ('{"steps": [{"call": "a", "arguments": {"b": 1e999}}]}', "arguments.b: JSON has no inf"),
        ("description = '\u201cfine\u201d'\n\n\nname = a", "Correct it"),
    ],
)
def test_a_file_that_does_not_parse_names_the_cause(text, words, tmp_path):
    (path := tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=words):
        load_file(path)


def test_a_wide_selector_reports_the_messages_that_its_fault_cannot_touch():
    with close_up(one_rule({"method": "*"}, fault("patch", set={"/extra": 1}))) as peer:
        peer.handshake()  # It ends with a notification, which must be accepted.
        assert peer.call("no_such_tool").error["code"] == -32602
        reasons = [event["reason"] for event in peer.events("fault-skipped")]
        assert reasons == [
            "patch had no effect: only a request has a reply",
            "patch had no effect: the reply is an error, and has no result to patch",
        ]


def test_a_patch_that_cannot_be_made_is_an_error_that_names_the_rule():
    with close_up(one_rule(CALLS, fault("patch", set={"/content/7/text": "x"}))) as peer:
        assert "rule 1: patch cannot set /content/7/text" in peer.call().error["message"]


def test_an_action_that_the_server_lacks_is_reported():
    with close_up(one_rule(CALLS, fault("action", action="expire-tokens"))) as peer:
        assert peer.call().text == "Hello."
        assert "needs OAuth" in peer.events("action-failed")[0]["reason"]


def test_serve_logs_a_fault_that_did_not_act(scenario_file):
    with StdioPeer(scenario_file(**one_rule(CALLS, fault("split")))) as peer:
        assert text_of(peer.call("hello_read")) == "Hello."
        peer.process.stdin.close()
        peer.process.wait(30)
        assert "WARNING rule 1: split had no effect" in peer.stderr
